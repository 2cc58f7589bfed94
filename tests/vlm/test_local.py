import pytest
import torch
import transformers
from PIL import Image
from vlm.tiny_models import PROMPT, WORDS, gemma, llava, qwen, room, save, tokenizer

from seensaid import InputError
from seensaid.vlm import ModelChoice, local
from seensaid.vlm.files import locate
from seensaid.vlm.model import TRIAL_PROMPT
from seensaid.vlm.prompting import Prompter

QUESTIONS = ["is it red", "is it a red wall", "wall", "is it a floor"]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "has_bfloat16", lambda device: False)
    return lambda *parts: ModelChoice(name=save(tmp_path, *parts), device="cpu").open().model


def by_generation(model, image, question):
    """The log odds from transformers' own `generate`, which shares nothing."""
    inputs = model._inputs(image, f"{question} Answer yes or no.")
    output = model._network.generate(
        **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    chances = output.logits[0][0].softmax(0)
    yes, no = (chances[[each.strip().lower() == word for each in WORDS]].sum() for word in ("yes", "no"))
    return float((yes / no).log())


@pytest.mark.parametrize(
    ("parts", "encodings"),
    [(llava, 1), (qwen, 1), (lambda: llava(f"user {PROMPT} <image> bot"), len(QUESTIONS))],
    ids=["llava", "qwen", "image last"],
)
def test_an_image_is_encoded_once_and_answers_are_those_of_separate_prompts(
    saved, monkeypatch, parts, encodings
):
    monkeypatch.setattr(local, "_QUESTIONS_AT_ONCE", 3)
    monkeypatch.setattr(local, "_LEAST_MASS", 0)
    model, image, encoded = saved(*parts()), Image.linear_gradient("L").convert("RGB").resize((140, 84)), []
    model.ask(Image.new("RGB", (60, 60), "red"), QUESTIONS[:1])
    tower = model._network.get_encoder(modality="image")
    tower.register_forward_hook(lambda *_: encoded.append(1))
    answers = model.ask(image, QUESTIONS)
    assert len(encoded) == encodings
    assert answers == pytest.approx([by_generation(model, image, each) for each in QUESTIONS], abs=1e-3)
    assert len({round(each, 2) for each in answers}) == len(QUESTIONS)


def test_a_model_that_would_say_neither_gives_no_answer(saved, monkeypatch):
    monkeypatch.setattr(local, "_LEAST_MASS", 0.999)
    assert saved(*llava()).ask(Image.new("RGB", (16, 16)), QUESTIONS[:1]) == [None]


@pytest.mark.parametrize(
    ("word", "written"), [(" floor", "floor floor floor…"), ("<think>", None), ("<eos>", None)]
)
def test_only_new_words_are_returned_and_a_cut_is_marked(saved, word, written):
    model = saved(*llava())
    model._network.generation_config.suppress_tokens = [n for n, each in enumerate(WORDS) if each != word]
    assert model.write(Image.new("RGB", (16, 16)), "is it red", 3) == written


@pytest.mark.parametrize(
    ("ending", "sent"),
    [
        ("{% if enable_thinking is false %}<think></think>{% endif %}", " bot<think></think>"),
        ("<think>\n", " bot<think>\n</think>\n\n"),
        ("<think></think>", " bot<think></think>"),
    ],
    ids=["a switch", "always on", "always off"],
)
def test_a_template_is_asked_for_no_reasoning(tmp_path, ending, sent):
    folder = save(tmp_path, *llava(f"user <image> {PROMPT} bot{ending}"))
    assert Prompter(locate(folder)).text("is it red").endswith(sent)


def test_a_model_that_starts_to_reason_by_itself_is_made_to_answer(saved):
    lessons = {
        TRIAL_PROMPT: lambda wall, floor: f"<think>\n\n</think>\n\n{wall}<eos>",
        "is it red Answer yes or no.": lambda wall, floor: (
            f"<think>\n\n</think>\n\n{'yes' if wall == 'red' else 'no'}<eos>"
        ),
    }
    model = saved(*llava(), lessons)
    red, blue = (model.ask(room(wall, "green"), ["is it red"])[0] for wall in ("red", "blue"))
    assert red > 1 and blue < -1
    assert model.write(room("blue", "green"), TRIAL_PROMPT, 3) == "blue"


def intern():
    words = tokenizer(start_image_token="<start>", end_image_token="<end>", context_image_token="<image>")
    images = transformers.GotOcr2ImageProcessor(size={"height": 16, "width": 16})
    return transformers.InternVLProcessor(images, words, transformers.InternVLVideoProcessor(), 4)


def one_vision():
    grids = [[16 * rows, 16 * columns] for rows in range(1, 7) for columns in range(1, 7)]
    images = transformers.LlavaOnevisionImageProcessor(
        size={"height": 16, "width": 16}, image_grid_pinpoints=grids
    )
    return transformers.LlavaOnevisionProcessor(
        images, tokenizer(), transformers.LlavaOnevisionVideoProcessor(), 4
    )


def aria():
    return transformers.AriaProcessor(transformers.AriaImageProcessor(split_image=True), tokenizer())


def idefics():
    images = transformers.Idefics3ImageProcessor(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 16}
    )
    return transformers.Idefics3Processor(images, tokenizer(), 4)


