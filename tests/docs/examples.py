"""The code blocks of a page of the docs, and a folder that holds whatever dataset they name."""

import json
import re
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
from PIL import Image
from tiny import read_lines, write_lines

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"(?<![\w/.-])[\w-]+\.(?:csv|tsv|jsonl|json|parquet|jpg|png)\b")


class Block(NamedTuple):
    language: str
    code: str


def blocks_of(page):
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [Block(language, textwrap.dedent(code)) for _, language, code in found]


def commands_in(block):
    """Each as a list of words. In a console block they follow a `$`, and the rest is their output."""
    lines = block.code.replace("\\\n", "").splitlines()
    if block.language == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


class Files:
    """Makes the files that an example reads, in the working folder. A test set has few pairs."""

    def __init__(self, rooms):
        self.rows = read_lines(rooms)
        shutil.copytree(rooms.parent / "images", "images")
        Path("photos").mkdir()
        for row in self.rows[:4]:  # large and sharp enough for any example's bounds
            pixels = np.asarray(Image.open(row["image"]))
            large = np.vstack([np.tile(half, (22, 22, 1)) for half in np.split(pixels, 2)])
            Image.fromarray(large).save(Path("photos", Path(row["image"]).name))

    def caption_photos(self):
        for row in self.rows[:4]:
            Path("photos", Path(row["image"]).name).with_suffix(".txt").write_text(row["caption"])

    def make_those_in(self, code):
        for name in _FILE_NAME.findall(code):
            if not Path(name).exists():
                self._make(Path(name))

    def _make(self, path):
        rows = self.rows[:3] if path.stem == "test" else self.rows
        frame = pandas.DataFrame(rows)
        match path.suffix:
            case ".jpg" | ".png":
                shutil.copy(self.rows[0]["image"], path)
            case ".csv" | ".tsv":
                frame.to_csv(path, sep="," if path.suffix == ".csv" else "\t", index=False)
            case ".parquet":
                frame.to_parquet(path)
            case ".jsonl":
                write_lines(path, rows)
            case ".json":
                path.write_text(json.dumps(self._document(path.stem)))

    def _document(self, name):
        captions = [{"id": n, "image_id": n, "caption": row["caption"]} for n, row in enumerate(self.rows)]
        if name == "candidates":
            return captions
        if name == "export":  # Label Studio's, with two text areas
            areas = [
                {"from_name": area, "to_name": "image", "type": "textarea", "value": {"text": ["A wall."]}}
                for area in ("caption", "notes")
            ]
            return [{"id": 1, "data": {"image": "/data/upload/1/0.png"}, "annotations": [{"result": areas}]}]
        images = [{"id": n, "file_name": row["image"]} for n, row in enumerate(self.rows)]
        return {"images": images, "annotations": captions}
