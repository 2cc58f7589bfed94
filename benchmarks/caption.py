"""How often `seensaid caption` names an object that is not there, with and without its check.

    python benchmarks/caption.py coco10k [--images N] [--skip N] [--writer NAME] [--prompt TEXT]

A mention is invented if neither COCO's labels of the image nor its five captions have that class. No model
takes part in that judgement.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import numpy as np

import seensaid
from seensaid.data import read_dataset
from seensaid.data.objects import read_category_words
from seensaid.experiments.invented_objects import ClassNames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--writer")
    parser.add_argument("--prompt")
    given = parser.parse_args()
    names = ClassNames(read_category_words(given.data / "category_words.json"))
    test = read_dataset(given.data / "captions_test.json")
    paths = [str(given.data.resolve() / name) for name in test.image_names.to_pylist()]
    true = dict(zip(paths, names.true_of(test, given.data / "objects_test.json"), strict=True))
    files = np.random.default_rng(0).permutation(sorted(true))[given.skip :][: given.images].tolist()
    for check in (False, True):
        started = time.process_time()
        rows = list(seensaid.caption(files, writer=given.writer, prompt=given.prompt, check=check))
        named = [(names.named_in(row["caption"]), true[row["image"]]) for row in rows]
        figures = {
            "check": check,
            "captions": len(rows),
            "captions with an invented object": sum(bool(said - there) for said, there in named),
            "invented mentions": sum(len(said - there) for said, there in named),
            "true mentions": sum(len(said & there) for said, there in named),
            "outcomes": Counter(str(row["check"]) for row in rows),
            "CPU seconds": round(time.process_time() - started),
        }
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
