import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from tiny import COLOURS, read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError

pytestmark = pytest.mark.usefixtures("blank_curves")


def test_a_captioner_describes_new_images(captioner, new_rooms):
    rows = read_lines(new_rooms)
    expected = [
        {"id": str(n), "image": r["image"], "caption": r["caption"].lower()[:-1]} for n, r in enumerate(rows)
    ]
    assert list(seensaid.caption(captioner, new_rooms)) == expected


def test_evaluate_equals_caption_then_score(captioner, new_rooms, tmp_path):
    candidates = write_lines(tmp_path / "out.jsonl", seensaid.caption(captioner, new_rooms))
    assert seensaid.score(candidates, new_rooms).items() <= seensaid.evaluate(captioner, new_rooms).items()


def test_a_tagger_sees_the_colours_of_new_images(tagger, new_rooms):
    for row, tagged in zip(read_lines(new_rooms), seensaid.tag(tagger, new_rooms), strict=True):
        seen = {tag["word"] for tag in tagged["tags"] if tag["seen"] > 0.5}
        assert seen == {"wall", "floor", *(colour for colour in COLOURS if colour in row["caption"])}


def test_a_taggers_figures_equal_scikit_learns(rooms, new_rooms, backbone, tmp_path):
    # Briefly trained, so that no two printed probabilities round to the same.
    tagger = seensaid.train_tagger(rooms, tmp_path / "tagger", backbone=backbone, epochs=1)
    rows = read_lines(new_rooms)
    warm = np.arange(len(rows)) % 3 == 0
    labels = [
        {"file_name": row["image"], "objects": ["warm"] * int(w)} for row, w in zip(rows, warm, strict=True)
    ]
    (tmp_path / "words.json").write_text(json.dumps({"warm": ["red", "yellow", "unknown"]}))
    objects = write_lines(tmp_path / "objects.jsonl", labels)
    wrong = [
        {"image": str(new_rooms.parent / r["image"]), "caption": ["red", "blue"][n % 2]}
        for n, r in enumerate(rows)
    ]
    result = seensaid.evaluate(tagger, wrong, objects=objects, category_words=tmp_path / "words.json")
    tags = [{tag["word"]: tag for tag in row["tags"]} for row in seensaid.tag(tagger, wrong, all_words=True)]
    words = [
        average_precision_score(
            [row["caption"] == word for row in wrong], [each[word]["said"] for each in tags]
        )
        for word in ("red", "blue")
    ]
    presence = average_precision_score(
        warm, [max(each["red"]["seen"], each["yellow"]["seen"]) for each in tags]
    )
    assert result["word_map"] == pytest.approx(np.mean(words), abs=0.002)
    assert result["presence_map"] == pytest.approx(presence, abs=0.002)


def test_words_with_few_examples_are_listed_and_keep_their_columns(backbone, tmp_path, caplog):
    data = write_rooms(tmp_path, 12)
    rows = [row | {"caption": "boat tree" if n == 0 else "boat"} for n, row in enumerate(read_lines(data))]
    model = seensaid.train_tagger(write_lines(data, rows), tmp_path / "model", backbone=backbone, epochs=2)
    assert "too few to learn: tree" in caplog.text
    for row in seensaid.tag(model, data, all_words=True):
        assert [tag["word"] for tag in row["tags"]] == ["boat", "tree"]
        assert all(0 <= tag["said"] <= 1 for tag in row["tags"])


def test_weights_are_refused_with_another_vocabulary(captioner, new_rooms, tmp_path):
    copy = shutil.copytree(captioner, tmp_path / "copy")
    assert list(seensaid.caption(copy, new_rooms)) == list(seensaid.caption(captioner, new_rooms))
    (copy / "model.json").write_text((copy / "model.json").read_text().replace('"wall"', '"sky"'))
    with pytest.raises(InputError, match="another vocabulary"):
        seensaid.caption(copy, new_rooms)


def test_an_unreadable_image_is_skipped_and_reported(captioner, tmp_path, caplog):
    folder = write_rooms(tmp_path, 3).parent / "images"
    (folder / "1.png").write_text("not a picture")
    assert [row["image"] for row in seensaid.caption(captioner, folder)] == ["0.png", "2.png"]
    assert "Skipped 1.png" in caplog.text
