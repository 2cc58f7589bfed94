"""What release 0.1.0 stored must open, whole, in every later release. `write_samples.py` made the samples."""

import csv
import json
from pathlib import Path

import pytest
from stored import released
from tiny import read_lines

import seensaid

EXPECTED = json.loads((released.RELEASE / "expected.json").read_text())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return released.unpack(tmp_path_factory.mktemp("samples"))


@pytest.fixture(autouse=True)
def inside_samples(samples, monkeypatch, caplog):
    released.stay_inside(samples, monkeypatch)
    caplog.set_level("INFO", "seensaid")


def contents(folder, pattern="**/*"):
    return {path: path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


@pytest.mark.parametrize("name", EXPECTED["tags"])
def test_a_tagger_gives_the_same_tags(name):
    for found, stored in zip(released.tags_of(f"taggers/{name}"), EXPECTED["tags"][name], strict=True):
        assert found == {word: pytest.approx(pair, abs=0.01) for word, pair in stored.items()}


@pytest.mark.parametrize("name", EXPECTED["captions"])
def test_a_captioner_gives_the_same_captions(name):
    assert released.captions_of(f"captioners/{name}") == EXPECTED["captions"][name]


@pytest.mark.parametrize("function", EXPECTED["unfinished"])
def test_the_same_call_finishes_a_stopped_run(function, caplog):
    run = EXPECTED["unfinished"][function]
    model = getattr(seensaid, function)("data/rooms.jsonl", f"unfinished/{function}", **run["arguments"])
    assert f"Resuming after epoch {len(run['losses']) - 1}" in caplog.text
    *before, last = released.losses_of(model)
    assert before == run["losses"][:-1] and last == pytest.approx(run["losses"][-1], rel=0.1)


@pytest.mark.parametrize("folder", ["audit", "sampled-audit", "table-audit"])
def test_an_audit_gives_every_field_that_it_stored(folder):
    audit, summary = seensaid.Audit.open(folder), json.loads(Path(folder, "summary.json").read_text())
    assert audit.verdict == summary["verdict"]
    assert {name: audit.summary[name] for name in summary.keys() - {"version"}} | {"version": 1} == summary
    stored = read_lines(Path(folder, "findings.jsonl"))
    assert [{name: each[name] for name in stored[0]} for each in audit.findings()] == stored
    assert audit.to_dataframe()["caption"].tolist() == [each["caption"] for each in stored]


def test_clean_obeys_a_stored_audit_and_its_decisions(tmp_path):
    audit = contents("audit")
    outputs = {"out": Path("data/cleaned-again.jsonl"), "changes": tmp_path / "changes.csv"}
    result = seensaid.clean("data/noisy.jsonl", findings="audit", decisions="decisions.json", **outputs)
    assert outputs["out"].read_bytes() == Path("data/cleaned.jsonl").read_bytes()
    assert {change.reason for change in result.changes} == {
        *("decision", "mismatched", "empty_caption", "missing_image")
    }
    found, stored = (
        list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        for path in (outputs["changes"], Path("changes.csv"))
    )
    assert [{name: row[name] for name in stored[0]} for row in found] == stored
    assert contents("audit") == audit


def test_the_same_seed_corrupts_the_same_pairs():
    result = seensaid.corrupt("data/rooms.jsonl", "data/again.jsonl", noise="uniform", ratio=0.25)
    assert Path(result["out"]).read_bytes() == Path("data/corrupted.jsonl").read_bytes()
    stored = read_lines(Path("data/corrupted.answers.jsonl"))
    assert [{name: row[name] for name in stored[0]} for row in read_lines(Path(result["answers"]))] == stored


@pytest.mark.parametrize("experiment", EXPECTED["study"]["experiments"])
def test_reproduce_reuses_its_models_and_gives_the_same_figures(experiment):
    def figures(result):
        rows = [(n, row) for n, table in enumerate(result["tables"]) for row in table["rows"]]
        return {(n, row["label"], name): value for n, row in rows for name, value in row["ours"].items()}

    stored = figures(json.loads(Path(f"study/{experiment}.json").read_text()))
    stored = {cell: value for cell, value in stored.items() if "teacher" not in cell[1]}  # a removed option
    models = contents("study/models", "**/*.safetensors")
    result = seensaid.reproduce(experiment, "data", "study", **EXPECTED["study"]["arguments"])
    found = figures(result[experiment])
    assert stored and {name: found[name] for name in stored} == pytest.approx(stored, abs=0.01)
    assert contents("study/models", "**/*.safetensors").items() >= models.items()
    page = Path("study/index.html").read_text(encoding="utf-8")
    assert all(f'id="{name}"' in page for name in EXPECTED["study"]["experiments"])


def test_cached_features_are_used_and_not_computed_again():
    """The stored features are replaced by zeros, which only a run that reads them can notice."""
    stores = contents("cache", "tiny-clip-*/*/values")
    try:
        for path, values in stores.items():
            path.write_bytes(bytes(len(values)))
        first, *others = released.tags_of("taggers/plain")
    finally:
        for path, values in stores.items():
            path.write_bytes(values)
    assert all(tags == {word: pytest.approx(pair) for word, pair in first.items()} for tags in others)
    assert EXPECTED["tags"]["plain"][0] != EXPECTED["tags"]["plain"][1]
