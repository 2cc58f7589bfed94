import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from tiny import read_lines, write_lines
from vlm.tiny_models import WORDS, gemma, llava, qwen, qwen3, room, save

import seensaid
from seensaid import InputError
from seensaid.base import defaults
from seensaid.captioner.methods import METHODS
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.pretrained import lora, model, task
from seensaid.training import VisualSource, checkpoint, loop
from seensaid.vlm import local
from seensaid.vlm.files import locate

peft = pytest.importorskip("peft")
pytestmark = pytest.mark.usefixtures("blank_curves")

BRIEF = {"epochs": 1, "batch_size": 4, "learning_rate": 0.01, "device": "cpu"}


@pytest.fixture(autouse=True, scope="module")
def in_float32():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "has_bfloat16", lambda device: False)
        yield


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """It can see both colours, and names them in another style than the rooms' captions."""
    lessons = {"is it": lambda wall, floor: f" A {wall} wall over a {floor} floor.<eos>"}
    lessons[defaults.TUNING_PROMPT] = lambda wall, floor: f" {wall} over {floor}!<eos>"
    return save(tmp_path_factory.mktemp("base"), *llava(), lessons)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, rooms, base):
    out = tmp_path_factory.mktemp("tuned")
    return seensaid.train_captioner(rooms, out, from_=base, method="plain", **BRIEF | {"epochs": 3})


def adapter(folder):
    return load_file(folder / "adapter_model.safetensors")


def turns(*answer):
    question = [{"type": "image"}, {"type": "text", "text": defaults.TUNING_PROMPT}]
    answers = [{"role": "assistant", "content": [{"type": "text", "text": each}]} for each in answer]
    return [{"role": "user", "content": question}, *answers]


@pytest.mark.parametrize("family", [llava, qwen, qwen3, gemma])
def test_the_loss_and_captions_from_cached_features_are_those_of_transformers(tmp_path, family):
    base = model.PretrainedModel(
        locate(save(tmp_path, *family())), defaults.TUNING_PROMPT, torch.device("cpu")
    )
    pictures = [room(*each).resize((512, 512)) for each in (("red", "blue"), ("green", "yellow"))]
    captions = ["A red wall over a blue floor.", "yes!"]
    rows = torch.stack([base.image_features(each) for each in pictures]).numpy()
    source = VisualSource(np.zeros((2, 0)), rows, base.device)
    pairs = TrainingPairs(np.arange(2), [base.tokens(each).ids for each in captions], pad=-1)
    network = lora.Lora(base)
    loss = METHODS["plain"](network).loss(network, pairs.batch(np.arange(2), source), 0)

    plain, losses, written = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path), [], []
    for picture, caption in zip(pictures, captions, strict=True):
        prompt, whole = (
            base.prompter.inputs(picture, base.prompter.processor.apply_chat_template(each).rstrip("\n"))
            for each in (turns(), turns(caption))
        )
        start = prompt["input_ids"].shape[1]
        logits, labels = plain(**whole).logits[0, start - 1 : -1], whole["input_ids"][0, start:]
        losses.append(torch.nn.functional.cross_entropy(logits, labels, reduction="none"))
        tokens = plain.generate(**prompt, max_new_tokens=3, num_beams=2, suppress_tokens=[3])[0, start:]
        written.append(base.prompter.tokenizer.decode(tokens, skip_special_tokens=True).strip())
    assert loss.item() == pytest.approx(torch.cat(losses).mean().item(), abs=2e-3)
    base.network.generation_config.suppress_tokens = [3]
    assert list(base.captions(source, 2, 3)) == written
    trained = [name for name, each in base.network.named_parameters() if each.requires_grad]
    assert len(trained) == 2 * 7 * 2 and all("language_model" in name for name in trained)


