"""Text as Excel, Notepad and PowerShell save it, and files that grow without end as they are read."""

import bz2
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.builders import pairs_in, put, put_tar

from seensaid import InputError
from seensaid.data import ReadOptions, read_dataset, write_dataset
from seensaid.data.formats import compression, text

CAPTIONS = {
    "cp1252": ["A café on the corner – it’s “open”.", "Une crème brûlée à côté d’une fenêtre."],
    "cp1251": ["Собака бежит по зелёной траве.", "Кошка спит на диване."],
    "cp932": ["犬が芝生の上を走っています。", "猫がソファで寝ています。"],
    "gbk": ["一只狗在草地上奔跑。", "一只猫在沙发上睡觉。"],
    **dict.fromkeys(("utf-8-sig", "utf-16", "utf-32"), ("A café.", "一只猫")),
}


def table(captions, separator=","):
    rows = [("image", "caption"), *((f"{n}.jpg", caption) for n, caption in enumerate(captions))]
    return "".join(f"{image}{separator}{caption}\r\n" for image, caption in rows)


def captions_in(source, **options):
    return [caption for _, caption in pairs_in(source, **options)]


@pytest.mark.parametrize(("name", "separator"), [("d.csv", ","), ("d.txt", "\t")])
@pytest.mark.parametrize("encoding", CAPTIONS)
def test_a_table_is_read_and_copied_in_its_encoding(tmp_path, encoding, name, separator):
    source = put(tmp_path / name, table(CAPTIONS[encoding], separator).encode(encoding))
    assert captions_in(source) == list(CAPTIONS[encoding])
    write_dataset(read_dataset(source), tmp_path / f"out-{name}")
    write_dataset(read_dataset(source), tmp_path / f"out-{name}.gz")
    packed = gzip.decompress((tmp_path / f"out-{name}.gz").read_bytes())
    assert (tmp_path / f"out-{name}").read_bytes() == packed == source.read_bytes()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_json_side_cars_and_tar_members_are_read_too(tmp_path, encoding):
    caption = CAPTIONS["cp1252"][1]
    record = json.dumps({"image": "a.jpg", "caption": caption}, ensure_ascii=False)
    put(tmp_path / "folder/a.jpg", "a")
    sources = [
        put(tmp_path / "d.json", f"[{record}]".encode(encoding)),
        put(tmp_path / "d.jsonl", f"{record}\r\n".encode(encoding)),
        put(tmp_path / "folder/a.txt", caption.encode(encoding)).parent,
        put_tar(tmp_path / "d.tar", [("a.jpg", "a"), ("a.txt", caption.encode(encoding))]),
    ]
    assert [captions_in(source) for source in sources] == [[caption]] * 4


def test_the_only_accent_may_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 1000)
    captions = ["A dog."] * 2000 + [CAPTIONS["cp1252"][1]]
    assert captions_in(put(tmp_path / "d.csv", table(captions).encode("cp1252"))) == captions


@pytest.mark.parametrize("name", ["data.jsonl", "data.json"])
def test_an_early_symbol_does_not_decide_for_the_letters_far_below(tmp_path, name):
    captions = ["It is 20° out.", *["A dog on a lawn. " * 100] * 700, *["Собака бежит по траве в парке."] * 5]
    rows = [json.dumps({"image": "a.jpg", "caption": each}, ensure_ascii=False) for each in captions]
    content = "\n".join(rows) if name == "data.jsonl" else f"[{','.join(rows)}]"
    (tmp_path / name).write_bytes(content.encode("cp1251"))
    assert captions_in(tmp_path / name)[-1] == captions[-1]


def test_a_flag_settles_what_is_not_certain(tmp_path):
    source = put(tmp_path / "d.csv", table(["A piñata at a party"]).encode("cp1252"))
    with pytest.raises(InputError, match=r"not certain\. Give it with --encoding, such as .*cp1252"):
        read_dataset(source)
    assert captions_in(source, encoding="cp1252") == ["A piñata at a party"]
    assert captions_in(put(tmp_path / "sound.csv", table(["Café"])), encoding="cp1252") == ["Café"]


@pytest.mark.parametrize("start", [table(CAPTIONS["cp1252"]), "\ufeff" + table(["A dog.", "A cat."])])
def test_utf8_with_a_bad_line_is_not_read_as_another_encoding(tmp_path, start):
    content = start.encode() + "9.jpg,Crème brûlée\n".encode("cp1252")
    with pytest.raises(InputError, match="line 4 is not UTF-8"):
        read_dataset(put(tmp_path / "d.csv", content))


def test_an_edit_that_the_encoding_lacks_makes_the_copy_utf8(tmp_path):
    source = put(tmp_path / "d.csv", table(["Café", "x"]).encode("cp1252"))
    write_dataset(
        read_dataset(source, ReadOptions(encoding="cp1252")), tmp_path / "out.csv", captions={1: "猫"}
    )
    assert (tmp_path / "out.csv").read_bytes() == table(["Café", "猫"]).encode("utf-8-sig")


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize(
    ("name", "filling"),
    [("d.csv.gz", b"\n"), ("d.jsonl.zst", b"\n"), ("d.json.bz2", b" "), ("d.tsv.zst", b"a.jpg\tA dog.\n")],
)
def test_a_file_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch, name, filling):
    monkeypatch.setattr(compression, "EXPANSION_WINDOW", 2**20)
    source = put(tmp_path / name, PACKERS[name.rpartition(".")[2]](filling * (2**20 // len(filling))) * 8)
    with pytest.raises(InputError, match="more than 250 times"):
        read_dataset(source)


def test_endless_blank_lines_and_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BLANK_LINES", 10)
    assert len(pairs_in(put(tmp_path / "a.csv", table(["x", "y"]).replace("\n", "\n" * 11)))) == 2
    with pytest.raises(InputError, match="from line 3, is over the limit of 10 blank"):
        read_dataset(put(tmp_path / "b.csv", table(["x"]) + "\n" * 11))
    pq.write_table(
        pa.table(dict.fromkeys(("image", "text"), pa.nulls(2**21, pa.string()))), tmp_path / "d.pq"
    )
    with pytest.raises(InputError, match="10 rows for each of its bytes"):
        read_dataset(tmp_path / "d.pq")


@pytest.mark.parametrize("suffix", [".lz4", ".zstd", ".gzip"])
def test_more_compressions_are_written_and_read(tmp_path, suffix):
    write_dataset(read_dataset(put(tmp_path / "d.csv", table(["x"]))), out := tmp_path / f"out.csv{suffix}")
    assert not out.read_bytes().startswith(b"image") and captions_in(out) == ["x"]


@pytest.mark.parametrize("caption", ["A café on a corner.", "A man’s dog – on grass.", "A sign for £5 or €6"])
def test_english_with_one_special_character_is_windows_1252(tmp_path, caption):
    dataset = read_dataset(put(tmp_path / "d.csv", table([caption]).encode("cp1252")))
    assert (captions_in(dataset), dataset.cautions) == ([caption], ("read as cp1252; --encoding chooses",))
