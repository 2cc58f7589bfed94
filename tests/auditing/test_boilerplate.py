import json

import numpy as np
import pytest

from seensaid.auditing.checks.boilerplate import Boilerplate
from seensaid.auditing.texts.patterns import Habits, boilerplate_kind

PROSE = Habits(lists_keywords=False, capitalises_words=False, closes_sentences=True)
PARAGRAPH = "A brown dog lies on a red sofa in a bright room. A lamp stands beside it, next to a window. "
KEYWORDS = "Cuban Recipes, Bread Recipes, Cooking, Desserts, Pan Cubano, Sandwiches"

KINDS = {
    "file name": [
        "IMG_2041.JPG",
        "DSC01234",
        "Screenshot 2021-03-04 at 10.15.22",
        "my dog 2.png",
        "9f86d081884c7d65",
        "--",
    ],
    "URL": ["www.example.com", "example.org/a/b", "A dog on a sofa, more at https://example.com/1"],
    "HTML": ["<p>A dog.</p>", "A dog.<br/>", '<img src="a.jpg" alt="a dog', "A&nbsp;dog"],
    "refusal": [
        "I'm sorry, but I can't assist with that.",
        "As an AI, I have no eyes.",
        "I am unable to see the image.",
    ],
    "chat": [
        "Sure! A dog on a sofa.",
        "Here is a short caption: a dog.",
        "A dog. Let me know if you need more.",
        "A dog.<|im_end|>",
        "A dog.</s>",
    ],
    "stock site": [
        "Dog on a sofa - Stock Photo",
        "A dog. Stock Photo - Alamy",
        "A dog Stock Image | Getty Images",
        "dog royalty-free image of a puppy",
    ],
    "repetition": [
        "a dog on a sofa on a sofa on a sofa",
        "It is red. " * 3,
        "dog, cat" + ", rug" * 6,
        "一只狗在在在在在在",
    ],
    "keywords": [
        f"The best bread. {KEYWORDS}",
        "cheap shoes, buy shoes online, best shoes, shoes sale, free shipping",
        "Nature Water Beautiful Sky Tree Sun Blue Summer Leaf Rain Green Forest",
        "Morning! #dog #pet #love #cute #sun #happy",
    ],
    "cut off": [
        "A man riding a horse on the",
        "Two dogs are sitting on",
        "A dog lies on a red...",
        '{"caption": "A man riding a horse on the',
        PARAGRAPH + "The window has white",
    ],
    None: [
        "A dog",
        '{"url": "https://example.com/a.jpg", "short": "A dog", "long": "A dog", "alt": "A dog"}',
        json.dumps({"caption": PARAGRAPH, "mood": "calm and cosy"}),
        "(dog:1.2), (cat:1.2), (sky:1.2), (rug:1.2), {red|blue} sofa",
        f"{KEYWORDS}\n{PARAGRAPH}",
        f"{PARAGRAPH}\n- **Mood:** calm and cosy",
        "A [dog](https://example.com/dogs) on a sofa &amp; a cat.",
        "1984",
        "a man riding a wave on a surfboard",
        "A car with its lights on",
        "A batter swings as people look on",
        "A jar of vitamin A",
        "A stock photo of a dog.",
        "Stock photo - a dog runs on the beach",
        "A shelf with lots of stock",
        'A sign reads "https://example.com" above the door of a small shop.',
        "A photo of <PERSON> in a park. <image> <lora:x:1>",
        "Here is a dog on a sofa.",
        "I can't believe how big this dog is!",
        "A bowl of apples, pears, plums, figs, limes, grapes and nuts.",
        "1girl, long hair, blue hair, hair ribbon, smile, sky, cloud, tree, outdoors",
        "Puma Men's Blue T-shirt 501",
        "Ein Mann sieht die Frau an",
        "犬がソファの上で寝ている",
        PARAGRAPH + "Photo by Jane Doe",
        PARAGRAPH + "dog, sofa, lamp, indoors",
        PARAGRAPH + 'A poster says "Stay calm." 🐶',
    ],
}


@pytest.mark.parametrize(("kind", "caption"), [(kind, each) for kind in KINDS for each in KINDS[kind]])
def test_each_kind_is_told_from_a_description(kind, caption):
    assert boilerplate_kind(caption, PROSE) == kind


def test_what_a_whole_dataset_does_is_its_style():
    assert boilerplate_kind(KEYWORDS, Habits.of([KEYWORDS] * 3, is_tag_list=False)) is None
    assert boilerplate_kind(KEYWORDS, Habits.of([KEYWORDS, "A dog.", "A cat."], is_tag_list=False))
    unclosed = PARAGRAPH.replace(". A", ", and a") + "The window has white curtains"
    assert boilerplate_kind(unclosed, Habits.of([unclosed], is_tag_list=False)) is None


def test_a_shared_phrase_is_stock_if_its_images_are_unlike_and_it_fits_them_poorly():
    rng = np.random.default_rng(0)
    # Five pairs for each of: a stock phrase, one that fits, one of alike images, and one of a single image.
    phrases, keys = np.r_[np.repeat(range(4), 5), 4:24], np.r_[:15, [15] * 5, 20:40]
    codes = rng.integers(0, 256, (40, 48), np.uint8)
    codes[10:15, :20] = codes[10, :20]
    columns = {
        "boilerplate": np.arange(40) == 39,
        "text_hash": phrases,
        "similarity": np.where(np.isin(phrases, [0, 2, 3]), 0.0, 0.1),
        "picture_keys": keys,
        "picture_codes": codes,
    }
    assert np.flatnonzero(Boilerplate().reduce(None, columns, [])["boilerplate"]).tolist() == [
        0,
        1,
        2,
        3,
        4,
        39,
    ]
