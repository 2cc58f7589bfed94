import json

import numpy as np
import pytest
from tiny import read_lines, write_rooms

import seensaid
from seensaid import InputError, metrics
from seensaid.experiments import gains, nic_figures, nic_words
from seensaid.experiments.corpus import Corpus

pytestmark = pytest.mark.usefixtures("blank_curves", "short_epochs")


@pytest.fixture(scope="module")
def karpathy(tmp_path_factory):
    root = tmp_path_factory.mktemp("karpathy")
    rows = read_lines(write_rooms(root, 48))
    splits = ["train"] * 16 + ["restval"] * 16 + ["val"] * 4 + ["test"] * 12
    images = [
        {
            "filepath": "images",
            "filename": f"{n}.png",
            "cocoid": n,
            "split": split,
            "sentences": [{"raw": row["caption"]}],
        }
        for n, (row, split) in enumerate(zip(rows, splits, strict=True))
    ]
    (root / "dataset_coco.json").write_text(json.dumps({"images": images}))
    (root / "annotations").mkdir()
    for name, numbers in (("train", range(16)), ("val", range(16, 48))):
        instances = {
            "images": [{"id": n, "file_name": f"{n}.png"} for n in numbers],
            "annotations": [{"image_id": n, "category_id": n % 2} for n in numbers],
            "categories": [{"id": n, "name": f"thing {n}"} for n in range(2)],
        }
        (root / "annotations" / f"instances_{name}2014.json").write_text(json.dumps(instances))
    return root / "dataset_coco.json"


@pytest.fixture
def run(karpathy, backbone, detector, tmp_path, monkeypatch):
    def stand_in(corpus):
        return metrics.Statistics.mean_of(np.array([len(each) / 100 for each in corpus.candidates]))

    def absent(corpus):
        raise metrics.NotComputedError("Its models are missing.")

    monkeypatch.setattr(metrics, "JAVA_SCORES", {"meteor": stand_in, "spice": absent})
    settings = {
        "backbone": backbone,
        "detector": detector,
        "epochs": 2,
        "size": "tiny",
        "grid": 2,
        "device": "cpu",
    }
    return lambda name, **more: seensaid.reproduce(name, karpathy, tmp_path, **settings | more)


def rows(result, table=0):
    return {row["label"]: row for row in result["tables"][table]["rows"]}


def test_every_table_and_figure_runs_on_the_karpathy_split(run, tmp_path, caplog):
    caplog.set_level("INFO", "seensaid")
    results = run("nic")
    assert list(results) == ["nic-table1", "nic-table2", "nic-table3", "nic-figure4", "nic-figure5"]
    assert caplog.text.index("60 captioners to train") < caplog.text.index("Training the captioner")
    assert caplog.text.count("Training the captioner") == 60
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "32 training and 12 test images" in page and "SPICE: not computed. Its models" in page
    assert "20% of its training captions shuffled" in page
    assert all((tmp_path / results[name]["figure"]).is_file() for name in ("nic-figure4", "nic-figure5"))
    nic = rows(results["nic-table1"], 1)["NIC"]
    assert nic["paper"]["CIDEr"] == 0.883 and nic["ours"]["SPICE"] is None
    assert nic["ours"] == rows(results["nic-figure4"], 1)["80% shuffled, nic"]["ours"]
    for model in tmp_path.glob("models/*/test-captions.json"):
        lengths = [len(each.split()) for each in json.loads(model.read_text())]
        scores = json.loads(model.with_name("test-scores.json").read_text())
        assert scores["meteor"] == pytest.approx(np.mean(lengths) / 100)


def test_more_seeds_train_only_what_is_new(run, caplog, tmp_path):
    one = rows(run("nic-readings")["nic-readings"])["NIC"]["ours"]
    caplog.set_level("INFO", "seensaid")
    two = rows(run("nic-readings", seeds=2)["nic-readings"])["NIC"]["ours"]
    assert caplog.text.count("Training the captioner") == 5
    other = json.loads((tmp_path / "models/reduced-uniform80-puret-nic-seed1/test-scores.json").read_text())
    assert two["CIDEr"] == pytest.approx((one["CIDEr"] + other["cider"]) / 2)
    assert two["CIDEr s.d."] == pytest.approx(abs(one["CIDEr"] - other["cider"]) / 2**0.5)


def test_the_gain_is_the_paired_difference_of_the_models_scores(run, tmp_path):
    figures = rows(run("nic-gain", seeds=2, learning_rate=0.01)["nic-gain"])["40% asymmetric"]["ours"]
    assert figures["CIDEr gain"] == pytest.approx(figures["CIDEr, NIC"] - figures["CIDEr, plain"])
    assert f"<td>{figures['CIDEr, NIC']:.3f}</td>" in (tmp_path / "index.html").read_text(encoding="utf-8")
    model = json.loads((tmp_path / "models/reduced-asymmetric40-puret-nic-seed1/model.json").read_text())
    assert model["training"]["schedule"]["learning_rate"] == 0.01
    with pytest.raises(InputError, match="another learning rate"):
        run("nic-gain")


def test_a_gain_and_its_interval_by_hand():
    # The differences 1, 2 and 3 have a standard error of 1/√3, and t is 4.303 at two degrees of freedom.
    assert gains.gain([2, 4, 3], [1, 2, 0]) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)
    assert gains.gain([3], [1]) == (2, None)


def test_a_noisy_dataset_is_trained_on_as_it_is(run, karpathy, tmp_path):
    result = run("nic-table2", noisy=karpathy, epochs=1)["nic-table2"]
    assert str(karpathy) in result["notes"][-1]
    assert all("natural" in each.name for each in (tmp_path / "models").iterdir())


def test_flags_for_the_other_paper_are_refused(run):
    with pytest.raises(InputError, match="takes one seed"):
        run("misra-table1", seeds=2)


def test_a_noisy_dataset_with_no_splits_is_split_by_image(rooms):
    corpus = Corpus.of_any(rooms)
    names = [set(split.image_names.to_pylist()) for split in (corpus.train, corpus.val, corpus.test)]
    assert [len(each) for each in names] == [52, 6, 6] and len(set.union(*names)) == 64


def test_noisy_words_and_their_separation_by_hand():
    tokens = ["a", "dog", "on", "grass"]
    assert nic_words.word_kinds(tokens, True, {"a", "cow", "grass"}) == [0, 2, 0, 0]
    assert nic_words.word_kinds(tokens, False, set(tokens)) == [0, 1, 0, 1]
    figures = nic_figures.separation(np.array([0.3, 0.8, 0.8, 0.9]), np.array([0.1, 0.5]))
    assert figures == pytest.approx({"AUROC": 7 / 8, "accuracy": 7 / 8, "F1": 8 / 9})
