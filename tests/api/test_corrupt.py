import pytest
from tiny import read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError
from seensaid.data import read_dataset

THINGS = ["dog", "cat", "horse", "bus", "kite"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Forty images with two distinct captions each. Image n shows THINGS[n % 5]."""
    folder = tmp_path_factory.mktemp("things")
    write_rooms(folder, 40)
    names = [f"images/{n}.png" for n in range(40)]
    objects = [{"file_name": name, "objects": [THINGS[n % 5]]} for n, name in enumerate(names)]
    write_lines(folder / "objects.jsonl", objects)
    rows = [
        {"image": names[n // 2], "caption": f"the {THINGS[n // 2 % 5]} of {n}", "n": n} for n in range(80)
    ]
    return write_lines(folder / "things.jsonl", rows)


def corrupt(data, out, noise, **more):
    if noise == "asymmetric":
        more["objects"] = data.with_name("objects.jsonl")
    result = seensaid.corrupt(data, out, noise=noise, ratio=0.5, **more)
    return result, read_lines(out), read_lines(out.with_suffix(".answers.jsonl"))


@pytest.mark.parametrize("noise", ["uniform", "asymmetric", "lookalike", "word", "omit"])
def test_the_answers_say_exactly_what_changed(data, backbone, tmp_path, noise):
    out = tmp_path / "far" / "away.jsonl"
    result, rows, answers = corrupt(data, out, noise, backbone=backbone)
    originals = [row["caption"] for row in read_lines(data)]
    changed = [row["caption"] != original for row, original in zip(rows, originals, strict=True)]
    assert result["changed"] == sum(changed) == 40
    assert changed == [answer["noise"] == noise for answer in answers]
    assert [answer["original_caption"] for answer in answers] == originals
    assert [row["n"] for row in rows] == list(range(80))
    assert list(read_dataset(out).read_images(range(40))) == list(read_dataset(data).read_images(range(40)))
    for n, (row, answer) in enumerate(zip(rows, answers, strict=True)):
        if (source := answer["source_id"]) is not None:
            assert row["caption"] == originals[int(source)] and int(source) // 2 != n // 2
            assert noise != "asymmetric" or int(source) // 2 % 5 == n // 2 % 5
        elif changed[n]:
            assert answer["original_word"] == THINGS[n // 2 % 5]
            planted = f"{row['caption'][slice(*answer['span'])]} " if noise == "word" else ""
            assert row["caption"] == f"the {planted}of {n}"


def test_foreign_captions_come_from_images_that_are_left_out(data, tmp_path):
    out = tmp_path / "out.jsonl"
    result, rows, answers = corrupt(data, out, "foreign")
    originals = read_lines(data)
    # 14 images give 28 captions for half of the other 52 pairs. 13 would give 26 for half of 54.
    assert (result["pairs"], result["changed"]) == (len(rows), 26) == (52, 26)
    assert [answer["id"] for answer in answers] == read_dataset(out).pair_ids.to_pylist()
    sources = [int(answer["source_id"]) for answer in answers if answer["noise"]]
    assert len(set(sources)) == 26 and {n // 2 for n in sources}.isdisjoint(row["n"] // 2 for row in rows)
    for row, answer in zip(rows, answers, strict=True):
        assert answer["original_caption"] == originals[row["n"]]["caption"]
        assert row["caption"] == originals[int(answer["source_id"] or row["n"])]["caption"]


@pytest.mark.parametrize(("images", "ratio", "pairs", "changed"), [(1, 1, 2, 0), (2, 1, 2, 2), (2, 0, 4, 0)])
def test_foreign_noise_always_keeps_an_image(data, tmp_path, images, ratio, pairs, changed):
    few = write_lines(tmp_path / "few.jsonl", read_lines(data)[: 2 * images])
    result = seensaid.corrupt(few, tmp_path / "out.jsonl", noise="foreign", ratio=ratio)
    assert (result["pairs"], result["changed"]) == (pairs, changed)


def test_the_seed_decides_the_noise(data, tmp_path):
    first, again, other = (
        corrupt(data, tmp_path / f"{n}.jsonl", "uniform", seed=n // 2)[1] for n in range(3)
    )
    assert first == again != other


def test_lookalikes_come_from_the_nearest_images(data, backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("seensaid.api.corruption._LOOKALIKES", 1)
    answers = corrupt(data, tmp_path / "out.jsonl", "lookalike", backbone=backbone)[2]
    moves = [(n, int(answer["source_id"])) for n, answer in enumerate(answers) if answer["noise"]]
    colours = [{n // 2 % 4, n // 8 % 4} for n in range(80)]
    assert len(moves) == 40 and all(colours[own] == colours[source] for own, source in moves)


def test_asymmetric_noise_needs_objects(data, tmp_path):
    with pytest.raises(InputError, match="--objects"):
        seensaid.corrupt(data, tmp_path / "out.jsonl", noise="asymmetric", ratio=0.5)
