"""`inspect`, and what only a process of its own can show: its locale, imports and memory."""

import json
import os
import subprocess
import sys
import tarfile

import pytest
import typer
from data.builders import put
from typer.testing import CliRunner

from seensaid.cli.inspection import inspect

UNDER_A_MEMORY_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from seensaid import InputError
from seensaid.data import read_dataset
for path in sys.argv[1:]:
    try:
        print(next(read_dataset(path).read_images([0])))
    except InputError as error:
        print(error)
"""
INSPECT_WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from seensaid.cli import main
main()
"""


def run_python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, check=True
    ).stdout.decode()


def test_the_summary_counts_the_pairs_and_says_what_would_stop_a_run(tmp_path):
    app = typer.Typer()
    app.command()(inspect)
    path = str(put(tmp_path / "d.csv", "image;caption\na.jpg;A dog\na.jpg;\n"))
    assert "(csv): 2 pairs, 1 images, 1 empty captions" in CliRunner().invoke(app, [path]).stdout
    summary = json.loads(CliRunner().invoke(app, [path, "--json"]).stdout)
    assert (summary["pairs"], summary["images"], summary["notes"][0]) == (2, 1, "separated by semicolons")
    assert "--images" in summary["obstacles"][0]


def test_rows_are_utf8_in_an_ascii_locale_and_need_no_torch(tmp_path):
    for stem, mark in (("a", ""), ("é", "\ufeff")):
        put(tmp_path / f"{stem}.jpg", ""), put(tmp_path / f"{stem}.txt", f"{mark}a café with a 猫")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = run_python(INSPECT_WITHOUT_TORCH, "inspect", tmp_path, "--rows", **locale)
    assert [json.loads(line) for line in output.splitlines()] == [
        {"id": "0", "image": "a.jpg", "caption": "a café with a 猫"},
        {"id": "1", "image": "é.jpg", "caption": "a café with a 猫"},
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and an address-space limit")
def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    def huge(name, start=b""):
        os.truncate(put(tmp_path / name, start), 2**32)
        return tmp_path / name

    def header(name, size, kind=tarfile.REGTYPE):
        member = tarfile.TarInfo(name)
        member.size, member.type = size, kind
        return member.tobuf()

    put(tmp_path / "set/a.jpg", "")
    paths = [
        *map(huge, ("d.json", "d.jsonl", "d.csv", "a.jpg")),
        huge("set/a.txt").parent,
        huge("image.tar", header("a.jpg", 3 * 2**30)),
        huge("text.tar", header("a.jpg", 0) + header("a.txt", 3 * 2**30)),
        huge("header.tar", header("a.jpg", 3 * 2**30, tarfile.XHDTYPE)),
        put(tmp_path / "headers.tar", header("a.jpg", 0, tarfile.XHDTYPE) * 3000),
    ]
    lines = run_python(UNDER_A_MEMORY_CAP, *paths, OPENBLAS_NUM_THREADS="1").splitlines()
    assert ["over the limit" in line or "too large" in line for line in lines] == [True] * len(paths)
