"""Writing a dataset and reading it back."""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.builders import BUILDERS, contents_of, pairs_in, put, put_json, put_lines, put_tar
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seensaid import InputError
from seensaid.data import ReadOptions, read_dataset, write_dataset

PAIRS = [("a.jpg", "A dog."), ("b.jpg", "=1+1"), ("c d.jpg", "un café, 猫"), ("é.jpg", "None")]
CAPTIONS = st.text(st.sampled_from('ab1 ,;|\t\r\n"\\#=猫\u2028') | st.characters(codec="utf-8"), max_size=12)
TRIMS_CAPTIONS = ("tar", "tar shards", "side-cars")
every_format = pytest.mark.parametrize("kind", BUILDERS)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@every_format
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    keep=st.sets(st.integers(0, 3), min_size=1).map(sorted),
    captions=st.dictionaries(st.integers(0, 3), CAPTIONS),
)
@example(keep=[0, 1, 2, 3], captions={})
@example(keep=[0, 2, 3], captions={0: '"Open\nlate', 2: "", 3: '"=1+1"'})
def test_a_copy_holds_the_kept_pairs_with_their_new_captions(kind, keep, captions):
    if kind in TRIMS_CAPTIONS:
        captions = {position: text.strip().lstrip("\ufeff") for position, text in captions.items()}
    with tempfile.TemporaryDirectory() as scratch:
        source = BUILDERS[kind](Path(scratch, "in"), PAIRS)
        before = files_in(Path(scratch, "in"))
        out = Path(scratch, "far/away/copy" + source.suffix)
        dataset = read_dataset(source)
        write_dataset(dataset, out, keep=np.array(keep), captions=captions)
        assert contents_of(out) == [(PAIRS[n][0].encode(), captions.get(n, PAIRS[n][1])) for n in keep]
        assert read_dataset(out).format == dataset.format
        assert files_in(Path(scratch, "in")) == before


@every_format
def test_the_source_and_the_folders_above_it_are_refused_as_output(kind, tmp_path):
    source = BUILDERS[kind](tmp_path / "in", PAIRS)
    inside = [source / "clean"] if source.is_dir() else []
    for out in (source, tmp_path, *inside):
        with pytest.raises(InputError, match="would change"):
            write_dataset(read_dataset(source), out)


@every_format
def test_the_fingerprint_follows_the_captions_and_not_the_place(kind, tmp_path):
    here, there, edited = (
        read_dataset(BUILDERS[kind](tmp_path / name, pairs)).fingerprint()
        for name, pairs in (("a", PAIRS), ("b", PAIRS), ("c", [*PAIRS[:3], ("é.jpg", "Nine")]))
    )
    assert here == there != edited


def test_a_copy_is_refused_where_the_glob_would_find_it(tmp_path):
    BUILDERS["tar shards"](tmp_path / "raw", PAIRS)
    with pytest.raises(InputError, match="would change"):
        write_dataset(read_dataset(f"{tmp_path}/*/*.tar"), tmp_path / "clean")
    write_dataset(read_dataset(f"{tmp_path}/raw/*.tar"), tmp_path / "raw/clean")
    assert len(read_dataset(tmp_path / "raw/clean")) == 4


def test_a_copy_must_not_be_named_like_another_format(tmp_path):
    dataset = read_dataset(BUILDERS["jsonl"](tmp_path, PAIRS))
    with pytest.raises(InputError, match=r"ends in \.jsonl"):
        write_dataset(dataset, tmp_path / "copy.csv")
    write_dataset(dataset, tmp_path / "copy")
    assert contents_of(tmp_path / "copy") == contents_of(dataset)
    with pytest.raises(InputError, match="is a folder"):
        write_dataset(read_dataset(BUILDERS["tar shards"](tmp_path / "shards", PAIRS)), tmp_path / "copy.tar")


