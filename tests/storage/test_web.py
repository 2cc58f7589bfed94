"""Datasets on a web server that fails in the usual ways."""

import itertools
import traceback

import numpy as np
import pytest
from data.builders import BUILDERS, contents_of, put_tar

from seensaid import InputError
from seensaid.base.errors import StorageError
from seensaid.base.storage import as_path
from seensaid.data import read_dataset, write_dataset

PAIRS = [("a.jpg", "A dog."), ("b c.jpg", "A cat."), ("é+.jpg", "A bus.")]
CONTENTS = [(name.encode(), caption) for name, caption in PAIRS]


def large_tar(web, count=40):
    images = [np.random.default_rng(n).bytes(50_000) for n in range(count)]
    members = [m for n, image in enumerate(images) for m in ((f"{n}.jpg", image), (f"{n}.txt", str(n)))]
    size = put_tar(web.folder / "s.tar", members).stat().st_size
    return [(image, str(n)) for n, image in enumerate(images)], size


@pytest.mark.parametrize(
    ("kind", "name"),
    [("jsonl", "data.jsonl"), ("tar shards", "{00..01}.tar"), ("parquet shards", "{00,01}.parquet")],
)
def test_passing_faults_change_nothing(web, tmp_path, kind, name):
    BUILDERS[kind](web.folder, PAIRS)
    web.faults = iter([503, 429, None, "cut", None, "reset", None, 500, None, "cut"] * 2)
    assert contents_of(f"{web.root}/{name}") == CONTENTS


@pytest.mark.parametrize(
    "habit", [{"has_ranges": False}, {"has_lengths": False}, {"gzips": "if allowed"}, {"gzips": "always"}]
)
def test_a_server_that_gzips_or_has_no_ranges_or_lengths_gives_the_same_pairs(web, habit):
    expected, _ = large_tar(web, 10)
    vars(web).update(habit)
    assert contents_of(f"{web.root}/s.tar") == expected


def test_a_shard_is_streamed_once_for_its_captions_and_one_image_costs_one_block(web):
    expected, size = large_tar(web)
    dataset = read_dataset(f"{web.root}/s.tar")
    assert web.sent <= size
    web.sent = 0
    assert next(dataset.read_images([30])) == expected[30][0]
    assert web.sent < size / 5


def test_an_outage_stops_the_run_and_blames_no_image(web):
    BUILDERS["jsonl"](web.folder, PAIRS)
    (web.folder / "images/a.jpg").unlink()
    dataset = read_dataset(f"{web.root}/data.jsonl")
    assert next(dataset.read_images([0])).issue == "missing_image"
    web.faults = itertools.repeat(503)
    with pytest.raises(StorageError, match="failed 6 times"):
        next(dataset.read_images([1]))


def test_credentials_are_sent_and_never_shown(web, tmp_path, command):
    BUILDERS["jsonl"](web.folder, PAIRS)
    web.password, web.query = "me:pass/word", "sig=a%2Fb%3D&se=hidden"
    url = f"http://me:pass%2Fword@{web.host}/data.jsonl?{web.query}"
    assert contents_of(url) == CONTENTS
    write_dataset(read_dataset(url), tmp_path / "copy.jsonl")
    shown = [
        *command("inspect", url, "--json")[1:],
        (tmp_path / "copy.jsonl").read_text(),
        repr(as_path(url)),
    ]
    for status, code in ((403, 2), (404, 2), (400, 1), (503, 1), ("reset", 1)):
        web.faults = itertools.repeat(status)
        result = command("inspect", url)
        assert (result[0], result[2].count("\n")) == (code, 1), result
        with pytest.raises((InputError, StorageError)) as failure:
            read_dataset(url)
        shown += [result[2], *traceback.format_exception(failure.value)]
    assert not [text for text in shown if "2Fword" in text or "hidden" in text]


def test_the_web_cannot_be_listed_or_written(web, tmp_path):
    with pytest.raises(InputError, match="cannot be listed"):
        read_dataset(f"{web.root}/*.tar")
    with pytest.raises(InputError, match="can only be read"):
        write_dataset(read_dataset(BUILDERS["tar"](tmp_path, PAIRS)), as_path(f"{web.root}/copy.tar"))
