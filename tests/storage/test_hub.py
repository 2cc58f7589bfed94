"""hf://, against a stand-in for the Hub on loopback."""

import base64
import json
import shutil
import sys
from functools import partial
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote

import pytest
from data.builders import BUILDERS, contents_of, pairs_in
from huggingface_hub import constants
from storage.servers import FileHandler

import seensaid
from seensaid import InputError
from seensaid.base import ray_session
from seensaid.base.cache import cache_folder
from seensaid.base.errors import StorageError
from seensaid.base.files import publish, remove, work_folder, write_text
from seensaid.base.storage import as_path
from seensaid.data import read_dataset, write_dataset

PAIRS = [("a.jpg", "A dog."), ("b.jpg", "A cat."), ("c.jpg", "A bus.")]
CONTENTS = [(name.encode(), caption) for name, caption in PAIRS]
REPOSITORY = "/api/datasets/me/set"
URL = "hf://datasets/me/set"


class Hub(FileHandler):
    def do_GET(self):
        name, _, query = self.path.partition("?")
        if name.startswith(f"{REPOSITORY}/tree/main"):
            folder = self.root / unquote(name.removeprefix(f"{REPOSITORY}/tree/main")).lstrip("/")
            if not folder.is_dir():
                return self.send_json({}, 404, "EntryNotFound")
            self.send_entries(folder.rglob("*") if "recursive=true" in query.lower() else folder.glob("*"))
        elif name.startswith(REPOSITORY):
            self.send_json({"id": "me/set", "sha": "0" * 40})
        else:
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "/paths-info/" in self.path:
            paths = (self.root / name for name in parse_qs(body)["paths"])
            self.send_entries(path for path in paths if path.exists())
        elif "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            self.send_json({"files": [file | mode for file in json.loads(body)["files"]]})
        elif self.server.is_rationed:
            self.send_json({}, 429)
        else:
            self.server.commits += 1
            for line in map(json.loads, body.splitlines()[1:]):
                file = self.root / line["value"]["path"]
                if line["key"] == "deletedFile":
                    file.unlink()
                else:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(base64.b64decode(line["value"]["content"]))
            self.send_json({"commitUrl": f"{self.server.root}/datasets/me/set/commit/0", "commitOid": "0"})

    @property
    def root(self):
        return self.server.folder / "datasets/me/set/resolve/main"

    def send_entries(self, paths):
        self.send_json(
            [
                {
                    "type": "file" if path.is_file() else "directory",
                    "path": path.relative_to(self.root).as_posix(),
                    "size": path.stat().st_size,
                    "oid": "0" * 40,
                }
                for path in paths
            ]
        )

    def send_json(self, value, status=200, code=""):
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def hub(web, monkeypatch):
    """The repository's files are in `hub.files`."""
    monkeypatch.setattr(constants, "ENDPOINT", web.root)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.partition("/{")[2]
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", f"{web.root}/{{{template}")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", "dummy-token")
    web.RequestHandlerClass, web.commits, web.is_rationed = Hub, 0, False
    web.files = web.folder / "datasets/me/set/resolve/main"
    web.files.mkdir(parents=True)
    yield web
    assert not list(web.files.rglob(".partial*"))
    assert not list(cache_folder(None).glob("uploads/*/*"))


def test_a_repository_its_glob_and_its_table_are_read(hub):
    BUILDERS["parquet shards"](hub.files / "data", PAIRS), BUILDERS["jsonl"](hub.files, PAIRS)
    for rest in ("", "/data/*.parquet", "@main/data.jsonl"):
        assert contents_of(URL + rest) == CONTENTS


@pytest.mark.parametrize(("kind", "name"), [("jsonl", "data.jsonl"), ("side-cars", "")])
def test_what_others_have_changed_is_seen(hub, kind, name):
    with pytest.raises(InputError, match="no such file"):
        read_dataset(f"{URL}/set/{name}")
    for count in (1, 3, 2):
        shutil.rmtree(hub.files / "set", ignore_errors=True)
        BUILDERS[kind](hub.files / "set", PAIRS[:count])
        assert contents_of(f"{URL}/set/{name}") == CONTENTS[:count]


def test_a_file_that_has_grown_is_read_to_its_end(hub):
    file = as_path(f"{URL}/a.txt")
    for text in ("one", "one two"):
        (hub.files / "a.txt").write_text(text)
        assert file.is_file() and file.read_text() == text


def test_each_command_makes_one_commit(hub, rooms, backbone, tmp_path):
    for row in map(json.loads, rooms.read_text().splitlines()[:12]):
        copy = shutil.copy(rooms.parent / row["image"], tmp_path / f"set-{row['image'].split('/')[-1]}")
        copy.with_suffix(".txt").write_text(row["caption"])
    data, audit = f"{tmp_path}/set-*.png", f"{URL}/audit"
    cleaning = {"findings": audit, "changes": f"{URL}/changes.csv", "min_match": 0, "overwrite": True}
    commands = [
        lambda: seensaid.audit(data, audit, backbone=backbone, pairs_only=True),
        lambda: seensaid.audit(data, audit, like=audit, overwrite=True),
        lambda: seensaid.clean(data, out=f"{URL}/clean", **cleaning),
        lambda: seensaid.clean(data, out=f"{URL}/clean", **cleaning),
        lambda: seensaid.corrupt(f"{URL}/clean", f"{URL}/noisy", noise="uniform", ratio=0.5),
    ]
    for count, run in enumerate(commands, start=1):
        run()
        assert hub.commits == count
    assert len(pairs_in(hub.files / "clean")) == len(pairs_in(hub.files / "noisy")) == 12
    assert {"changes.csv", "noisy.answers.jsonl"} < {file.name for file in hub.files.iterdir()}


def test_a_refused_commit_changes_nothing_and_a_rerun_replaces_the_folder(hub, tmp_path):
    dataset, out = read_dataset(BUILDERS["tar shards"](tmp_path / "in", PAIRS)), as_path(f"{URL}/out")
    write_text(out / "old.txt", "old")
    hub.is_rationed = True
    with pytest.raises(StorageError, match="429"):
        write_dataset(dataset, out)
    assert [file.name for file in out.iterdir()] == ["old.txt"]
    hub.is_rationed = False
    write_dataset(dataset, out)
    assert (sorted(file.name for file in out.iterdir()), hub.commits) == (["00.tar", "01.tar"], 2)
    with pytest.raises(InputError, match="whole repository"):
        write_dataset(dataset, out.parent)


def test_the_work_of_a_stopped_run_costs_no_commit(hub):
    out = as_path(f"{URL}/out")
    write_text((old := work_folder(out, "copy", "old")) / "a.txt", "old")
    write_text(work_folder(out, "copy", "new") / "in/a.txt", "new")
    publish(work := work_folder(out, "copy", "new"), out)
    remove(work)
    assert (old.exists(), (out / "in/a.txt").read_text(), hub.commits) == (False, "new", 1)


@pytest.mark.parametrize("address", ["auto", None])
def test_a_cluster_is_refused_before_any_work(hub, tmp_path, monkeypatch, address):
    nodes = [{}] if address else [{}, {}]
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: True, nodes=lambda: nodes))
    monkeypatch.setattr(ray_session, "find_spec", bool)
    shards = BUILDERS["tar shards"](tmp_path / "in", PAIRS)
    (tmp_path / "findings.jsonl").touch()
    summary = {"version": 1, "dataset": {"label": "in", "fingerprint": "", "shard_pairs": [2, 1]}}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    for command in (seensaid.audit, partial(seensaid.clean, findings=tmp_path)):
        with pytest.raises(InputError, match="cluster cannot write to hf://"):
            command(shards, out=f"{URL}/out", engine="ray", ray_address=address)
