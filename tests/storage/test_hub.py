"""hf://, against a stand-in for the Hub on loopback. The library reads its address once, so it runs apart."""

import json
import os
import subprocess
import sys
from urllib.parse import parse_qs, unquote

from data.builders import BUILDERS
from storage.servers import FileHandler

PAIRS = [("a.jpg", "A dog."), ("b.jpg", "A cat."), ("c.jpg", "A bus.")]
REPOSITORY = "/api/datasets/me/set"
READ = """
import sys
from seensaid.data import read_dataset
for url in sys.argv[1:]:
    dataset = read_dataset(url)
    print(*(image.decode() for image in dataset.read_images(range(3))), *dataset.captions.to_pylist())
"""


class Hub(FileHandler):
    def do_GET(self):
        name, _, query = self.path.partition("?")
        if name.startswith(f"{REPOSITORY}/tree/main"):
            folder = self.root / unquote(name.removeprefix(f"{REPOSITORY}/tree/main")).lstrip("/")
            self.send_entries(folder.rglob("*") if "recursive=true" in query.lower() else folder.glob("*"))
        elif name.startswith(REPOSITORY):
            self.send_json({"id": "me/set", "sha": "0" * 40})
        else:
            super().do_GET()

    def do_POST(self):
        names = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
        self.send_entries(self.root / name for name in names if (self.root / name).exists())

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

    def send_json(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


def test_a_repository_its_glob_and_its_table_are_read(web, tmp_path):
    web.RequestHandlerClass = Hub
    root = web.folder / "datasets/me/set/resolve/main"
    BUILDERS["parquet shards"](root / "data", PAIRS), BUILDERS["jsonl"](root, PAIRS)
    settings = {"HF_ENDPOINT": web.root, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | settings
    urls = [f"hf://datasets/me/set{rest}" for rest in ("", "/data/*.parquet", "@main/data.jsonl")]
    result = subprocess.run(
        [sys.executable, "-c", READ, *urls], env=environment, capture_output=True, text=True
    )
    assert result.stdout.splitlines() == ["a.jpg b.jpg c.jpg A dog. A cat. A bus."] * 3, result.stderr
