import json
import shutil

import pytest
from tiny import COLOURS, read_lines, write_rooms

import seensaid
from seensaid import InputError

pytestmark = pytest.mark.usefixtures("blank_curves", "short_epochs")


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """Laid out as COCO is. The floor's colour is an object that no caption names when it is yellow."""
    root = tmp_path_factory.mktemp("coco")
    (root / "annotations").mkdir()
    for seed, split in enumerate(("train2014", "val2014")):
        rows = read_lines(write_rooms(root / "drawn", 64, seed))
        (root / split).mkdir()
        images, captions, objects = [], [], []
        for n, row in enumerate(rows):
            images.append({"id": n, "file_name": f"{split}_{n}.png"})
            (root / "drawn" / row["image"]).rename(root / split / f"{split}_{n}.png")
            words = row["caption"].split()
            for k in range(2):
                text = row["caption"].replace(" over a yellow floor", "")
                captions.append({"id": 2 * n + k, "image_id": n, "caption": text})
            objects += [{"image_id": n, "category_id": words[i], "area": 10**i} for i in (1, 5)]
        shutil.rmtree(root / "drawn")
        categories = [{"id": colour, "name": colour} for colour in COLOURS]
        for kind, annotations in (("captions", captions), ("instances", objects)):
            content = {"images": images, "annotations": annotations, "categories": categories}
            (root / "annotations" / f"{kind}_{split}.json").write_text(json.dumps(content))
    return root


@pytest.fixture(scope="module")
def run(download, backbone, vision_backbone, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    settings = {"backbone": backbone, "weak_backbone": vision_backbone, "epochs": 2, "size": "tiny"}
    return lambda name, **more: (seensaid.reproduce(name, download, out, **settings | more), out)


def rows(result, table=0):
    return {row["label"]: row for row in result["tables"][table]["rows"]}


def test_every_table_and_figure_runs_on_a_coco_download(run, download):
    results, out = run("misra")
    assert len(results) == 8
    page = (out / "index.html").read_text(encoding="utf-8")
    for name, result in results.items():
        assert json.loads((out / f"{name}.json").read_text(encoding="utf-8")) == result
        assert f'id="{name}"' in page and (result["figure"] is None or (out / result["figure"]).is_file())
    latent = rows(results["misra-table1"])["Noisy-OR, latent h"]
    assert latent["paper"]["all"] == 0.363 and f"{100 * latent['ours']['all']:.1f} <small>(36.3)" in page
    assert (
        rows(results["misra-table3"])["Latent, relevance with the image"]["ours"]["h"]
        == latent["ours"]["all"]
    )
    # Yellow is in 28 of the 64 images, and 12 of those have it on the floor alone.
    expected = {"images": 28, "not mentioned": 12 / 28, "large": 12 / 28}
    assert rows(results["misra-figure4"])["yellow"]["ours"] == pytest.approx(expected)


def test_a_rerun_trains_nothing_and_other_settings_are_refused(run, caplog):
    first, _ = run("misra-tuning")
    assert len(rows(first["misra-tuning"])) == 5
    caplog.set_level("INFO", "seensaid")
    assert run("misra-tuning")[0] == first and "Training" not in caplog.text
    with pytest.raises(InputError, match="another seed"):
        run("misra-tuning", seed=1)


def test_tuning_gives_an_interval_over_seeds(run):
    result = run("misra-tuning", seeds=2)[0]["misra-tuning"]
    scores, gains = ({label: row["ours"]["mAP"] for label, row in rows(result, n).items()} for n in (0, 1))
    assert gains["Tuned, latent"] == pytest.approx(scores["Tuned, latent"] - scores["Tuned, plain"])
    assert [row["label"] for row in result["tables"][1]["rows"]][1::2] == ["±"] * 3


def test_the_gain_averages_a_model_for_each_seed(run):
    results, out = run("misra-gain", seeds=2)
    figures = rows(results["misra-gain"])["Presence mAP"]["ours"]
    assert figures["gain"] == pytest.approx(figures["latent"] - figures["plain"]) and figures["±"] >= 0
    model = json.loads((out / "models/seed1-latent-size/model.json").read_text())
    assert (model["training"]["schedule"]["seed"], model["settings"]["relevance"]) == (1, "size")


def test_overwrite_removes_an_earlier_run_and_nothing_of_another_program(download, backbone, tmp_path):
    def figure(overwrite=True):
        seensaid.reproduce(
            "misra-figure5", download, tmp_path, backbone=backbone, epochs=1, overwrite=overwrite
        )

    (tmp_path / "models").mkdir()
    (model := tmp_path / "models" / "model.bin").touch()
    (tmp_path / "setup.json").write_text('{"version": 1}')
    with pytest.raises(InputError, match="seensaid did not write"):
        figure()
    assert model.exists()
    shutil.rmtree(tmp_path)
    figure()
    earlier = next(tmp_path.glob("models/*/weights.safetensors"))
    for added in (model, earlier.with_name("notes.txt")):
        added.write_text("mine")
        figure(overwrite=False)
        with pytest.raises(InputError, match=f"{added.name}, which seensaid did not write"):
            figure()
        added.unlink()
    written = earlier.stat().st_mtime_ns
    figure()
    assert earlier.stat().st_mtime_ns != written


def test_a_folder_without_the_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="a COCO download"):
        seensaid.reproduce("misra-table1", tmp_path, tmp_path / "out")
