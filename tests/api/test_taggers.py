import json
import shutil

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from tiny import COLOURS, read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError
from seensaid.tagger.task import TaggerTask

pytestmark = pytest.mark.usefixtures("blank_curves")

QUICK = {"epochs": 4, "learning_rate": 0.02}


def colours_seen(model, data):
    return [
        {t["word"] for t in row["tags"] if t["seen"] > 0.5} & {*COLOURS} for row in seensaid.tag(model, data)
    ]


def colours_said(data):
    return [{colour for colour in COLOURS if colour in row["caption"]} for row in read_lines(data)]


@pytest.mark.parametrize("head", ["noisy-or", "classifier"])
@pytest.mark.parametrize("method", ["plain", "latent", "multi-fc"])
def test_every_model_of_the_paper_learns_the_colours(method, head, rooms, new_rooms, backbone, tmp_path):
    model = seensaid.train_tagger(rooms, tmp_path, method=method, head=head, backbone=backbone, **QUICK)
    assert seensaid.evaluate(model, new_rooms)["word_map"] > 0.99


def test_latent_takes_size_as_relevance_unless_a_stopped_run_had_the_papers(
    rooms, backbone, tmp_path, monkeypatch
):
    def relevance(out, **more):
        settings = QUICK | {"method": "latent", "backbone": backbone, "epochs": 2, "val": rooms}
        model = seensaid.train_tagger(rooms, tmp_path / out, **settings, **more)
        return json.loads((model / "model.json").read_text())["settings"].get("relevance", "image")

    def stop_in_the_second_epoch(task):
        if (tmp_path / "stopped" / "checkpoint.safetensors").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TaggerTask, "validate", stop_in_the_second_epoch)
        relevance("stopped", relevance="image")
    with pytest.raises(InputError, match="unfinished run with other"):
        relevance("stopped", relevance="size")
    assert (relevance("stopped"), relevance("new")) == ("image", "size")


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_stopped_run_goes_on_in_another_precision_unless_overwritten(
    overwrite, rooms, backbone, tmp_path, monkeypatch, caplog
):
    settings = {"method": "plain", "backbone": backbone, "epochs": 2, "val": rooms}

    def stop_in_the_second_epoch(task):
        if (tmp_path / "checkpoint.safetensors").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TaggerTask, "validate", stop_in_the_second_epoch)
        seensaid.train_tagger(rooms, tmp_path, precision="float16", **settings)
    caplog.set_level("INFO", "seensaid")
    seensaid.train_tagger(rooms, tmp_path, precision="float32", overwrite=overwrite, **settings)
    assert ("Resuming after epoch 1" in caplog.text) is not overwrite


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"head": "classifier"}, "Add --method"), ({"method": "plain", "relevance": "constant"}, "latent")],
)
def test_a_setting_that_would_be_ignored_is_refused(arguments, message, rooms, tmp_path):
    with pytest.raises(InputError, match=message):
        seensaid.train_tagger(rooms, tmp_path, **arguments)


def test_a_tag_of_several_words_stays_one_tag(backbone, tmp_path):
    data = write_rooms(tmp_path, 32)
    rows = [{"image": r["image"], "tags": [r["caption"][2:].split(" over")[0]]} for r in read_lines(data)]
    model = seensaid.train_tagger(write_lines(data, rows), tmp_path / "model", backbone=backbone, **QUICK)
    assert [row["tags"][0]["word"] for row in seensaid.tag(model, data)] == [row["tags"][0] for row in rows]


def test_pair_weights_keep_shuffled_captions_out_of_said(vision_backbone, new_rooms, tmp_path):
    clean, noisy = write_rooms(tmp_path, 400), tmp_path / "noisy.jsonl"
    seensaid.corrupt(clean, noisy, noise="uniform", ratio=0.5)
    errors = {}
    for method in ("plain", "robust"):
        model = seensaid.train_tagger(
            noisy, tmp_path / method, method=method, backbone=vision_backbone, **QUICK
        )
        rows = zip(seensaid.tag(model, new_rooms, all_words=True), colours_said(new_rooms), strict=True)
        errors[method] = np.mean(
            [
                abs(t["said"] - (t["word"] in said))
                for r, said in rows
                for t in r["tags"]
                if t["word"] in COLOURS
            ]
        )
    assert errors["robust"] < 0.7 * errors["plain"]