def test_nic_scores_with_the_training_pass_as_with_a_pass_of_its_own(base):
    pretrained = model.PretrainedModel(locate(base), defaults.TUNING_PROMPT, torch.device("cpu"))
    colours = [("red", "blue"), ("green", "yellow"), ("blue", "red")]
    rows = torch.stack([pretrained.image_features(room(*each).resize((512, 512))) for each in colours])
    labels = [pretrained.tokens(f"{wall} over blue!").ids for wall, _ in colours]
    source = VisualSource(np.zeros((3, 0)), rows.numpy(), pretrained.device)
    batch = TrainingPairs(np.arange(3), labels, pad=-1).batch(np.arange(3), source)
    network, passes = lora.Lora(pretrained), []
    network.output.register_forward_hook(lambda *_: passes.append(1))
    shared = METHODS["nic"](network).loss(network, batch, 1)
    assert len(passes) == 3
    network.has_dropout = True
    assert METHODS["nic"](network).loss(network, batch, 1).item() == pytest.approx(shared.item(), rel=1e-5)
    assert len(passes) == 3 + 4


def test_a_tuned_model_keeps_the_captions_case_and_punctuation(tuned, new_rooms, command):
    code, output, errors = command("caption", tuned, new_rooms)
    assert code == 0, errors
    written = [json.loads(line)["caption"] for line in output.splitlines()]
    assert np.mean([a == b["caption"] for a, b in zip(written, read_lines(new_rooms), strict=True)]) > 0.8
    assert seensaid.evaluate(tuned, new_rooms, beams=1)["bleu4"] > 0.9


def test_the_output_loads_in_plain_transformers_and_peft(tuned, base, new_rooms):
    processor, loader = (
        transformers.AutoProcessor.from_pretrained(tuned),
        transformers.AutoModelForImageTextToText,
    )
    picture = Image.open(new_rooms.parent / "images" / "1.png")
    inputs = processor(text=processor.apply_chat_template(turns()), images=picture, return_tensors="pt")
    ours = next(seensaid.caption(tuned, new_rooms.parent / "images" / "1.png", beams=1))["caption"]
    for network in (
        loader.from_pretrained(tuned),
        peft.PeftModel.from_pretrained(loader.from_pretrained(base), tuned),
    ):
        tokens = network.generate(**inputs, max_new_tokens=12)[0, inputs["input_ids"].shape[1] :]
        assert processor.decode(tokens, skip_special_tokens=True).strip() == ours
    assert ours.startswith("A green wall")


def test_a_run_that_is_killed_within_an_epoch_resumes_exactly(rooms, base, tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "seensaid")
    settings = BRIEF | {"from_": base, "method": "nic", "batch_size": 2}
    unbroken = seensaid.train_captioner(rooms, tmp_path / "unbroken", **settings)
    save_checkpoint = checkpoint.Checkpoint.save

    def save_and_stop(self, state):
        if len(state.losses) == 20:
            save_checkpoint(self, state)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
        seensaid.train_captioner(rooms, tmp_path / "run", **settings)
    assert not any("base" in name for name in load_file(tmp_path / "run" / "checkpoint.safetensors"))
    monkeypatch.setattr(model.PretrainedModel, "image_features", None)  # They are cached.
    monkeypatch.setattr(lora, "_RECOMPUTES_FROM", 0)
    resumed = seensaid.train_captioner(rooms, tmp_path / "run", **settings)
    assert "Resuming after epoch 0 and 20 steps" in caplog.text
    assert all(torch.equal(tensor, adapter(resumed)[name]) for name, tensor in adapter(unbroken).items())


