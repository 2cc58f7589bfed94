"""Datasets and outputs in S3."""

import json
import pickle
import sys
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import quote

import numpy as np
import pytest
from data.builders import BUILDERS, contents_of, pairs_in, put_lines
from storage.conftest import SECRET

import seensaid
from seensaid import InputError
from seensaid.base.files import UNFINISHED, atomic, read_json, refuse_existing, write_json
from seensaid.base.storage import as_path, relative_name
from seensaid.data import list_shards, read_dataset, write_dataset

PAIRS = [("a.jpg", "A dog."), ("b c.jpg", "A cat."), ("é+.jpg", "A bus.")]
KINDS = ["coco", "csv", "hugging face", "parquet", "parquet shards", "tar", "tar shards", "side-cars"]


def uploaded(s3, tmp_path, kind):
    local = BUILDERS[kind](tmp_path / "in", PAIRS)
    s3.upload(tmp_path / "in", "in")
    return local, f"{s3.root}/{local.relative_to(tmp_path)}"


@pytest.mark.parametrize("kind", KINDS)
def test_a_bucket_reads_like_a_disk_and_takes_a_copy(s3, tmp_path, kind):
    local, remote = uploaded(s3, tmp_path, kind)
    before, dataset = s3.contents(), read_dataset(remote)
    assert dataset.fingerprint() == read_dataset(local).fingerprint()
    for out in (as_path(f"{s3.root}/out/copy{local.suffix}"), tmp_path / f"copy{local.suffix}"):
        write_dataset(dataset, out, keep=np.array([1, 2]), captions={1: "New."})
        assert contents_of(out) == [(b"b c.jpg", "New."), ("é+.jpg".encode(), "A bus.")]
    assert {key: value for key, value in s3.contents().items() if not key.startswith("out/copy")} == before


def test_a_listing_of_several_pages_is_whole_and_opens_no_shard(s3):
    names = [f"{number:04}.tar" for number in range(1050)]
    for name in ("", *names):  # the first is a console's mark of a folder
        s3.put(f"set/{name}", b"")
    for spelling in ("set/", "set/*.tar"):
        assert [shard.name for shard in list_shards(f"{s3.root}/{spelling}").shards] == names
    assert any("continuation-token" in query for _, _, query, _ in s3.requests)
    assert not any(path.endswith(".tar") for _, path, _, _ in s3.requests)
    with pytest.raises(InputError, match=r"1050\.tar: no such file"):
        list_shards(s3.root + "/set/{1049..9999999}.tar")


def test_a_table_may_name_images_in_a_bucket(s3, tmp_path):
    s3.put("img/a.jpg", b"A")
    by_url = put_lines(tmp_path / "d.jsonl", [{"image": f"{s3.root}/img/{n}.jpg", "text": n} for n in "ab"])
    found, missing = read_dataset(by_url).read_images([0, 1])
    assert (found, missing.issue) == (b"A", "missing_image")
    by_name = put_lines(tmp_path / "e.jsonl", [{"image": "a.jpg", "text": "a"}])
    assert seensaid.inspect(by_name, images=f"{s3.root}/img").obstacles == ()


def test_no_output_replaces_a_file_of_a_remote_dataset(s3, tmp_path):
    _, remote = uploaded(s3, tmp_path, "csv")
    for key in ("in/data.csv", "in/images/a.jpg", "in/images"):
        with pytest.raises(InputError, match="would change"):
            write_dataset(read_dataset(remote), as_path(f"{s3.root}/{key}"))


def test_a_failed_copy_leaves_the_old_one_and_a_whole_one_replaces_it(s3, tmp_path):
    dataset, out = read_dataset(BUILDERS["tar shards"](tmp_path, PAIRS)), as_path(f"{s3.root}/out")
    s3.put("out/old.tar", b"old")
    s3.refuses = lambda method, path: method == "PUT" and path.endswith("01.tar")
    with pytest.raises(PermissionError):
        write_dataset(dataset, out)
    assert s3.contents() == {"out/old.tar": b"old"}
    s3.refuses = lambda method, path: method == "PUT" and path.endswith("/out/01.tar")
    with pytest.raises(PermissionError):
        write_dataset(dataset, out)
    assert f"out/{UNFINISHED}" in s3.contents()
    for spelling in (out, f"{out}/*.tar"):
        with pytest.raises(InputError, match="not written to its end"):
            read_dataset(spelling)
    s3.refuses = lambda method, path: False
    refuse_existing(out, overwrite=False)
    write_dataset(dataset, out)
    assert set(s3.contents()) == {"out/00.tar", "out/01.tar"}
    with pytest.raises(InputError, match="already exists"):
        refuse_existing(out, overwrite=False)


