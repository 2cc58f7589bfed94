"""Rebuild language/english/caption_words.json: how often captions use each English word.

    python scripts/count_caption_words.py ../shared/data

COCO's training captions and Conceptual Captions' alt-text weigh the same.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from seensaid.language import ENGLISH, Token
from seensaid.language.english.usage import PATH

WORDS = 4000


def forms(tokens: list[Token]) -> list[str]:
    spelled = (" ".join(token.text.lower().split()) for token in tokens if token.pos != "PROPN")
    return [form for form in spelled if ENGLISH.is_known(form) and not form.isdecimal()]


def main(data: Path) -> None:
    coco = json.loads((data / "coco10k/captions_train.json").read_text(encoding="utf-8"))["annotations"]
    web = (data / "formats/conceptual_captions_val.tsv").read_text(encoding="utf-8").splitlines()
    sources = [
        [ENGLISH.tokens(row["caption"]) for row in coco],
        [ENGLISH.tokens(line.partition("\t")[0]) for line in web],
    ]
    shares: dict[str, float] = {}
    for captions in sources:
        counts = Counter(form for tokens in captions for form in forms(tokens))
        total = counts.total()
        for form, count in counts.items():
            shares[form] = shares.get(form, 0) + count / total / len(sources)
    ranked = sorted(shares, key=lambda form: (-shares[form], form))[:WORDS]
    content = {"version": 1, "per_million": {form: round(1e6 * shares[form]) for form in ranked}}
    PATH.write_text(json.dumps(content, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
