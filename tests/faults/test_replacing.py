"""`--overwrite` replaces an earlier output of seensaid, and nothing else."""

import shutil
from pathlib import Path

import pytest
from data.builders import put
from review.made_up import audit_of, contents, finding, write_pairs

import seensaid
from seensaid import InputError
from seensaid.base.files import atomic

ROWS = [finding("0", "A horse."), finding("1", "A cat.", 0.1), finding("2", "A dog.")]


@pytest.fixture
def run(command, tmp_path, monkeypatch, rooms, backbone, tagger):
    """Runs a command line in a folder that holds a table, a folder of side-cars, and an audit of each."""
    monkeypatch.chdir(tmp_path)
    audit_of(write_pairs(tmp_path / "table", ROWS), tmp_path / "table-audit", ROWS)
    write_pairs(tmp_path / "folder", ROWS).unlink()
    for row in ROWS:
        put(tmp_path / f"folder/{row['id']}.txt", row["caption"])
    audit_of(tmp_path / "folder", tmp_path / "folder-audit", ROWS)
    return lambda line: command(*line.format(rooms=rooms, backbone=backbone, tagger=tagger).split())


CLEAN_FOLDER = "clean folder --findings folder-audit --out U"
CLEAN_TABLE = "clean table/pairs.jsonl --findings table-audit --out U/a.jsonl"
CORRUPT = "corrupt table/pairs.jsonl --noise uniform --ratio 1 --out U/a.jsonl"
AUDIT = "audit {rooms} --backbone {backbone} --out U"
TRAIN = "train tagger {rooms} --backbone {backbone} --epochs 1 --out U"
LSTM = "train captioner {rooms} --arch lstm --size tiny --method plain --tagger {tagger} --epochs 1 --out U"
HEAT_MAPS = "tag {tagger} folder --heat-map red --out U"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (CLEAN_FOLDER, "thesis/chapter.tex"),
        (CLEAN_FOLDER, ".git/config"),
        (CLEAN_TABLE, "a.jsonl"),
        (CLEAN_TABLE + " --ids-only", "a.jsonl"),
        (CLEAN_TABLE + " --changes U/budget.csv", "budget.csv"),
        (CORRUPT, "a.jsonl"),
        (CORRUPT, "a.answers.jsonl"),
        ("corrupt folder --noise uniform --ratio 1 --out U", "notes.txt"),
        *((AUDIT, name) for name in ("report.html", "summary.json", "findings.jsonl", "state/db.json")),
        *((TRAIN, name) for name in ("model.json", "weights.safetensors", "checkpoint.safetensors")),
        (TRAIN, "curve.png"),
        (HEAT_MAPS, "0-0.png"),
        *(("demo --scenes 40 --backbone {backbone} --out U", name) for name in ("demo.json", "train.jsonl")),
    ],
)
def test_other_work_is_never_replaced_and_overwrite_is_not_advised(run, tmp_path, line, name):
    put(tmp_path / "U" / name, '{"mine": true}\n')
    before = contents(tmp_path / "U")
    for flag in ("", " --overwrite"):
        code, _, errors = run(line + flag)
        assert code == 2 and "seensaid did not write" in errors and "--overwrite" not in errors
        assert contents(tmp_path / "U") == before


@pytest.mark.parametrize("is_trained_there", [False, True])
def test_a_captioner_replaces_no_tagger_folder_but_its_own_copy(run, tmp_path, tagger, is_trained_there):
    if is_trained_there:
        shutil.copytree(tagger, tmp_path / "U/tagger")
    else:
        put(tmp_path / "U/tagger/main.py", "print()")
    before = contents(tmp_path / "U")
    assert run(LSTM + " --overwrite")[0] == 2
    assert contents(tmp_path / "U") == before


@pytest.mark.parametrize(
    "line",
    [CLEAN_FOLDER + " --changes U/c.csv", CLEAN_TABLE + " --changes c.csv", CORRUPT, AUDIT, LSTM, HEAT_MAPS],
)
def test_an_earlier_output_is_replaced_on_request(run, tmp_path, line):
    assert run(line)[0] == 0
    put(tmp_path / "U/.DS_Store", "left by a file manager")
    code, _, errors = run(line)
    assert code == 2 and "pass --overwrite" in errors
    assert run(line + " --overwrite")[0] == 0


@pytest.mark.parametrize(
    ("line", "name"), [(CLEAN_FOLDER, "0.txt"), (CLEAN_FOLDER, "notes.md"), (CLEAN_TABLE, "a.jsonl")]
)
def test_work_that_was_added_to_an_output_stays(run, tmp_path, line, name):
    run(line)
    file = put(tmp_path / "U" / name, "A brown horse.")
    code, _, errors = run(line + " --overwrite")
    assert code == 2 and name in errors
    assert file.read_text() == "A brown horse."


def test_an_empty_file_may_be_written(run, tmp_path):
    file = put(tmp_path / "U/a.jsonl", "")
    assert run(CLEAN_TABLE + " --overwrite")[0] == 0
    assert len(file.read_text().splitlines()) == 2


def test_the_same_holds_in_a_store(run, tmp_path):
    import fsspec

    store, out = fsspec.filesystem("memory"), f"memory://{tmp_path.name}/clean"
    for _ in range(2):
        seensaid.clean("folder", findings="folder-audit", out=out, overwrite=True)
    store.pipe_file(f"{out}/notes.md", b"mine")
    with pytest.raises(InputError, match=r"notes\.md"):
        seensaid.clean("folder", findings="folder-audit", out=out, overwrite=True)
    assert store.cat_file(f"{out}/notes.md") == b"mine"


def test_an_earlier_folder_survives_a_stop_between_the_two_renames(tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    (out / "earlier.txt").write_text("kept")
    replace = Path.replace

    def stop_at_the_new_folder(source, target):
        if (source / "new.txt").exists():
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", stop_at_the_new_folder)
    with pytest.raises(KeyboardInterrupt), atomic(out) as scratch:
        scratch.mkdir()
        (scratch / "new.txt").touch()
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["earlier.txt", "out"]
