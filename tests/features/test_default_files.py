"""With the files of the real default backbone, which is downloaded the first time."""

from tokenizers import Tokenizer

from seensaid.base import defaults
from seensaid.features import text
from seensaid.features.backbone import Backbone
from seensaid.features.int8.calibration import calibration_file

TEXTS = ["a café, 1984!", "<b>猫</b> が 寝ている 😀", "кошка спит", "", "x" * 40, "blue_sky, (1girl:1.2)"]


def test_sentencepiece_gives_the_ids_of_the_json_tokenizer():
    backbone = Backbone.locate(defaults.BACKBONE)
    ours, theirs = text._sentencepiece(backbone), Tokenizer.from_file(str(backbone.folder / "tokenizer.json"))
    theirs.no_padding()
    assert [ours.ids_of(each) for each in TEXTS] == [theirs.encode(each).ids for each in TEXTS]
    assert (ours.padding, ours.length) == (theirs.token_to_id("<pad>"), 64)


def test_the_shipped_ranges_are_for_the_default_backbone():
    assert calibration_file(Backbone.locate(defaults.BACKBONE)) is not None
