"""Small datasets in every format, written the way that the format's own tools write them."""

import csv
import io
import json
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from seensaid.data import ReadOptions, read_dataset

Pairs = Sequence[tuple[str, str]]


def encoded(image: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def noise_jpeg(seed: int, side: int = 256) -> bytes:
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), dtype=np.uint8)
    return encoded(Image.fromarray(pixels), "JPEG")


def png_that_claims(side: int) -> bytes:
    png = encoded(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def put(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_json(path: Path, value: object) -> Path:
    return put(path, json.dumps(value))


def put_lines(path: Path, records: Iterable[object]) -> Path:
    return put(path, "".join(json.dumps(record) + "\n" for record in records))


def put_tar(path: Path, members: Iterable[tuple[str, str | bytes]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, content in members:
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def put_parquet(path: Path, records: list[dict], **options: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(records), path, **options)
    return path


def pairs_in(source: object, **options: object) -> list[tuple[str, str]]:
    return [(row["image"], row["caption"]) for row in read_dataset(source, ReadOptions(**options)).rows()]


def contents_of(source: object) -> list[tuple[object, str]]:
    """Each pair's image bytes and caption. Every builder below stores an image's name as its bytes."""
    dataset = read_dataset(source)
    return list(zip(dataset.read_images(dataset.image_index), dataset.captions.to_pylist(), strict=True))


def _records(folder: Path, pairs: Pairs, image: str = "image", caption: str = "caption") -> list[dict]:
    for name, _ in pairs:
        put(folder / "images" / name, name)
    return [{image: f"images/{name}", caption: text} for name, text in pairs]


def _table(name: str, separator: str, header: bool = True, suffix: str = "") -> Callable[[Path, Pairs], Path]:
    def build(folder: Path, pairs: Pairs) -> Path:
        writer = csv.writer(text := io.StringIO(), delimiter=separator)
        writer.writerows([("filepath", "title")] if header else [])
        writer.writerows((record["image"] + suffix, record["caption"]) for record in _records(folder, pairs))
        return put(folder / name, text.getvalue())

    return build


def _coco(folder: Path, pairs: Pairs) -> Path:
    records = list(enumerate(_records(folder, pairs)))
    images = [{"id": 10 + n, "file_name": record["image"]} for n, record in records]
    annotations = [{"id": n, "image_id": 10 + n, "caption": record["caption"]} for n, record in records]
    return put_json(folder / "captions.json", {"images": images, "annotations": annotations})


def _karpathy(folder: Path, pairs: Pairs) -> Path:
    _records(folder, pairs)
    images = [
        {"filepath": "images", "filename": name, "imgid": n, "sentences": [{"raw": text, "sentid": n}]}
        for n, (name, text) in enumerate(pairs)
    ]
    return put_json(folder / "dataset_coco.json", {"images": images})


def _side_cars(folder: Path, pairs: Pairs) -> Path:
    for name, text in pairs:
        put(put(folder / "10_subject" / name, name).with_suffix(".txt"), text)
    return folder


def _tar(path: Path, pairs: Pairs) -> Path:
    return put_tar(path, (m for name, text in pairs for m in ((name, name), (f"{name[:-4]}.txt", text))))


def _embedded(path: Path, pairs: Pairs) -> Path:
    records = [{"image": {"bytes": name.encode(), "path": name}, "text": text} for name, text in pairs]
    return put_parquet(path, records, row_group_size=2)


def _shards(build: Callable[[Path, Pairs], Path], extension: str) -> Callable[[Path, Pairs], Path]:
    def build_all(folder: Path, pairs: Pairs) -> Path:
        build(folder / f"00{extension}", pairs[:2])
        build(folder / f"01{extension}", pairs[2:])
        return folder

    return build_all


def _hugging_face(folder: Path, pairs: Pairs) -> Path:
    put_lines(folder / "train/metadata.jsonl", _records(folder / "train", pairs, "file_name", "text"))
    return folder


BUILDERS: dict[str, Callable[[Path, Pairs], Path]] = {
    "coco": _coco,
    "karpathy": _karpathy,
    "json": lambda folder, pairs: put_json(folder / "data.json", _records(folder, pairs)),
    "json by image": lambda folder, pairs: put_json(
        folder / "data.json", {record["image"]: record["caption"] for record in _records(folder, pairs)}
    ),
    "jsonl": lambda folder, pairs: put_lines(folder / "data.jsonl", _records(folder, pairs)),
    "csv": _table("data.csv", ","),
    "tsv": _table("data.tsv", "\t"),
    "tsv without header": _table("data.tsv", "\t", header=False),
    "flickr tokens": _table("Flickr8k.token.txt", "\t", header=False, suffix="#0"),
    "hugging face": _hugging_face,
    "parquet": lambda folder, pairs: put_parquet(folder / "data.parquet", _records(folder, pairs)),
    "parquet with images": lambda folder, pairs: _embedded(folder / "data.parquet", pairs),
    "parquet shards": _shards(_embedded, ".parquet"),
    "tar": lambda folder, pairs: _tar(folder / "data.tar", pairs),
    "tar shards": _shards(_tar, ".tar"),
    "side-cars": _side_cars,
}
