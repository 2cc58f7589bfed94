"""The combiner's arithmetic, the verdict, and the script that fits them."""

import json
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from scipy.special import expit
from tiny import COLOURS, read_lines, write_lines

from seensaid.auditing.claims.calibration import Combiner, shipped_combiner
from seensaid.auditing.claims.extraction import parse_caption
from seensaid.auditing.claims.shift import fit_shift
from seensaid.auditing.claims.table import ClaimTable
from seensaid.auditing.regression import Regression
from seensaid.auditing.verdict import Causes, fit_shares, refuted_pairs, verdict_columns

SCRIPTS = Path(__file__).parents[2] / "scripts"


def test_each_claim_is_judged_by_the_sources_that_it_has_and_other_kinds_are_null():
    combiner = replace(
        shipped_combiner(),
        prior=Regression(-3, {}),
        claims={
            "similarity": Regression(-1, {"whole": (0, 2, -1)}),
            "similarity+vqa": Regression(0, {"answer": (1, 1, -2)}),
        },
        kinds={"similarity": ["object"], "similarity+vqa": ["object", "colour"]},
    )
    table = ClaimTable.of([parse_caption("A red cat.")] * 2)
    answers = np.array([np.nan, np.nan, np.nan, 0, 3, -90])
    evidence = {"similarity": np.zeros(6), "whole": np.full(6, 4.0), "vqa": answers * 0, "answer": answers}
    logits, priors = combiner.wrong_logits(table, evidence)
    np.testing.assert_array_equal(logits, [np.nan, np.nan, -3, np.nan, -4, 8])
    assert set(priors) == {-3}


@pytest.mark.parametrize("shift", [0.0, 0.7, 2.0])
def test_a_datasets_rate_of_errors_is_found_without_labels(shift):
    rng, priors = np.random.default_rng(0), np.full(20_000, -2.5)
    scores = rng.normal(3.0 * (rng.random(len(priors)) < expit(priors + shift)))
    logits = priors + 3 * scores - 4.5  # the log ratio of N(3, 1) to N(0, 1)
    assert fit_shift(logits, priors, np.ones(len(priors)), highest=3) == pytest.approx(shift, abs=0.1)


def test_a_high_prior_alone_flags_no_pair():
    table = ClaimTable.of([parse_caption("dog", is_tag_list=True)] * 4)
    logits, priors = np.array([0.5, 0.5, -1.5, np.nan]), np.array([0.0, -2, -5, -2])
    assert refuted_pairs(table, logits, priors, shift=1).tolist() == [False, True, False, False]


def test_a_poor_fit_is_a_mismatch_only_for_the_one_cause():
    logits = np.log([[90, 5, 5], [5, 90, 5], [5, 5, 90], [5, 5, 90], [1, 1, 1]])
    causes = Causes.of(logits, np.array([1, 1, 1, 0.1, np.nan]), [1 / 3] * 3)
    found = verdict_columns(causes, np.array([False, True, True, False, True]))
    np.testing.assert_allclose(found["match"], [18 / 19, 18 / 19, 1 / 19, 0.9, np.nan])
    flags = [[name for name in ("vague", "wrong_word", "mismatched") if found[name][n]] for n in range(5)]
    assert flags == [["vague"], ["wrong_word"], ["mismatched"], [], ["wrong_word"]]
    assert fit_shares(np.repeat(logits[:1], 900, axis=0), np.ones(900))[0] > 0.98


def test_the_script_rebuilds_a_combiner_that_finds_planted_colours(
    rooms, backbone, verifier, tmp_path, monkeypatch
):
    rows = [row | {"image": str(rooms.parent / row["image"])} for row in read_lines(rooms)]
    images = [{"id": n, "file_name": row["image"]} for n, row in enumerate(rows)]
    captions = [{"id": n, "image_id": n, "caption": row["caption"]} for n, row in enumerate(rows)]
    labels = [{"id": n, "image_id": n, "category_id": n % 2} for n in range(len(rows))]
    classes = [{"id": n, "name": name} for n, name in enumerate(["person", "dog", "car"])]
    (tmp_path / "captions_val.json").write_text(json.dumps({"images": images, "annotations": captions}))
    (tmp_path / "objects_val.json").write_text(
        json.dumps({"images": images, "annotations": labels, "categories": classes})
    )
    labelled = []
    for n, row in enumerate(rows):
        wrong = next(colour for colour in COLOURS if colour not in row["caption"])
        caption = row["caption"].replace(row["caption"].split()[1], wrong, n % 2)
        labelled.append(
            {"file_name": row["image"], "caption": caption, "spans": [[2, 2 + len(wrong)]] * (n % 2)}
        )
    arguments = [
        tmp_path,
        "--labelled",
        write_lines(tmp_path / "labelled.jsonl", labelled),
        "--out",
        tmp_path / "out.json",
    ]
    monkeypatch.setattr(
        sys, "argv", ["", *map(str, arguments), "--backbone", backbone, "--verifier", verifier]
    )
    monkeypatch.syspath_prepend(SCRIPTS)
    runpy.run_path(str(SCRIPTS / "calibrate_claims.py"), run_name="__main__")

    fitted, shipped = (
        msgspec.json.decode((tmp_path / "out.json").read_bytes(), type=Combiner),
        shipped_combiner(),
    )
    assert "colour" in fitted.kinds["similarity"]
    assert fitted.claims["similarity"].features["sentence cosine"][2] < 0
    # The tiny backbone has no mention head.
    assert set(fitted.claims) == {name for name in shipped.claims if "head" not in name}
    assert fitted.claims["similarity+vqa"].features.keys() <= shipped.claims["similarity+vqa"].features.keys()
