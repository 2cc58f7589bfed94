"""Training follows the audit: its own, or a stored one with a reviewer's decisions."""

import json

import numpy as np
import pytest
from review.made_up import audit_of, finding
from tiny import read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError
from seensaid.auditing import batching
from seensaid.auditing.training_scores import PairScores, audit_for_training
from seensaid.captioner.task import CaptionerTask
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.tagger.task import TaggerTask
from seensaid.training.encoded import EncodedPairs


class Reached(Exception):
    pass


def arguments_of(task, monkeypatch, train):
    """What `train` hands to the constructor of `task`."""

    def stop(self, *given):
        raise Reached(*given)

    monkeypatch.setattr(task, "__init__", stop)
    with pytest.raises(Reached) as reached:
        train()
    return reached.value.args


@pytest.fixture
def reviewed(tmp_path):
    """Pair 0 is mismatched and 1 has a wrong word. The reviewer drops 2, keeps 3 and rewrites 4."""
    data = write_rooms(tmp_path, 16)
    rows = [
        finding(str(n), row["caption"], 1.0, image=row["image"]) for n, row in enumerate(read_lines(data))
    ]
    for n in (0, 3, 4):
        rows[n] = finding(str(n), rows[n]["caption"], 0.05, image=rows[n]["image"])
    rows[1] = finding("1", rows[1]["caption"], 0.8, image=rows[1]["image"], wrong={"green": "blue"})
    audit = audit_of(data, tmp_path / "audit", rows)
    decisions = [
        {"id": "2", "action": "drop"},
        {"id": "3", "action": "keep"},
        {"id": "4", "action": "keep", "caption": "A wall."},
    ]
    (path := tmp_path / "decisions.json").write_text(
        json.dumps({"version": 1, "dataset": audit.summary["dataset"], "decisions": decisions})
    )
    return {"data": data, "out": tmp_path / "model", "findings": audit.folder, "decisions": path}


@pytest.mark.parametrize("sample_images", [200, 120])
def test_training_gets_the_scores_that_the_audit_gives(backbone, tmp_path, monkeypatch, sample_images):
    monkeypatch.setattr(batching, "SAMPLE_IMAGES", sample_images)
    rows = read_lines(data := write_rooms(tmp_path, 160))
    for n in range(0, 160, 5):
        rows[n]["caption"] = rows[(n + 6) % 160]["caption"]
    audited = PairScores.from_findings(seensaid.audit(write_lines(data, rows), backbone=backbone).findings())
    scores = audit_for_training(
        EncodedPairs.encode(Encoder(backbone), read_dataset(data), grid=True), 0, words=True
    )[1]
    assert 20 < (scores.match < 0.5).sum() < 40
    assert scores.match == pytest.approx(audited.match, abs=1e-3)
    assert [each.keys() for each in scores.words] == [each.keys() for each in audited.words]


def test_a_robust_tagger_weighs_by_the_findings_and_obeys_the_decisions(reviewed, backbone, monkeypatch):
    _, images, *_ = arguments_of(
        TaggerTask, monkeypatch, lambda: seensaid.train_tagger(**reviewed, backbone=backbone)
    )
    # Pair 0 has five different words and the others six. One of pair 1's is wrong, and pair 4 has two.
    assert images.counts.sum(1)[:4].tolist() == pytest.approx([0.05 * 5, 0.8 * 5, 6, 2])
    assert images.counts.shape[0] == 15


def test_a_plain_method_trains_on_what_clean_would_keep(reviewed, backbone, monkeypatch):
    options = {"backbone": backbone, "size": "tiny", "method": "plain"}
    _, _, pairs, _ = arguments_of(
        CaptionerTask, monkeypatch, lambda: seensaid.train_captioner(**reviewed, **options)
    )
    assert len(pairs._images) == 14 == seensaid.clean(**reviewed | {"out": None}, dry_run=True).kept


def test_a_robust_captioner_takes_the_stored_weights(reviewed, backbone, monkeypatch):
    seen = []
    monkeypatch.setattr(
        "seensaid.captioner.robust_pairs.TrainingPairs", lambda *given: seen.append(given) or 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        seensaid.train_captioner(**reviewed, backbone=backbone, size="tiny")
    images, labels, weights = seen[0]
    # Pair 0 is moved to another image, so pair 1 comes first: "a green wall", then the end token.
    assert images[:14].tolist() == list(range(1, 15)) and images[14] != 0
    assert weights[:8] == pytest.approx(0.8 * np.array([0.9, 0.1, 0.9, 0.9, 0.9, 0.9, 0.9, 1]))
    assert weights[8:19].tolist() == [1] * 11 and len(labels[2]) < len(labels[1])


def test_findings_of_other_data_and_decisions_alone_are_refused(reviewed, rooms, backbone):
    with pytest.raises(InputError, match="another dataset"):
        seensaid.train_tagger(**reviewed | {"data": rooms}, backbone=backbone)
    with pytest.raises(InputError, match="--findings"):
        seensaid.train_tagger(**reviewed | {"findings": None}, backbone=backbone)


@pytest.mark.parametrize("flag", [("--arch", "puret"), ("--size", "small"), ("--grid", 6)])
def test_a_default_that_is_spelled_out_must_agree_with_the_first_stage(
    flag, aoanet, rooms, command, tmp_path
):
    code, _, errors = command(
        "train", "captioner", rooms, "--self-critical", aoanet, "--out", tmp_path, *flag
    )
    assert code == 2 and f"The first stage has {flag[0]}" in errors


@pytest.fixture(scope="module")
def aoanet(rooms, backbone, tmp_path_factory):
    settings = {"arch": "aoanet", "size": "tiny", "grid": 2, "method": "plain", "epochs": 1, "batch_size": 2}
    return seensaid.train_captioner(rooms, tmp_path_factory.mktemp("aoanet"), backbone=backbone, **settings)
