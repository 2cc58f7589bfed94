"""Write a set in which every second caption has a planted error, marked by `spans`.

    python benchmarks/plant.py tags objects_test.json OUT.jsonl [--underscores]
    python benchmarks/plant.py colours products.jsonl OUT.jsonl

`tags` lists the true object labels of 400 images, and adds a random absent class. `colours` changes the
colour in a product's name, where the name holds the `colour` of its row.
"""

from __future__ import annotations

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from seensaid.base.files import write_json_lines

LISTS, LEAST_TAGS = 400, 2
COLOURS = ("Black", "White", "Red", "Blue", "Green", "Yellow", "Pink", "Purple", "Brown", "Orange")

Row = tuple[str, str, list[tuple[int, int]]]


def tag_lists(path: Path, rng: random.Random, gap: str) -> Iterator[Row]:
    labels, present = json.loads(path.read_bytes()), defaultdict[int, set[str]](set)
    classes = {each["id"]: each["name"].replace(" ", gap) for each in labels["categories"]}
    for each in labels["annotations"]:
        present[each["image_id"]].add(classes[each["category_id"]])
    images = [image for image in labels["images"] if len(present[image["id"]]) >= LEAST_TAGS]
    for number, image in enumerate(images[:LISTS]):
        tags, spans = rng.sample(sorted(present[image["id"]]), len(present[image["id"]])), []
        if number % 2:
            wrong, place = (
                rng.choice([c for c in classes.values() if c not in tags]),
                rng.randint(0, len(tags)),
            )
            start = sum(len(tag) + 2 for tag in tags[:place])
            tags.insert(place, wrong)
            spans.append((start, start + len(wrong)))
        yield image["file_name"], ", ".join(tags), spans


def recoloured(path: Path, rng: random.Random) -> Iterator[Row]:
    for number, row in enumerate(map(json.loads, path.read_bytes().splitlines())):
        name, spans = row["caption"], []
        if number % 2 and (found := re.search(rf"\b{re.escape(row['colour'])}\b", name)):
            wrong = rng.choice([colour for colour in COLOURS if colour not in name])
            name = name[: found.start()] + wrong + name[found.end() :]
            spans.append((found.start(), found.start() + len(wrong)))
        yield row["file_name"], name, spans


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["tags", "colours"])
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--underscores", action="store_true")
    arguments = parser.parse_args()
    source, rng = arguments.source.resolve(), random.Random(0)
    rows = recoloured(source, rng)
    if arguments.kind == "tags":
        rows = tag_lists(source, rng, "_" if arguments.underscores else " ")
    write_json_lines(
        arguments.out,
        (
            {"file_name": str(source.parent / name), "caption": text, "spans": spans, "kind": arguments.kind}
            for name, text, spans in rows
        ),
    )
