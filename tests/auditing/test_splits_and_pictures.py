"""Leaks between a dataset's own splits, and sets of pictures with no captions."""

import shutil

import pytest
from auditing.test_warnings import picture, shirt, write
from PIL import ImageEnhance, ImageFilter
from tiny import read_lines, write_lines

import seensaid
from seensaid import InputError
from seensaid.auditing import batching
from seensaid.base import partitions
from seensaid.cleaning.training_data import TrainingData
from seensaid.data import ReadOptions


@pytest.fixture(params=["whole", "in batches", "in partitions"])
def audit(request, backbone, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(batching, "SAMPLE_IMAGES", 4)
        monkeypatch.setattr(batching, "BATCH_IMAGES", 3)
    if request.param == "in partitions":
        monkeypatch.setattr(partitions, "PARTITION_PAIRS", 4)
    return lambda data: seensaid.audit(data, backbone=backbone, pairs_only=True)


def flagged(audit, key="id"):
    raised = {
        each[key]: {*each["issues"], *each["warnings"]} - {"mismatched", "vague"} for each in audit.findings()
    }
    return {name: names for name, names in raised.items() if names}


def dropped(data, audit, **options):
    return {
        each.id for each in seensaid.clean(data, findings=audit, dry_run=True, min_match=0, **options).changes
    }


def test_the_training_copy_goes_and_never_the_held_out_one(tmp_path, audit):
    train = {
        "larger": picture(1).resize((400, 300)),
        "of_val": picture(2),
        "own": picture(3),
        "shirt": shirt("navy"),
    }
    held = {"test": picture(1), "val": picture(2), "both": picture(4), "shirt2": shirt("navy").reduce(2)}
    rows = write(tmp_path, train | held)
    rows += [{**rows[6], "id": name} for name in ("same_file", "val_of_test")]
    splits = [*["train"] * 4, "test", "val", "test", "test", "train", "val"]
    data = write_lines(
        tmp_path / "pairs.jsonl", [row | {"split": s} for row, s in zip(rows, splits, strict=True)]
    )
    found, sure = audit(data), {"larger", "of_val", "same_file"}
    assert flagged(found) == {
        **{name: {"split_leak", "leak", "duplicate"} for name in sure},
        **{name: {"leak", "duplicate"} for name in ("shirt", "val_of_test")},
    }
    assert dropped(data, found) == sure
    assert dropped(data, found, drop="duplicate") == dropped(data, found, drop="leak") == set(flagged(found))
    training, _ = TrainingData(data=data, reading=ReadOptions(), findings=found).read(0, weighs_pairs=True)
    assert training.train.pair_ids.to_pylist() == ["own", "shirt"]


def test_a_training_copy_that_was_brightened_to_white_in_parts_goes(tmp_path, audit):
    light = picture(0).convert("L").convert("RGB").point(lambda level: min(255, int(0.8 * level + 60)))
    images = {f"p{n}": picture(n) for n in range(1, 8)} | {"p0": light}
    rows = write(tmp_path, images | {"bright": ImageEnhance.Brightness(light).enhance(1.3)})
    rows = [row | {"split": "test" if row["id"] == "p0" else "train"} for row in rows]
    data = write_lines(tmp_path / "pairs.jsonl", rows)
    assert dropped(data, audit(data)) == {"bright"}


def test_a_test_split_without_captions_stays_and_its_leaks_are_found(tmp_path, audit):
    rows = write(tmp_path, {f"p{n}": picture(n % 5) for n in range(7)})
    rows = [
        row | ({"split": "train"} if n < 5 else {"split": "test", "caption": ""})
        for n, row in enumerate(rows)
    ]
    rows[4]["caption"] = ""
    data = write_lines(tmp_path / "pairs.jsonl", rows)
    assert dropped(data, audit(data)) == {"p0", "p1", "p4"}


def test_a_folder_of_pictures_alone_is_audited_and_cleaned(tmp_path, audit):
    images = {f"p{n}": picture(n) for n in range(5)} | {
        "soft": picture(7).filter(ImageFilter.GaussianBlur(4))
    }
    write(
        photos := tmp_path / "photos",
        images | {"small": picture(0).reduce(2), "wide": picture(8, (600, 150))},
    )
    (photos / "bad.png").write_text("damaged")
    (photos / "p1.xmp").write_text("<x:xmpmeta/>")
    (photos / "README.txt").write_text("Our holiday.")
    found = audit(photos)
    assert flagged(found, "image") == {
        "bad.png": {"unreadable_image"},
        "small.png": {"duplicate"},
        "soft.png": {"blurry"},
    }
    assert {each["match"] for each in found.findings()} == {None}
    assert "only the pictures" in found.verdict and "Audited: 9 pictures." in found.account[0]
    assert seensaid.clean(photos, findings=found, dry_run=True).kept == 8
    seensaid.clean(photos, findings=found, out=tmp_path / "out", drop="duplicate,blurry", max_aspect=3)
    assert {each.name for each in (tmp_path / "out").glob("p*")} == {
        *(f"p{n}.png" for n in range(5)),
        "p1.xmp",
    }
    assert len(list((tmp_path / "out").glob("*.png"))) == 5


def test_pictures_leak_between_the_folders_of_splits(tmp_path, audit):
    write(tmp_path / "train", {f"p{n}": picture(n) for n in range(4)})
    write(tmp_path / "test", {"new": picture(9)})
    shutil.copy(tmp_path / "train/p2.png", tmp_path / "test/again.png")
    assert flagged(audit(tmp_path), "image") == {"train/p2.png": {"split_leak", "leak", "duplicate"}}


@pytest.mark.parametrize(
    ("name", "text"), [("a.blip2", "A dog."), ("notes.csv", "a.png,A dog.\nb.png,A cat.")]
)
def test_captions_that_were_not_read_do_not_pass_for_none(tmp_path, backbone, name, text):
    write(tmp_path, {"a": picture(1), "b": picture(2)})
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name} may hold some.*pattern such as") as refusal:
        seensaid.audit(tmp_path, backbone=backbone)
    assert seensaid.audit(str(refusal.value).split("'")[-2], backbone=backbone).summary["pairs"] == 2


def test_the_terminal_ends_with_an_account_that_adds_up(tmp_path, backbone, command):
    rows = write(tmp_path, {f"p{n}": picture(n % 5) for n in range(6)})
    rows += [{"id": "gone", "image": "gone.png", "caption": "A wall."}]
    rows += [{"id": "web", "image": "https://example.org/a.png", "caption": "A wall."}]
    data, out = write_lines(tmp_path / "pairs.jsonl", rows), tmp_path / "audit"
    code, printed, _ = command("audit", data, "--out", out, "--backbone", backbone, "--pairs-only")
    stored, findings = seensaid.Audit.open(out), read_lines(out / "findings.jsonl")
    account = stored.summary["account"]
    assert code == 0 and printed.endswith("\n".join(stored.account) + "\n")
    assert account["flagged"] + account["only_warned"] + account["unflagged"] == account["read"] == 8
    assert 8 - sum(account["dropped"].values()) == seensaid.clean(data, findings=out, dry_run=True).kept
    unjudged = sum(each["match"] is None for each in findings)
    assert f"the image of 1 pair; {unjudged} pairs for a mismatch; 8 captions for false claims" in printed
    assert "1 duplicate" in printed
