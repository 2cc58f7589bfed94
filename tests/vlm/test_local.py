import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from seensaid import InputError
from seensaid.vlm import ModelChoice, local

SPECIAL = ["<pad>", "<unk>", "<eos>", "<image>", "<start>", "<end>", "<video>"]
WORDS = [*SPECIAL, "user", "bot", "yes", "no", "Yes", "is", "it", "a", "red", "wall", "floor"]
TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT |= {"num_key_value_heads": 1, "vocab_size": len(WORDS), "initializer_range": 0.2}
TEXT |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
PROMPT = "{{ messages[0].content[1].text }}"
QUESTIONS = ["is it red", "is it a red wall", "wall", "is it a floor"]


def tokenizer():
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    extra = {"image_token": "<image>", "video_token": "<video>"}
    words.add_special_tokens(SPECIAL)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", extra_special_tokens=extra
    )


def llava(template=f"user <image> {PROMPT} bot"):
    vision = transformers.CLIPVisionConfig(
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        image_size=16,
        patch_size=8,
    )
    config = transformers.LlavaConfig(
        vision_config=vision, text_config=transformers.LlamaConfig(**TEXT), image_token_index=3
    )
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    options = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    return config, transformers.LlavaProcessor(images, tokenizer(), chat_template=template, **options)


def qwen():
    """Its positions have three dimensions, and those of the text depend on the image's shape."""
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    config = transformers.Qwen2VLConfig(
        text_config=TEXT | {"rope_parameters": rope},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2},
        **{"image_token_id": 3, "vision_start_token_id": 4, "vision_end_token_id": 5, "video_token_id": 6},
    )
    images, videos = transformers.Qwen2VLImageProcessor(), transformers.Qwen2VLVideoProcessor()
    template = f"user <start><image><end> {PROMPT} bot"
    return config, transformers.Qwen2VLProcessor(images, tokenizer(), videos, chat_template=template)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "has_bfloat16", lambda device: False)

    def save(config, processor):
        torch.manual_seed(0)
        transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
        processor.save_pretrained(tmp_path)
        return ModelChoice(name=str(tmp_path), device="cpu").open().model

    return save


def by_generation(model, image, question):
    """The log odds from transformers' own `generate`, which shares nothing."""
    inputs = model._inputs(image, f"{question} Answer yes or no.")
    output = model._network.generate(
        **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    chances = dict(zip(WORDS, output.logits[0][0].softmax(0), strict=True))
    return float(((chances["yes"] + chances["Yes"]) / chances["no"]).log())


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


def test_only_new_words_are_returned_and_a_cut_is_marked(saved):
    model = saved(*llava())
    model._network.generation_config.suppress_tokens = [n for n, word in enumerate(WORDS) if word != "floor"]
    assert model.write(Image.new("RGB", (16, 16)), "is it red", 3) == "floor floor floor…"


def test_models_that_cannot_answer_are_refused(saved, backbone):
    image = Image.new("RGB", (16, 16))
    with pytest.raises(InputError, match="no chat template"):
        saved(*llava(template=None)).ask(image, QUESTIONS)
    with pytest.raises(InputError, match="image-text-to-text"):
        ModelChoice(name=backbone).open().model.ask(image, QUESTIONS)
