"""SPICE through its official program. Its CoreNLP models are the user's to install."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from seensaid.metrics.corpus import Corpus
from seensaid.metrics.java import NotComputedError, run_jar, shipped_file
from seensaid.metrics.statistics import Statistics

_FIX = "Put Java 8 first on the PATH, with 8 GB of memory free: SPICE fails on recent versions."


def spice(corpus: Corpus) -> Statistics:
    if not shipped_file("spice/lib/stanford-corenlp-3.6.0-models.jar").is_file():
        raise NotComputedError(
            "SPICE's CoreNLP 3.6.0 models are not installed. "
            "Run: python -m pycocoevalcap.spice.get_stanford_models"
        )
    requests = [
        {"image_id": image, "test": " ".join(candidate), "refs": [" ".join(tokens) for tokens in references]}
        for image, (candidate, references) in enumerate(
            zip(corpus.candidates, corpus.references, strict=True)
        )
    ]
    jar = shipped_file("spice/spice-1.0.jar")
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "captions.json"), Path(folder, "scores.json")
        source.write_text(json.dumps(requests), encoding="utf-8")
        run_jar(jar, [str(source), "-out", str(target), "-silent"], heap="8G", images=len(corpus), fix=_FIX)
        try:
            f1 = {int(row["image_id"]): row["scores"]["All"]["f"] for row in json.loads(target.read_bytes())}
            values = np.asarray_chkfinite([float(f1[image]) for image in range(len(corpus))])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise NotComputedError(f"{jar.name} did not answer for every image. {_FIX}") from error
    return Statistics.mean_of(values)