def test_a_file_appears_only_if_its_block_ends_well(s3):
    path = as_path(f"{s3.root}/a/b.json")
    write_json(path, {"é": 1})
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (read_json(path), list(s3.contents())) == ({"é": 1}, ["a/b.json"])


def test_audit_and_clean_run_in_a_bucket_and_store_no_credential(s3, rooms, backbone, command):
    s3.upload(rooms.parent / "images", "in/images")
    s3.put("in/rooms.jsonl", b"".join(rooms.read_bytes().splitlines(keepends=True)[:12]))
    root = f"s3://url-key-id:{quote('url/secret', safe='')}@{s3.bucket}"
    data, said = f"{root}/in/rooms.jsonl", ""
    for arguments in (
        ("audit", data, "--out", f"{root}/audit", "--backbone", backbone, "--pairs-only"),
        ("audit", data, "--out", f"{root}/audit", "--like", f"{root}/audit", "--overwrite"),
        (
            "clean",
            data,
            "--findings",
            f"{root}/audit",
            "--out",
            f"{root}/c.jsonl",
            "--changes",
            f"{root}/c.csv",
            "--min-match",
            0,
        ),
    ):
        code, out, errors = command(*arguments)
        assert code == 0, errors
        said += out + errors
    code, _, errors = command("review", f"{root}/audit")
    assert code == 2 and "Copy the folder here" in errors and "seensaid review s3" not in said
    said += errors
    assert all("url-key-id" in authorization for *_, authorization in s3.requests)
    stored = s3.contents()
    assert (
        json.loads(stored["audit/summary.json"])["dataset"]["source"]["path"] == f"{s3.root}/in/rooms.jsonl"
    )
    assert pairs_in(f"{s3.root}/c.jsonl")[0][0] == "in/images/0.png"
    assert not any(".partial" in key for key in stored)
    everything = said.encode() + b"".join(stored.values())
    assert not [
        each for each in ("url-key-id", "url%2Fsecret", "url/secret", SECRET) if each.encode() in everything
    ]


def test_a_missing_bucket_or_a_refusal_is_one_line(s3):
    with pytest.raises(InputError, match="no such file"):
        read_dataset("s3://no-such-bucket/a.tar")
    s3.refuses = lambda method, path: True
    with pytest.raises(InputError, match="access is denied"):
        read_dataset(f"{s3.root}/a.tar")


@pytest.mark.parametrize(
    "error",  # as gcsfs raises them
    [
        OSError("Forbidden: b/bucket/o\nThe caller does not have storage.objects.get access."),
        ValueError("Bad Request: b/bucket/o\nRequest had invalid authentication credentials."),
    ],
)
def test_a_denial_by_google_is_known_at_once(monkeypatch, error):
    driver = Mock(**{"info.side_effect": error})
    monkeypatch.setattr("fsspec.filesystem", lambda *_, **__: driver)
    with pytest.raises(InputError, match="access is denied"):
        read_dataset("gs://bucket/a.tar")
    assert driver.info.call_count == 1


@pytest.mark.parametrize("root", ["s3://key:secret@b/x", "gs://b/x", "hf://datasets/a/b", "http://[::1]:8/x"])
@pytest.mark.parametrize("name", ["ab::c.jpg", "data:,a", "a?b=c#1", "a%20b é.png", "[a].jpg"])
def test_any_name_is_a_name_and_credentials_change_no_path(root, name):
    folder = as_path(root)
    file = pickle.loads(pickle.dumps(folder / "up/.." / name / name))
    assert (file.name, file.parent.name, file.parent.parent) == (name, name, folder)
    assert relative_name(file, as_path(str(folder))) == f"{name}/{name}"
    assert folder == as_path(str(folder)) and "secret" not in f"{file} {file!r} {file.storage_options}"


def test_a_missing_driver_names_its_extra(monkeypatch):
    def without_driver(protocol, **_):
        raise ImportError(protocol)

    monkeypatch.setattr("fsspec.filesystem", without_driver)
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    for protocol, extra in (("s3", "s3"), ("gs", "gcs"), ("https", "http")):
        with pytest.raises(InputError, match=rf"{protocol}:// needs a package.*\[{extra}\]"):
            read_dataset(f"{protocol}://127.0.0.1/a.tar")


def test_an_output_that_must_be_local_is_not_taken_for_a_folder_named_s3():
    with pytest.raises(InputError, match="cannot go to s3://"):
        refuse_existing(Path("s3://bucket/model"), overwrite=False)
