"""Records, DataFrames and Hugging Face datasets."""

import datasets
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from data.builders import contents_of, pairs_in, put
from PIL import Image

from seensaid import InputError
from seensaid.data import decode_image, read_dataset, write_dataset


def test_a_frame_reads_like_its_records():
    captions = [np.array(["x", "y"]), np.nan, pd.NA]
    frame = pd.DataFrame({"Image": ["a.jpg", "b.jpg", "c.jpg"], "Caption": captions}, index=[9, 3, 3])
    assert pairs_in(frame) == [("a.jpg", "x"), ("a.jpg", "y"), ("b.jpg", ""), ("c.jpg", "")]


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.parquet"])
def test_paths_are_relative_to_the_working_folder_and_a_copy_finds_them(tmp_path, monkeypatch, name):
    monkeypatch.chdir(put(tmp_path / "here/a.jpg", "A").parent)
    write_dataset(read_dataset([{"image": "a.jpg", "caption": "x"}]), tmp_path / "out" / name)
    monkeypatch.chdir(tmp_path)
    assert contents_of(tmp_path / "out" / name) == [(b"A", "x")]


def test_images_in_memory_are_read_and_copied_to_parquet(tmp_path):
    dataset = read_dataset([{"image": Image.new("L", (2, 1), 7), "text": "x"}, {"image": b"B", "text": "y"}])
    assert decode_image(next(dataset.read_images([0]))).getpixel((0, 0)) == (7, 7, 7)
    write_dataset(dataset, tmp_path / "copy.parquet")
    assert contents_of(tmp_path / "copy.parquet") == contents_of(dataset)


def test_a_hugging_face_dataset_gives_its_images_still_encoded_and_a_copy_keeps_its_features(tmp_path):
    table = datasets.Dataset.from_dict(
        {"image": [{"bytes": b, "path": None} for b in (b"A", b"B")], "text": ["x", "y"]}
    )
    table = table.cast_column("image", datasets.Image()).select([1, 0])
    assert contents_of(table) == [(b"B", "y"), (b"A", "x")]
    write_dataset(read_dataset(table), copy := tmp_path / "copy.parquet", captions={1: "z"})
    assert contents_of(copy) == [(b"B", "y"), (b"A", "z")]
    assert datasets.Features.from_arrow_schema(pq.read_schema(copy)) == table.features


@pytest.mark.parametrize(
    ("data", "message"), [({"train": []}, "one split"), ([7], "record 0"), ([], "no images")]
)
def test_other_objects_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_dataset(data)
