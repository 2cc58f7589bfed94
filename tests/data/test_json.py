"""JSON in its several layouts, and the table that comes of it."""

import json

import pytest
from data.builders import contents_of, pairs_in, put, put_json, put_lines

from seensaid import InputError
from seensaid.data import ReadOptions, read_dataset, write_dataset

COCO = {
    "images": [{"id": 5, "file_name": "a.jpg"}, {"id": 6, "file_name": "b.jpg"}],
    "annotations": [
        {"id": 70, "image_id": 6, "caption": "one"},
        {"id": 71, "image_id": 5, "caption": "two \n"},
        {"id": 72, "image_id": 6, "caption": "three"},
    ],
}
RECORDS = [{"image": "a.jpg", "caption": "one"}, {"image": "b.jpg", "caption": "two"}]


@pytest.mark.parametrize("extras", [{}, {"info": {}, "type": "captions", "licenses": [], "categories": []}])
def test_coco_needs_only_images_and_annotations(tmp_path, extras):
    dataset = read_dataset(put_json(tmp_path / "c.json", COCO | extras))
    assert pairs_in(dataset) == [("b.jpg", "one"), ("a.jpg", "two \n"), ("b.jpg", "three")]
    assert dataset.pair_ids.to_pylist() == ["70", "71", "72"]
    assert dataset.image_ids.to_pylist() == ["6", "5"]
    assert dataset.image_index.tolist() == [0, 1, 0]


def test_take_keeps_ids_and_renumbers_images(tmp_path):
    put(tmp_path / "a.jpg", "A"), put(tmp_path / "b.jpg", "B")
    dataset = read_dataset(put_json(tmp_path / "c.json", COCO))
    part = dataset.take([1, 2])
    assert (part.pair_ids.to_pylist(), part.image_ids.to_pylist()) == (["71", "72"], ["5", "6"])
    assert contents_of(part) == [(b"A", "two \n"), (b"B", "three")]
    assert (dataset.take([0, 2]).image_count, len(dataset.take([]))) == (1, 0)


def test_coco_without_captions_is_a_list_of_images(tmp_path):
    objects = COCO | {"annotations": [{"id": 1, "image_id": 5, "category_id": 3}]}
    dataset = read_dataset(put_json(tmp_path / "c.json", objects))
    assert pairs_in(dataset) == [("a.jpg", ""), ("b.jpg", "")]
    with pytest.raises(InputError, match="no captions"):
        dataset.require_captions()


def test_images_are_found_as_coco_lays_them_out_or_where_the_user_says(tmp_path):
    path = put_json(tmp_path / "coco/annotations/c.json", COCO)
    with pytest.raises(InputError, match="--images"):
        read_dataset(path).require_images()
    put(tmp_path / "coco/val2017/b.jpg", "near"), put(tmp_path / "elsewhere/b.jpg", "far")
    assert contents_of(path)[0][0] == b"near"
    assert contents_of(read_dataset(path, ReadOptions(images=tmp_path / "elsewhere")))[0][0] == b"far"
    assert contents_of(path)[1][0].issue == "missing_image"


def test_the_karpathy_split_is_chosen_by_name(tmp_path):
    images = [
        {
            "filepath": "v",
            "filename": f"{s}.jpg",
            "cocoid": n,
            "split": s,
            "sentences": [{"raw": s, "sentid": 9 + n}],
        }
        for n, s in enumerate(["test", "restval", "train", "val"])
    ]
    path = put_json(tmp_path / "k.json", {"images": images})
    assert len(read_dataset(path)) == 4
    assert pairs_in(path, split="train") == [("v/restval.jpg", "restval"), ("v/train.jpg", "train")]
    val = read_dataset(path, ReadOptions(split="Validation"))
    assert (val.pair_ids.to_pylist(), val.image_ids.to_pylist()) == (["12"], ["3"])
    with pytest.raises(InputError, match="Choose from test, restval, train, val"):
        pairs_in(path, split="dev")


@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "data"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps({"version": 1, "data": RECORDS}, indent=1),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
        '{"Image": "a.jpg", "Caption": "one"}\n{"image": "b.jpg", "captions": ["two"]}',
        '{\n"a.jpg": "one", "b.jpg": ["two"]}',
        '{\n"a.jpg": {"caption": "one"}, "b.jpg": {"caption": "two"}}',
    ],
)
def test_every_layout_gives_the_same_pairs_under_any_name(tmp_path, name, text):
    assert pairs_in(put(tmp_path / name, text)) == [("a.jpg", "one"), ("b.jpg", "two")]


def test_a_key_that_names_no_file_is_no_pair_and_reaches_the_copy(tmp_path):
    document = {"info": {"version": 2}, "a.jpg": "one", "remarks": "checked"}
    dataset = read_dataset(put(tmp_path / "d.json", json.dumps(document, indent=1)))
    assert pairs_in(dataset) == [("a.jpg", "one")]
    write_dataset(dataset, tmp_path / "copy.json")
    assert json.loads((tmp_path / "copy.json").read_text()) == document


def test_beside_a_list_of_captions_the_id_names_the_image(tmp_path):
    dataset = read_dataset(
        put_lines(tmp_path / "d.jsonl", [{"id": 9, "image": "a.jpg", "text": ["x", 1984]}])
    )
    assert dataset.captions.to_pylist() == ["x", "1984"]
    assert (dataset.pair_ids.to_pylist(), dataset.image_ids.to_pylist()) == (["0", "1"], ["9"])


@pytest.mark.parametrize(
    ("ids", "expected"), [([7.0, "8.0"], ["7", "8"]), ([7, 7], ["0", "1"]), ([7, None], ["0", "1"])]
)
def test_ids_are_used_only_if_they_tell_the_pairs_apart(tmp_path, ids, expected):
    path = put_lines(
        tmp_path / "d.jsonl", [{"id": n, **record} for n, record in zip(ids, RECORDS, strict=True)]
    )
    assert read_dataset(path).pair_ids.to_pylist() == expected


def test_a_tag_of_several_words_stays_one_tag(tmp_path):
    records = [{"image": "a.jpg", "tags": ["new york", "taxi"]}, {"image": "b.jpg", "tags": None}]
    dataset = read_dataset(put_lines(tmp_path / "d.jsonl", records))
    assert dataset.is_tag_list
    assert dataset.tags.to_pylist() == [["new york", "taxi"], []]
    assert dataset.captions.to_pylist() == ["new york, taxi", ""]


def test_half_an_emoji_keeps_the_offsets_after_it(tmp_path):
    assert pairs_in([{"image": "a.jpg", "caption": "a \ud83d dog"}]) == [("a.jpg", "a \ufffd dog")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.jsonl", '{"image": "a.jpg"}\n\n{"image": ', "line 3 is not valid JSON"),
        ("d.jsonl", '{"image": "a.jpg"}\n7', "line 2 is not a JSON object"),
        ("d.jsonl", '{"image": "a.jpg", "caption": {"en": "x"}}', "line 1: expected text"),
        ("d.jsonl", json.dumps({"image": "a.jpg", "caption": "x" * 20_001}), "line 1: .* limit of 20,000"),
        ("d.json", "[" * 100_000, "nested too deeply"),
        ("d.json", "7", "no list of records"),
        ("d.json", json.dumps(COCO | {"images": COCO["images"][:1]}), "annotation 1 has the image_id 6"),
        ("d.zip", b"PK\3\4\0", "not in a format that seensaid reads"),
        ("d.parquet", "version https://git-lfs.github.com/spec/v1", "not sound Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_dataset(put(tmp_path / name, content))
    assert name in str(refusal.value)
    assert "\n" not in str(refusal.value)
