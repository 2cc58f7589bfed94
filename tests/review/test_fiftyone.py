"""Runs the recipe in the docs: on FiftyOne where it has a database, else on a stand-in for its four calls."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

DOCS = Path(__file__).parents[2] / "docs" / "findings.md"


class Samples(list):
    add_samples = list.extend

    def match_tags(self, tag):
        return Samples(sample for sample in self if tag in sample["tags"])

    def sort_by(self, field):
        return sorted(self, key=lambda sample: sample[field])


def test_the_recipe_loads_every_finding(audit, data, monkeypatch):
    monkeypatch.setenv("FIFTYONE_DO_NOT_TRACK", "true")
    if not (os.environ.get("FIFTYONE_DATABASE_URI") and find_spec("fiftyone")):
        monkeypatch.setitem(sys.modules, "fiftyone", SimpleNamespace(Dataset=Samples, Sample=dict))
    monkeypatch.chdir(audit.folder.parent)
    recipe = re.search(r"## FiftyOne.*?```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1]
    exec(recipe, made := {})

    samples = {sample["pair_id"]: sample for sample in made["dataset"]}
    assert len(samples) == 8
    assert samples["word"]["filepath"] == str(data.parent.resolve() / "word.png")
    assert (samples["word"]["tags"], samples["word"]["unsaid"]) == (["wrong_word"], ["owl", "lamp"])
    assert [(each["pair_id"], each["pair_match"]) for each in made["worst"]] == [
        ("worst", 0.02),
        ("near", 0.45),
    ]
