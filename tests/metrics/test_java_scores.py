import sys

import pytest

from seensaid.api.scoring import score
from seensaid.cli.scoring import print_scores

CANDIDATES = ["Two kids ride bikes down a hill", "a red bus", "", "un café noir"]
REFERENCES = [
    ["two children are riding bicycles downhill"],
    ["a blue car", "A red bus."],
    ["a dog"],
    ["un thé noir", "café"],
]

SPICE_STAND_IN = """
import json, sys
jar, source, flag, target, _ = sys.argv[sys.argv.index("-jar") + 1 :]
assert jar.endswith("spice-1.0.jar") and flag == "-out"
rows = json.load(open(source))[::-1]
scores = [{"image_id": row["image_id"], "scores": {"All": {"f": row["test"] in row["refs"]}}} for row in rows]
json.dump(scores, open(target, "w"))
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Stand in for pycocoevalcap's files, empty the PATH, and return a function that puts a `java` on it."""
    models = tmp_path / "pycocoevalcap/spice/lib/stanford-corenlp-3.6.0-models.jar"
    models.parent.mkdir(parents=True)
    models.touch()
    (tmp_path / "pycocoevalcap/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pycocoevalcap", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))

    def install_java(program):
        (tmp_path / "java").write_text(f"#!{sys.executable}\n{program}")
        (tmp_path / "java").chmod(0o755)

    return install_java


def test_meteor_is_meteor_1_5(java, coco_files):
    result = score(*coco_files(CANDIDATES, REFERENCES), meteor=True, per_image=True)
    # Stored from pycocoevalcap 1.2, whose program takes several seconds to start.
    assert [row["meteor"] for row in result["per_image"]] == pytest.approx([0.11239286, 1.0, 0.0, 0.30769231])
    assert result["meteor"] == pytest.approx(0.24159853)


def test_spice_is_the_mean_of_its_programs_f_scores(stand_in, coco_files):
    stand_in(SPICE_STAND_IN)
    result = score(*coco_files(CANDIDATES, REFERENCES), spice=True, per_image=True)
    assert [row["spice"] for row in result["per_image"]] == [0, 1, 0, 0]
    assert result["spice"] == 0.25


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (None, "java could not be started"),
        ("raise SystemExit('No engine\\n\\tat Main.java')", "exited with 1 (No engine)"),
        ("print('0.0')", "did not answer for every image"),
        ("import time; time.sleep(60)", "did not finish"),
    ],
)
def test_a_failing_java_costs_only_its_own_scores(stand_in, coco_files, monkeypatch, capsys, program, cause):
    if program:
        stand_in(program)
    if cause == "did not finish":
        monkeypatch.setattr("seensaid.metrics.java._SECONDS_TO_START", 0)
        monkeypatch.setattr("seensaid.metrics.java._SECONDS_PER_IMAGE", 0)
    files = coco_files(CANDIDATES, REFERENCES)

    result = score(*files, meteor=True, spice=True, intervals=True, per_image=True)
    print_scores(result)

    assert result["cider"] == score(*files)["cider"] > 0
    assert result["meteor"] is result["spice"] is None
    for line in capsys.readouterr().out.splitlines()[-3:-1]:
        assert "not computed" in line and cause in line and "Put Java 8" in line


def test_missing_spice_models_are_named_with_the_command_that_installs_them(stand_in, coco_files, tmp_path):
    next(tmp_path.rglob("*-models.jar")).unlink()
    result = score(*coco_files(CANDIDATES, REFERENCES), spice=True)
    assert "python -m pycocoevalcap.spice.get_stanford_models" in result["not_computed"]["spice"]


def test_a_missing_extra_is_named(coco_files, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    result = score(*coco_files(CANDIDATES, REFERENCES), meteor=True)
    assert "seensaid[java-scores]" in result["not_computed"]["meteor"]
