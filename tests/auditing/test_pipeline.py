"""Fitting once and scoring any pairs: --like, load_auditor, batches and users' checks."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from tiny import read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError
from seensaid.auditing import batching, registry
from seensaid.auditing.engines import local
from seensaid.auditing.parts import Parts
from seensaid.auditing.state import decode_state, encode_state
from seensaid.data import read_dataset

COLOURS = ("red", "green", "blue", "yellow")


def noisy_rooms(folder, count, seed):
    """Every third caption names two colours that its room lacks."""
    data = write_rooms(folder, count, seed)
    rows = read_lines(data)
    for row in rows[::3]:
        wall, *others = (each for each in COLOURS if each not in row["caption"])
        row["caption"] = f"A {wall} wall over a {others[-1]} floor."
    return write_lines(data, rows)


def scores_of(findings):
    return [
        value
        for each in findings
        for value in (
            each["match"],
            each["similarity"],
            *(word["reliability"] for word in each["words"] or ()),
            *(item["seen"] for item in each["unsaid"] or ()),
            *each["issues"],
        )
    ]


def assert_same(found, expected):
    assert scores_of(found) == pytest.approx(scores_of(expected), abs=0.01)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return noisy_rooms(tmp_path_factory.mktemp("old"), 240, seed=3)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return noisy_rooms(tmp_path_factory.mktemp("new"), 48, seed=4)


@pytest.fixture(scope="module", params=["backbone", "vision_backbone"])
def fitted(request, old, tmp_path_factory):
    return seensaid.audit(
        old, tmp_path_factory.mktemp("fitted"), backbone=request.getfixturevalue(request.param)
    )


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batching, "SAMPLE_IMAGES", 160)
    monkeypatch.setattr(batching, "BATCH_IMAGES", 50)


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def test_the_saved_state_gives_the_audits_own_findings_in_any_batches(fitted, old, small_batches):
    again = seensaid.audit(old, like=fitted)
    assert_same(again.findings(), fitted.findings())
    assert again.summary["noisy_share"] == pytest.approx(fitted.summary["noisy_share"], abs=1e-3)


def test_new_pairs_are_judged_and_depend_on_no_other_image(fitted, new):
    together = list(seensaid.audit(new, like=fitted).findings())
    assert sum(("mismatched" in each["issues"]) == (n % 3 == 0) for n, each in enumerate(together)) >= 46
    auditor, rows = seensaid.load_auditor(fitted.folder), read_lines(new)
    alone = [auditor.score([new.parent / row["image"]], [row["caption"]])[0] for row in rows[:6]]
    assert_same(alone, together[:6])


def test_an_auditor_takes_any_kind_of_image_and_writes_nothing(fitted, new, tmp_path):
    path, caption = new.parent / "images/1.png", read_lines(new)[1]["caption"]
    images = [path, str(path), path.read_bytes(), Image.open(path), np.array(Image.open(path))]
    auditor = seensaid.load_auditor(fitted, cache=tmp_path)
    found = auditor.score([*images, tmp_path / "gone.png", b"junk", path], [caption] * 7 + [""])
    assert [each["match"] for each in found[:5]] == pytest.approx([found[0]["match"]] * 5, abs=1e-3)
    assert [each["issues"] for each in found[5:]] == [
        ["missing_image"],
        ["unreadable_image"],
        ["empty_caption"],
    ]
    assert auditor.score([b"junk"], [caption])[0]["issues"] == ["unreadable_image"]
    assert auditor.score([], []) == [] and not list(tmp_path.rglob("values"))
    for bad, message in (([path, path], "2 images"), ([np.zeros((3, 8, 8))], "uint8"), (path, "lists")):
        with pytest.raises(InputError, match=message):
            auditor.score(bad, [caption])


def test_like_refuses_other_options_and_a_state_that_is_missing_damaged_or_newer(fitted, new, tmp_path):
    with pytest.raises(InputError, match="--pairs-only differs"):
        seensaid.audit(new, like=fitted, pairs_only=True)
    state = shutil.copytree(fitted.folder, tmp_path / "copy") / "state"
    (state / "mismatch.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        seensaid.load_auditor(state.parent)
    (state / "auditor.json").write_text('{"version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        seensaid.load_auditor(state.parent)
    shutil.rmtree(state)
    with pytest.raises(InputError, match="no fitted state"):
        seensaid.load_auditor(state.parent)


def test_a_large_set_caches_only_its_sample_and_resumes(old, backbone, tmp_path, small_batches, monkeypatch):
    monkeypatch.setattr(local, "_CACHED_PAIRS", 100)
    written, write = [], Parts.write

    def stop_once(self, number, *rest):
        written.append(int(number))
        if written == [0, 1, 2]:
            raise KeyboardInterrupt
        write(self, number, *rest)

    monkeypatch.setattr(Parts, "write", stop_once)
    options = {"out": tmp_path / "out", "backbone": backbone, "cache": tmp_path / "cache"}
    with pytest.raises(KeyboardInterrupt):
        seensaid.audit(old, **options)
    found = list(seensaid.audit(old, **options).findings())
    assert written == [0, 1, 2, 2, 3, 4]
    assert sum(("mismatched" in each["issues"]) == (n % 3 == 0) for n, each in enumerate(found)) >= 230
    assert [path.stat().st_size for path in tmp_path.glob("cache/*/pooled/keys")] == [160 * 16]
    assert not list(tmp_path.glob("cache/*/audits/*"))


def test_findings_keep_the_order_of_a_set_whose_images_are_interleaved(
    fitted, new, small_batches, monkeypatch
):
    monkeypatch.setattr(batching, "BATCH_IMAGES", 7)
    rows = [row | {"image": str(new.parent / row["image"])} for row in read_lines(new)[:20]]
    rows += [row | {"caption": "a wall"} for row in rows[::-1]]
    found = seensaid.audit(rows, like=fitted).findings()
    assert [{"image": each["image"], "caption": each["caption"]} for each in found] == rows


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=40))
def test_batches_hold_each_pair_once_and_split_an_image_only_if_it_is_too_large(images):
    dataset = read_dataset([{"image": f"/{image}.png", "caption": "x"} for image in images])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "BATCH_IMAGES", 3)
        patch.setattr(batching, "BATCH_PAIRS", 6)
        batches = batching.batch_positions(dataset)
    assert sorted(np.concatenate(batches)) == list(range(len(images)))
    held = [{images[pair] for pair in batch} for batch in batches]
    assert max(map(len, batches)) <= 6 and max(map(len, held)) <= 3
    assert all(sum(image in each for each in held) == -(-images.count(image) // 6) for image in images)


def test_an_audit_without_a_folder_goes_with_its_object(new, backbone):
    audit = seensaid.audit(new, backbone=backbone, pairs_only=True)
    folder = audit.folder
    assert len(list(audit.findings())) == 48
    del audit
    assert not folder.exists()


def test_the_check_in_the_manual(own_registry, backbone, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len(example.splitlines()) <= 20
    rows = read_lines(write_rooms(tmp_path, 32))
    rows[5]["caption"] *= 4
    monkeypatch.chdir(write_lines(tmp_path / "pairs.jsonl", rows).parent)
    audit = seensaid.audit
    monkeypatch.setattr(
        seensaid, "audit", lambda *given: audit(*given, backbone=backbone, pairs_only=True), False
    )
    exec(example, {"__name__": "example"})
    stored = seensaid.Audit.open("audit")
    assert [n for n, each in enumerate(stored.findings()) if "rambling" in each["issues"]] == [5]
    assert "1 with a rambling caption" in stored.verdict
    scored = seensaid.load_auditor("audit").score([rows[0]["image"]] * 2, ["a wall", "a wall " * 20])
    assert ["rambling" in each["issues"] for each in scored] == [False, True]
    # Another program lacks the check. It can still read the audit, but cannot score like it.
    monkeypatch.setattr(registry, "_registered", {})
    assert stored.issue_types["rambling"].action == "drop"
    with pytest.raises(InputError, match="register_check"):
        seensaid.load_auditor("audit")


class Longest(seensaid.Check):
    name, gathers = "longest", ("letters",)

    def score(self, state, batch):
        return {"letters": np.array([len(caption) for caption in batch.captions])}

    def reduce(self, state, columns, ids):
        return {"longest": columns["letters"] == columns["letters"].max()}


def test_reduce_sees_the_columns_of_all_batches(own_registry, small_batches, old, backbone, monkeypatch):
    monkeypatch.setattr("seensaid.base.partitions.PARTITION_PAIRS", 100)
    seensaid.register_check(Longest(), seensaid.Issue("longest", "longest", is_warning=True))
    rows = [row | {"image": str(old.parent / row["image"])} for row in read_lines(old)]
    rows[3]["caption"], rows[200]["caption"] = "", rows[200]["caption"] * 2
    audit = seensaid.audit(rows, backbone=backbone, pairs_only=True)
    assert [n for n, each in enumerate(audit.findings()) if "longest" in each["warnings"]] == [200]
    assert audit.summary["warnings"]["longest"] == 1


def test_a_faulty_check_is_named(own_registry, new, backbone):
    with pytest.raises(InputError, match="in use"):
        seensaid.register_check(Longest(), seensaid.Issue("match", "matching"))
    with pytest.raises(InputError, match="instance"):
        seensaid.register_check(Longest)
    short = Longest()
    short.score = lambda state, batch: {"letters": [1]}
    seensaid.register_check(short)
    with pytest.raises(InputError, match="'longest' gave 1 values of 'letters' for 48"):
        seensaid.audit(new, backbone=backbone, pairs_only=True)


class Span(NamedTuple):
    start: int
    weights: np.ndarray | None


@dataclass
class Rich:
    spans: list[Span]
    keys: np.ndarray
    counts: csr_array
    by_word: dict[str, float]


class Typed(seensaid.Check):
    name = "typed"

    def fit(self, sample) -> Rich: ...


def test_a_state_comes_back_with_its_types_and_nothing_else_is_saved():
    keys, weights = np.array([b"a\0", b"bc"], "S16"), np.arange(6, dtype=np.float16).reshape(2, 3).T
    files = encode_state(
        Typed(), Rich([Span(1, weights), Span(2, None)], keys, csr_array(np.eye(2)), {"é": np.float32(0.5)})
    )
    state = decode_state(Typed(), files)
    assert json.loads(files["typed.json"])["version"] == 1 and state.by_word == {"é": 0.5}
    assert state.spans[1] == Span(2, None) and state.spans[0].weights.dtype == np.float16
    assert (state.spans[0].weights == weights).all() and (state.keys == keys).all()
    assert state.counts.toarray().tolist() == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="cannot be saved"):
        encode_state(Typed(), {"model": object()})
    with pytest.raises(InputError, match="text keys"):
        encode_state(Typed(), {"by_length": [{3: 1}]})


def test_the_other_set_is_read_with_its_own_images_where_both_use_the_same_names(backbone, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("ours", "theirs"):
        rows = read_lines(write_rooms(tmp_path / name, 8))
        for row in rows:
            blocks = rng.integers(256, size=(6, 6, 3), dtype=np.uint8)
            Image.fromarray(blocks).resize((64, 64)).save(tmp_path / name / row["image"])
    shutil.copy(tmp_path / "ours/images/2.png", tmp_path / "theirs/images/5.png")
    options = {"images": tmp_path / "ours", "against": tmp_path / "theirs/rooms.jsonl", "pairs_only": True}
    audit = seensaid.audit(tmp_path / "ours/rooms.jsonl", backbone=backbone, **options)
    assert [n for n, each in enumerate(audit.findings()) if "leak" in each["warnings"]] == [2]
    assert "leak" not in audit.summary["not_checked"]


def test_what_was_not_checked_is_said_and_other_files_stay(new, backbone, tmp_path, caplog):
    (theirs := tmp_path / "findings" / "part-000000.parquet").parent.mkdir()
    theirs.write_text("not ours")
    (tmp_path / ".partial-unfinished").touch()
    audit = seensaid.audit(new, tmp_path, backbone=backbone, pairs_only=True, overwrite=True)
    assert {"wrong_word", "leak"} <= set(audit.summary["not_checked"]) and theirs.exists()
    assert not {"mismatched", "duplicate", "blurry"} & set(audit.summary["not_checked"])
    seensaid.clean(new, findings=audit, drop="leak", fix_words=True, dry_run=True)
    assert "did not check for leak" in caplog.text and "checked no words" in caplog.text
    with pytest.raises(InputError, match="--overwrite"):
        seensaid.audit(new, tmp_path, backbone=backbone)