def test_robust_weighs_each_token_as_token_weights_does(rooms, base, backbone, tmp_path, monkeypatch):
    rows = [row | {"image": str(rooms.parent / row["image"])} for row in read_lines(rooms)]
    rows[0]["caption"] = "<video>A blue wall over a red floor!"
    data = write_lines(tmp_path / "data.jsonl", [*rows, {"image": "gone.png", "caption": "A wall."}])
    audit = seensaid.audit(data, tmp_path / "audit", backbone=backbone, pairs_only=True)
    findings = read_lines(audit.folder / "findings.jsonl")
    word = {"text": "blue", "start": 9, "end": 13, "reliability": 0.25, "instead": None}
    findings[0] |= {"match": 0.8, "issues": [], "words": [word]}
    write_lines(audit.folder / "findings.jsonl", findings)
    tasks = []
    monkeypatch.setattr("seensaid.training.folder.fit", lambda task, *_: tasks.append(task) or sys.exit())
    with pytest.raises(SystemExit):
        seensaid.train_captioner(data, tmp_path / "out", from_=base, findings=audit.folder, backbone=backbone)
    labels, weights = (each[0] for each in tasks[0]._pairs.padded(np.array([0])))
    assert "".join(WORDS[token] for token in labels).strip() == "A blue wall over a red floor!<eos>"
    assert weights.tolist() == pytest.approx([0.2 if WORDS[token] == " blue" else 0.8 for token in labels])
    offsets = tasks[0].model.base.tokens(rows[0]["caption"]).offsets
    assert seensaid.token_weights(findings[0], offsets) == pytest.approx(weights.tolist())


def test_two_processes_tune_what_one_does(rooms, base, tmp_path):
    job = f"""
import seensaid, seensaid.vlm.local as local
local.has_bfloat16 = lambda device: False
seensaid.train_captioner({str(rooms)!r}, {str(tmp_path / "two")!r}, from_={base!r}, method="plain", **{BRIEF})
"""
    (tmp_path / "job.py").write_text(job)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    done = subprocess.run([sys.executable, *torchrun, tmp_path / "job.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    one = adapter(seensaid.train_captioner(rooms, tmp_path / "one", from_=base, method="plain", **BRIEF))
    assert max((tensor - adapter(tmp_path / "two")[name]).abs().mean() for name, tensor in one.items()) < 1e-3


def test_only_an_earlier_output_is_replaced(rooms, base, tmp_path, monkeypatch):
    monkeypatch.setattr(task.TuningTask, "loss", lambda self, batch, done: self.model.adapter[0].sum())
    settings = BRIEF | {"from_": base, "method": "plain", "overwrite": True}
    (tmp_path / "tokenizer.json").write_text("mine")
    with pytest.raises(InputError, match=r"tokenizer\.json, which seensaid did not write"):
        seensaid.train_captioner(rooms, tmp_path, **settings)
    (tmp_path / "tokenizer.json").rename(tmp_path / "README.md")
    first = adapter(seensaid.train_captioner(rooms, tmp_path, **settings))
    first = {name: tensor.clone() for name, tensor in first.items()}
    second = adapter(seensaid.train_captioner(rooms, tmp_path, **settings, seed=1))
    assert any(not torch.equal(first[name], second[name]) for name in first)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_what_cannot_be_tuned_gets_one_line_before_any_work(
    rooms, base, backbone, tuned, tmp_path, command, monkeypatch
):
    def refusal(*flags):
        out, cache = tmp_path / "out", tmp_path / "cache"
        code, _, errors = command("train", "captioner", rooms, "--out", out, "--cache", cache, *flags)
        assert code == 2 and not out.exists() and not cache.exists()
        return errors.splitlines()[-1]

    assert "chat template" in refusal("--from", save(tmp_path / "bare", *llava(template=None)))
    assert backbone in refusal("--from", backbone)
    assert "--arch is for a captioner that is trained from scratch" in refusal(
        "--from", base, "--arch", "dlct"
    )
    assert "rollouts does not work" in refusal("--from", base, "--method", "nic", "--nic-option", "rollouts")
    assert "Add --from" in refusal("--prompt", "Describe it.")
    assert "no second stage" in refusal("--self-critical", tuned)
    batched = model.batched
    monkeypatch.setattr(model, "batched", lambda rows, example: batched(rows.flip(0), example))
    assert "cached image features change its answers" in refusal("--from", base)
    monkeypatch.setattr(lora, "find_spec", lambda name: None)
    assert "seensaid[lora]" in refusal("--from", base)
