"""Compressed files, Arrow, and the conventions of `datasets` and kohya's metadata."""

import bz2
import gzip
import json
import lzma
import pickle

import datasets
import numpy as np
import pyarrow as pa
import pytest
from data.builders import BUILDERS, contents_of, pairs_in, put, put_json, put_lines, put_parquet, put_tar

from seensaid import InputError
from seensaid.data import list_shards, read_dataset, read_shards, write_dataset

PAIRS = [(f"{n:02}.jpg", f"caption {n}") for n in range(6)]
CONTENTS = [(name.encode(), caption) for name, caption in PAIRS]
PACKERS = {
    **dict.fromkeys((".tar.gz", ".tgz"), gzip.compress),
    ".tar.bz2": bz2.compress,
    ".tar.xz": lzma.compress,
    ".tar.zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_shards_are_read_in_any_order_and_copied_compressed(tmp_path, ending):
    plain = BUILDERS["tar"](tmp_path, PAIRS).read_bytes()
    packed = put(tmp_path / f"in/shard-000{ending}", PACKERS[ending](plain))
    dataset = read_dataset(tmp_path / "in")
    for order in ([4, 1, 4], [5], [0]):
        assert list(dataset.read_images(order)) == [CONTENTS[n][0] for n in order]
    write_dataset(dataset, tmp_path / "out", keep=np.array([1, 3]))
    assert contents_of(tmp_path / "out") == [CONTENTS[1], CONTENTS[3]]
    assert (tmp_path / "out" / packed.name).read_bytes()[:2] == packed.read_bytes()[:2]
    with pytest.raises(InputError, match="Download it again"):
        read_dataset(put(packed, packed.read_bytes()[:-40]))


@pytest.mark.parametrize("kind", ["jsonl", "csv", "coco"])
def test_compressed_tables(tmp_path, kind):
    table = BUILDERS[kind](tmp_path, PAIRS)
    packed = put(tmp_path / f"{table.name}.gz", gzip.compress(table.read_bytes()))
    write_dataset(read_dataset(packed), out := tmp_path / "out" / packed.name)
    assert contents_of(packed) == contents_of(out) == CONTENTS
    assert b"caption 5" in gzip.decompress(out.read_bytes())


def hugging_face(pairs):
    cells = [{"bytes": name.encode(), "path": None} for name, _ in pairs]
    table = datasets.Dataset.from_dict({"image": cells, "text": [caption for _, caption in pairs]})
    return table.cast_column("image", datasets.Image(decode=False))


def test_a_saved_dataset_is_read_and_its_copy_loads(tmp_path):
    hugging_face(PAIRS).save_to_disk(tmp_path / "in", num_shards=3)
    saved = datasets.load_from_disk(tmp_path / "in")
    saved.map(lambda row: row)  # leaves a cache file beside the shards
    assert contents_of(tmp_path / "in") == CONTENTS
    write_dataset(read_dataset(tmp_path / "in"), tmp_path / "out", keep=np.array([2, 5]), captions={5: "new"})
    copy = datasets.load_from_disk(tmp_path / "out")
    assert (list(copy["text"]), copy.features) == (["caption 2", "new"], saved.features)
    assert copy._fingerprint != saved._fingerprint


def test_a_dataset_dict_on_disk_or_in_memory(tmp_path):
    splits = datasets.DatasetDict(test=hugging_face(PAIRS[:2]), train=hugging_face(PAIRS[2:]))
    splits.save_to_disk(tmp_path / "in")
    assert contents_of(tmp_path / "in") == contents_of(splits) == CONTENTS
    assert len(pairs_in(splits, split="train")) == 4
    write_dataset(read_dataset(tmp_path / "in"), tmp_path / "out", keep=np.array([0, 3, 4]))
    assert datasets.load_from_disk(tmp_path / "out").num_rows == {"test": 1, "train": 2}


@pytest.mark.parametrize("opener", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("as_dictionary", [False, True])
def test_arrow_batches_are_read_in_any_order(tmp_path, opener, as_dictionary):
    texts = pa.array([caption for _, caption in PAIRS])
    table = pa.table(
        {
            "image": [each for each, _ in CONTENTS],
            "text": texts.dictionary_encode() if as_dictionary else texts,
        }
    )
    with opener(str(tmp_path / "d.arrow"), table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    dataset = read_dataset(tmp_path / "d.arrow")
    for order in ([5], [2, 3, 4], [4, 0]):
        assert list(dataset.read_images(order)) == [CONTENTS[n][0] for n in order]
    write_dataset(dataset, tmp_path / "o.arrow", keep=np.array([1, 4]), captions={4: "new"})
    assert contents_of(tmp_path / "o.arrow") == [CONTENTS[1], (CONTENTS[4][0], "new")]


def test_an_embedded_image_after_many_paths_is_found(tmp_path):
    put(tmp_path / "images/a.jpg", "A")
    cells = [{"bytes": None, "path": "a.jpg"}] * 600 + [{"bytes": b"B", "path": "b.jpg"}]
    source = put_parquet(tmp_path / "d.parquet", [{"image": cell} for cell in cells])
    write_dataset(read_dataset(source), tmp_path / "out/d.parquet", keep=np.array([0, 600]))
    assert contents_of(tmp_path / "out/d.parquet") == contents_of(source)[-2:] == [(b"A", ""), (b"B", "")]


@pytest.mark.parametrize(
    "row",
    [
        {"file_name": "a.jpg", "image": "a photograph"},
        {"file_names": ["a.jpg"], "image": "a photograph"},
        {"mask_file_name": "m.png", "target_file_name": "a.jpg"},
    ],
)
def test_an_image_folder_names_its_images_as_datasets_does(tmp_path, row):
    put(tmp_path / "in/a.jpg", "A"), put_lines(tmp_path / "in/metadata.jsonl", [{**row, "text": "x"}])
    write_dataset(read_dataset(tmp_path / "in"), tmp_path / "out")
    assert contents_of(tmp_path / "out") == [(b"A", "x")]


@pytest.mark.parametrize("metadata", [False, True])
def test_split_folders_go_by_any_of_their_names(tmp_path, metadata):
    for folder in ("training", "dev", "testing", "eval"):
        put(tmp_path / folder / "a.jpg", ""), put(tmp_path / folder / "a.txt", folder)
        if metadata:
            put_lines(tmp_path / folder / "metadata.jsonl", [{"file_name": "a.jpg", "text": folder}])
    read = {s: [text for _, text in pairs_in(tmp_path, split=s)] for s in ("train", "val", "test", "eval")}
    assert read == {"train": ["training"], "val": ["dev"], "test": ["eval", "testing"], "eval": ["eval"]}


@pytest.mark.parametrize("entry", [lambda text: {"caption": text, "tags": "x"}, lambda text: text])
def test_keys_without_an_extension_find_their_images(tmp_path, entry):
    put(tmp_path / "in/img/p0.png", "A"), put(tmp_path / "in/img/p1.JPG", "B")
    source = put_json(tmp_path / "in/meta.json", {"p0": entry("one"), "p1": entry("two")})
    assert contents_of(source) == [(b"A", "one"), (b"B", "two")]
    write_dataset(read_dataset(source), tmp_path / "meta.json", keep=np.array([1]))
    assert json.loads((tmp_path / "meta.json").read_text()) == {"in/img/p1": entry("two")}


@pytest.mark.parametrize("kind", ["tar shards", "parquet shards", "side-cars", "hugging face", "csv"])
def test_shards_read_and_written_alone_equal_the_whole(tmp_path, kind):
    source = BUILDERS[kind](tmp_path / "in/set", PAIRS)
    source = source.parent if kind.endswith("shards") else source
    listed, out = list_shards(source), tmp_path / f"out{source.suffix}"
    shards = pickle.loads(pickle.dumps(listed.shards))
    rows = [row for shard in shards for row in pairs_in(shard.read())]
    assert rows == pairs_in(source) == pairs_in(read_shards(listed.shards))
    if kind.endswith("shards"):
        listed.check_destination(out)
        for shard in shards:
            shard.write(shard.read(), out, keep=np.array([0]), captions={0: "new"})
        assert contents_of(out) == [(CONTENTS[n][0], "new") for n in (0, 2)]


def test_listing_opens_no_shard_and_an_empty_one_reads(tmp_path):
    put_tar(tmp_path / "0.tar", []), put(tmp_path / "1.tar", "damaged")
    empty, damaged = list_shards(tmp_path).shards
    assert len(empty.read()) == 0
    with pytest.raises(InputError, match="not a whole tar"):
        damaged.read()


def test_an_archive_beside_its_contents_is_not_read_again(tmp_path):
    plain = BUILDERS["tar"](tmp_path / "shards", PAIRS)
    for folder in ("shards", "loose"):
        put(tmp_path / folder / "data.tar.gz", gzip.compress(plain.read_bytes()))
    put(tmp_path / "loose/a.jpg", ""), put(tmp_path / "loose/b.jpg", "")
    assert (len(pairs_in(tmp_path / "shards")), len(pairs_in(tmp_path / "loose"))) == (6, 2)