@pytest.mark.parametrize("method", ["latent", "robust"])
def test_a_tuned_trunk_is_saved_and_used_and_leaves_the_backbones_cache_alone(
    method, rooms, new_rooms, backbone, tagger, tmp_path
):
    before = list(seensaid.tag(tagger, new_rooms))
    model = seensaid.train_tagger(rooms, tmp_path, method=method, backbone=backbone, tune_trunk=True, **QUICK)
    name = "embeddings.patch_embedding.weight"
    tuned = load_file(model / "weights.safetensors")[f"trunk.vision.{name}"]
    assert not np.allclose(
        tuned, load_file(f"{backbone}/model.safetensors")[f"vision_model.{name}"], atol=1e-3
    )
    assert colours_seen(model, new_rooms) == colours_said(new_rooms)
    assert list(seensaid.tag(tagger, new_rooms)) == before


def test_a_heat_map_is_hot_where_the_colour_is(rooms, backbone, tmp_path, command):
    model = seensaid.train_tagger(rooms, tmp_path / "model", method="plain", backbone=backbone, **QUICK)
    green_wall, green_floor, no_green = (rooms.parent / "images" / f"{n}.png" for n in (1, 4, 0))
    arguments = (
        "tag",
        model,
        green_wall,
        green_floor,
        no_green,
        "--heat-map",
        "Green",
        "--out",
        tmp_path / "maps",
    )
    code, output, _ = command(*arguments)
    pictures = [
        np.asarray(Image.open(json.loads(line)["heat_map"])).astype(int) for line in output.splitlines()
    ]
    heat = np.array([(each[..., 0] - each[..., 2]).reshape(2, -1).mean(1) for each in pictures])
    assert code == 0
    assert heat[0, 0] > 1.5 * heat[0, 1] and heat[1, 1] > 1.5 * heat[1, 0] and heat[2].max() < 10 < heat[0, 0]
    assert "already exists" in command(*arguments)[2]
    assert (
        "nearest are: green" in command("tag", model, rooms, "--heat-map", "gren", "--out", tmp_path / "x")[2]
    )


def test_the_ceiling_learns_a_class_that_captions_never_name(tagger, rooms, new_rooms, tmp_path):
    files = [
        write_lines(
            tmp_path / f"{n}.jsonl",
            [
                {"file_name": r["image"], "objects": ["sky"] * ("blue wall" in r["caption"])}
                for r in read_lines(d)
            ],
        )
        for n, d in enumerate((rooms, new_rooms))
    ]
    (words := tmp_path / "words.json").write_text('{"sky": ["red"]}')
    result = seensaid.evaluate(
        tagger, new_rooms, objects=files[1], category_words=words, ceiling=rooms, ceiling_objects=files[0]
    )
    assert result["ceiling_map"] > 0.9 and result["presence_map"] < 0.5
    with pytest.raises(InputError, match="only the images that are evaluated"):
        seensaid.evaluate(
            tagger,
            new_rooms,
            objects=files[1],
            category_words=words,
            ceiling=new_rooms,
            ceiling_objects=files[1],
        )
    assert {part: each["words"] for part, each in result["parts_of_speech"].items()} == {
        "NN": 2,
        "JJ": 4,
        "DT": 1,
        "IN": 1,
        "all": 8,
    }


def test_an_lstm_captions_from_its_own_copy_of_the_tagger(tagger, rooms, new_rooms, tmp_path):
    with pytest.raises(InputError, match="add --tagger"):
        seensaid.train_captioner(rooms, tmp_path / "lstm", arch="lstm")
    borrowed = shutil.copytree(tagger, tmp_path / "tagger")
    settings = {"size": "tiny", "method": "plain", "epochs": 8, "batch_size": 16, "learning_rate": 0.01}
    model = seensaid.train_captioner(rooms, tmp_path / "lstm", arch="lstm", tagger=borrowed, **settings)
    shutil.rmtree(borrowed)
    written = [{*row["caption"].split()} & {*COLOURS} for row in seensaid.caption(model, new_rooms)]
    assert written == colours_said(new_rooms)


def test_a_class_is_named_by_a_word_that_the_tagger_lacks(tagger, tmp_path):
    rows = read_lines(data := write_rooms(tmp_path, 32))
    labels = [{"file_name": r["image"], "objects": ["sky"] * ("blue" in r["caption"])} for r in rows]
    write_lines(data, [r | {"caption": r["caption"].replace("blue", "azure")} for r in rows])
    objects, words = write_lines(tmp_path / "objects.jsonl", labels), tmp_path / "words.json"

    def unsaid_map(*names):
        words.write_text(json.dumps({"sky": names}))
        return seensaid.evaluate(tagger, data, objects=objects, category_words=words)["unsaid_map"]

    assert unsaid_map("blue") == 1 and unsaid_map("blue", "azure") is None
