import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from seensaid import InputError
from seensaid.api.scoring import score
from seensaid.cli import scoring as command
from seensaid.metrics import caption_scores

CANDIDATES = ["a red bus on a street", "two dogs play in snow", "a man rides a horse"]
REFERENCES = [
    ["A red bus on a street.", "A bus in town."],
    ["Two dogs play in snow."],
    ["A man rides a horse."],
]


def run(*arguments):
    app = typer.Typer()
    app.command()(command.score)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_real_captions_get_pycocoevalcaps_scores(shared_scores):
    expected = json.loads((shared_scores / "expected.json").read_bytes())
    del expected["meteor"]
    result = score(shared_scores / "candidates.json", shared_scores / "references.json")
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_coco_references_need_only_images_and_annotations(coco_files):
    bare = score(*coco_files(CANDIDATES, REFERENCES))
    assert bare == score(
        *coco_files(CANDIDATES, REFERENCES, info={}, type="captions", licenses=[], categories=[])
    )
    assert bare.items() >= caption_scores(CANDIDATES, REFERENCES).items()


def test_caption_output_is_scored_against_json_lines(tmp_path):
    captions = [{"id": str(2 - i), "image": f"{i}.jpg", "caption": text} for i, text in enumerate(CANDIDATES)]
    pairs = [{"image": f"images/{i}.jpg", "caption": text} for i in range(3) for text in REFERENCES[i]]
    for name, rows in (("captions.jsonl", captions), ("pairs.jsonl", pairs)):
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    result = score(tmp_path / "captions.jsonl", tmp_path / "pairs.jsonl")
    assert result.items() >= caption_scores(CANDIDATES, REFERENCES).items()


def test_a_single_image_has_no_cider(coco_files):
    result = score(*coco_files(["a red bus"], [["a red bus"]]), intervals=True, per_image=True)
    assert (result["cider"], result["rouge_l"]) == (None, 1)
    assert "rarity among the scored images" in result["not_computed"]["cider"]


def test_each_images_cider_is_weighed_by_the_whole_set(coco_files):
    texts = [f"bus{i} on street{i} at stop{i}" for i in range(20)]
    result = score(*coco_files(texts, [[text] for text in texts]), per_image=True)
    assert [result["cider"], *(row["cider"] for row in result["per_image"])] == pytest.approx([10] * 21)


def test_empty_candidates_score_zero_and_count(coco_files):
    result = score(*coco_files([CANDIDATES[0], "", "!"], REFERENCES), per_image=True)
    assert result["rouge_l"] == pytest.approx(1 / 3)
    for row in result["per_image"][1:]:
        assert [row[name] for name in ("bleu1", "bleu4", "rouge_l", "cider")] == [0, 0, 0, 0]


def test_an_image_with_no_usable_reference_is_named_and_left_out(coco_files, caplog):
    result = score(*coco_files(CANDIDATES, [*REFERENCES[:2], ["   "]]))
    assert result.items() >= caption_scores(CANDIDATES[:2], REFERENCES[:2]).items()
    assert result["without_reference"] == ["103"]
    assert "103.jpg" in caplog.text


def test_images_with_no_candidate_are_counted_and_left_out(coco_files, caplog):
    result = score(*coco_files(CANDIDATES[:2], REFERENCES))
    assert result.items() >= caption_scores(CANDIDATES[:2], REFERENCES[:2]).items()
    assert (result["images"], result["without_candidate"]) == (2, 1)
    assert "1 of 3 images" in caplog.text


def test_the_command_prints_percentages_and_a_signature(coco_files):
    baseline, _ = coco_files(["", "", ""], REFERENCES, name="baseline.json")
    lines = run(*coco_files(CANDIDATES, REFERENCES), "--intervals", "--baseline", baseline).splitlines()
    assert lines[4].startswith("ROUGE-L  100.00  [100.00, 100.00]  baseline   0.00  difference +100.00")
    assert lines[-1].startswith("images:3|refs:1-2|tok:ptb|case:lower|resamples:1000|seed:0|seensaid:")


def test_the_command_prints_the_functions_result(coco_files):
    files = coco_files(CANDIDATES, REFERENCES)
    printed = run(*files, "--json", "--per-image", "--intervals", "--seed", 3, "--baseline", files[0])
    assert json.loads(printed) == score(*files, per_image=True, intervals=True, seed=3, baseline=files[0])


def test_a_baseline_must_cover_the_same_images(coco_files):
    baseline, _ = coco_files(CANDIDATES[:2], REFERENCES, name="baseline.json")
    with pytest.raises(InputError, match="'103' has no caption in the baseline"):
        score(*coco_files(CANDIDATES, REFERENCES), baseline=baseline)


def test_resamples_must_be_positive(coco_files):
    with pytest.raises(InputError, match="at least one resample"):
        score(*coco_files(CANDIDATES, REFERENCES), resamples=0)


def test_scoring_does_not_import_torch(coco_files):
    program = "import sys; from seensaid.api.scoring import score; score(*sys.argv[1:]); print(*sys.modules)"
    files = coco_files(CANDIDATES, REFERENCES)
    modules = subprocess.check_output([sys.executable, "-c", program, *files], text=True).split()
    assert "numpy" in modules and "torch" not in modules