@pytest.mark.parametrize(
    ("family", "views"), [(intern, 1), (one_vision, 2), (aria, 1), (idefics, 1), (lambda: gemma()[1], 1)]
)
def test_a_large_picture_is_not_cut_into_tiles(tmp_path, family, views):
    processor = family()
    processor.chat_template = processor.chat_template or f"user <image> {PROMPT} bot"
    processor.save_pretrained(tmp_path)
    prompter = Prompter(locate(str(tmp_path)))
    pixels = prompter.inputs(Image.new("RGB", (768, 300)), prompter.text("is it red"))["pixel_values"]
    assert pixels.shape[:-3].numel() == views


def test_smolvlm_loads_without_num2words(tmp_path, monkeypatch):
    images, videos = transformers.SmolVLMImageProcessor(), transformers.SmolVLMVideoProcessor()
    template = f"user <image> {PROMPT} bot"
    transformers.SmolVLMProcessor(images, tokenizer(), videos, 4, template).save_pretrained(tmp_path)
    monkeypatch.setattr("transformers.models.smolvlm.processing_smolvlm.num2words", None)
    assert Prompter(locate(str(tmp_path))).text("is it red") == "user <image> is it red bot"


def test_a_model_that_overflows_in_float16_goes_on_in_float32(saved, tmp_path, monkeypatch):
    saved(*llava())
    network = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path)
    network.get_decoder().layers[0].mlp.down_proj.weight.data *= 1e5
    network.save_pretrained(tmp_path)
    exact = ModelChoice(name=str(tmp_path), device="cpu").open().model
    monkeypatch.setattr(local, "dtype_on", lambda device: torch.float16)
    monkeypatch.setattr(local, "_LEAST_MASS", 0)
    for use in (
        lambda model: model.ask(room("red", "red"), QUESTIONS),
        lambda model: model.write(room("red", "red"), "a", 4),
    ):
        assert use(ModelChoice(name=str(tmp_path), device="cpu").open().model) == use(exact) != [None] * 4


def test_an_apple_gpu_gets_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda major, minor: True)
    assert local.dtype_on(torch.device("mps")) == torch.bfloat16


def test_models_that_cannot_answer_are_refused(saved, backbone):
    image = Image.new("RGB", (16, 16))
    with pytest.raises(InputError, match="no chat template"):
        saved(*llava(template=None)).ask(image, QUESTIONS)
    with pytest.raises(InputError, match=r"image-text-to-text|no chat template"):
        ModelChoice(name=backbone).open().model.ask(image, QUESTIONS)