def test_a_folder_copy_goes_through_a_link_and_never_replaces_the_working_folder(tmp_path, monkeypatch):
    dataset = read_dataset(BUILDERS["side-cars"](tmp_path / "in", PAIRS))
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "disk")
    write_dataset(dataset, tmp_path / "link")
    assert contents_of(tmp_path / "disk") == contents_of(dataset)
    monkeypatch.chdir(tmp_path / "disk")
    with pytest.raises(InputError, match="working folder"):
        write_dataset(dataset, Path())


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    dataset = read_dataset(BUILDERS["side-cars"](tmp_path / "in", PAIRS))
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_dataset(dataset, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_no_name_in_a_dataset_writes_outside_the_copy(tmp_path):
    put(tmp_path / "in/outside.jpg", "image")
    names = ["../outside.jpg", "..\\outside.jpg", str(tmp_path / "in/outside.jpg")]
    put_lines(tmp_path / "in/set/metadata.jsonl", [{"file_name": name, "text": "x"} for name in names])
    write_dataset(read_dataset(tmp_path / "in/set"), tmp_path / "out/copy")
    assert list(files_in(tmp_path / "out")) == [tmp_path / "out/copy/metadata.jsonl"]
    assert contents_of(tmp_path / "out/copy") == [(b"image", "x")] * 3


def test_no_member_of_a_tar_is_written_as_a_file(tmp_path):
    names = ["../up.jpg", str(tmp_path / "absolute.jpg")]
    source = put_tar(tmp_path / "in/s.tar", [(name, "image") for name in names])
    write_dataset(read_dataset(source.parent), tmp_path / "out/copy", captions={0: "x", 1: "y"})
    assert set(files_in(tmp_path)) == {source, tmp_path / "out/copy/s.tar"}
    assert contents_of(tmp_path / "out/copy") == [(b"image", "x"), (b"image", "y")]


def test_coco_keeps_its_other_keys_and_drops_unused_images(tmp_path):
    images = [{"id": 1, "file_name": "a.jpg", "width": 5}, {"id": 2, "file_name": "b.jpg"}]
    annotations = [
        {"id": 7, "image_id": 1, "caption": "a", "by": "me"},
        {"id": 8, "image_id": 2, "caption": "b"},
    ]
    source = put_json(tmp_path / "c.json", {"info": {"v": 1}, "images": images, "annotations": annotations})
    write_dataset(read_dataset(source), tmp_path / "d.json", keep=np.array([0]), captions={0: "new"})
    assert json.loads((tmp_path / "d.json").read_text()) == {
        "info": {"v": 1},
        "images": images[:1],
        "annotations": [{"id": 7, "image_id": 1, "caption": "new", "by": "me"}],
    }


def test_karpathy_tokens_and_sentence_ids_follow_the_edits(tmp_path):
    sentences = [{"raw": raw, "tokens": [raw], "sentid": n} for n, raw in enumerate("ab")]
    source = put_json(
        tmp_path / "k.json", {"images": [{"filename": "a.jpg", "sentids": [0, 1], "sentences": sentences}]}
    )
    write_dataset(read_dataset(source), tmp_path / "o.json", keep=np.array([1]), captions={1: "A red bus."})
    (image,) = json.loads((tmp_path / "o.json").read_text())["images"]
    assert image["sentids"] == [1]
    assert image["sentences"] == [{"raw": "A red bus.", "tokens": ["a", "red", "bus"], "sentid": 1}]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"captions": ["a", "b"], "n": [1]}, {"captions": ["new york, x", "b"], "n": [1]}),
        ({"tags": ["new york", "taxi"]}, {"tags": ["new york", "x"]}),
        ({"tags": "new york, taxi"}, {"tags": "new york, x"}),
    ],
)
def test_lists_stay_lists(tmp_path, record, expected):
    source = put_lines(tmp_path / "in.jsonl", [{"image": "a.jpg", **record}])
    write_dataset(read_dataset(source), tmp_path / "out.jsonl", captions={0: "new york, x"})
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"image": "a.jpg", **expected}


def test_a_table_keeps_its_separator_and_other_cells(tmp_path):
    text = ';;Image;Caption;code\n0;x;a.jpg;"a; b";007\n'
    write_dataset(read_dataset(put(tmp_path / "in.csv", text)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


def test_parquet_keeps_its_types_and_metadata(tmp_path):
    columns = {"image": ["a.jpg", "b.jpg"], "text": pa.array(["x", "y"]).dictionary_encode()}
    table = pa.table({**columns, "n": pa.array([1, 2], pa.int8())}, metadata={"huggingface": "{}"})
    pq.write_table(table, tmp_path / "in.parquet")
    write_dataset(
        read_dataset(tmp_path / "in.parquet"), tmp_path / "o.parquet", keep=np.array([1]), captions={1: "z"}
    )
    copy = pq.read_table(tmp_path / "o.parquet")
    assert copy.to_pylist() == [{"image": "b.jpg", "text": "z", "n": 2}]
    assert copy.schema.equals(table.schema, check_metadata=True)


def test_a_tar_keeps_other_members_together_and_updates_the_caption_in_json(tmp_path):
    members = [
        ("a.jpg", "A"),
        ("b.jpg", "B"),
        ("a.txt", "old"),
        ("a.cls", "3"),
        ("a.json", '{"caption": "old"}'),
    ]
    write_dataset(
        read_dataset(put_tar(tmp_path / "in.tar", members)), tmp_path / "out.tar", captions={0: "new"}
    )
    with tarfile.open(tmp_path / "out.tar") as tar:
        assert tar.getnames() == ["a.jpg", "a.cls", "a.txt", "a.json", "b.jpg"]
        assert json.load(tar.extractfile("a.json")) == {"caption": "new"}


@pytest.mark.parametrize("packed", [False, True])
def test_two_images_that_share_a_caption_file_can_be_edited_apart(tmp_path, packed):
    members = [("a.jpg", "1"), ("a.png", "2"), ("a.txt", "old")]
    for name, content in members:
        put(tmp_path / "in" / name, content)
    source = put_tar(tmp_path / "in.tar", members) if packed else tmp_path / "in"
    write_dataset(read_dataset(source), tmp_path / "out", captions={0: "new"})
    assert contents_of(tmp_path / "out") == [(b"1", "new"), (b"2", "old")]


def test_a_copy_of_a_part_of_one_split_holds_only_that_part(tmp_path):
    source = put(tmp_path / "in.csv", "image,text,split\na.jpg,a,test\nb.jpg,b,train\nc.jpg,c,train\n")
    part = read_dataset(source, ReadOptions(split="train")).take([1])
    write_dataset(part, tmp_path / "out.csv", captions={0: "new"})
    assert pairs_in(tmp_path / "out.csv") == [("c.jpg", "new")]
