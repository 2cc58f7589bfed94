"""Rebuild a backbone's classifier of texts that describe no picture.

    python scripts/fit_descriptiveness.py coco10k/captions_val.json mirflickr/tags_train.jsonl captions.tsv

The positives are model-written, in descriptiveness_examples.txt. The negatives are that file's
descriptions, captions and tag lists from the first two datasets, and the first rows of the Conceptual
Captions validation TSV. The cut is set out of fold, so that 1% of those web captions pass it: about that
many of them do describe no picture.

It needs scikit-learn, which the `test` extra installs.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from seensaid.auditing.texts.descriptiveness import FOLDER, Classifier
from seensaid.base import defaults
from seensaid.base.files import write_json
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.language import with_spaces

CAPTIONS, TAG_LISTS, WEB_CAPTIONS = 500, 200, 1000
WEB_SHARE_FLAGGED = 0.01


def written_examples():
    groups = {}
    for line in Path(__file__).with_name("descriptiveness_examples.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = groups[line.strip("[]")] = []
        elif not line.startswith("#"):
            group.append(line)
    return groups


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("captions", "tags", "web"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    arguments = parser.parse_args()
    web_rows = arguments.web.read_text("utf-8").splitlines()[:WEB_CAPTIONS]
    groups = written_examples() | {
        "captions": read_dataset(arguments.captions).captions.to_pylist()[::5][:CAPTIONS],
        "tags": [each for each in read_dataset(arguments.tags).captions.to_pylist() if each][:TAG_LISTS],
        "web": [row.partition("\t")[0] for row in web_rows],
    }
    names = np.repeat(list(groups), [len(texts) for texts in groups.values()])
    labels = np.char.startswith(names, "describes nothing")
    encoder = Encoder(arguments.backbone)
    vectors = encoder.texts([with_spaces(text) for texts in groups.values() for text in texts])[:].astype("f")
    # The written descriptions are few, and each stands for a whole domain.
    weights = np.where(np.char.startswith(names, "describes"), 4.0, 1.0)
    model, folds = LogisticRegression(C=10, max_iter=1000), StratifiedKFold(10, shuffle=True, random_state=0)
    held_out = cross_val_predict(
        model, vectors, labels, cv=folds, method="decision_function", params={"sample_weight": weights}
    )
    cut = np.quantile(held_out[names == "web"], 1 - WEB_SHARE_FLAGGED)
    for name, texts in groups.items():
        print(f"{(held_out[names == name] > cut).sum():4} of {len(texts):4} flagged out of fold: {name}")
    model.fit(vectors, labels, sample_weight=weights)
    classifier = Classifier(
        backbone=encoder.backbone.name,
        revision=encoder.backbone.revision,
        weights=model.coef_[0].astype(float).round(4).tolist(),
        cut=round(float(cut - model.intercept_[0]), 4),
    )
    write_json(FOLDER / f"{Path(arguments.backbone).name}.json", asdict(classifier))


if __name__ == "__main__":
    main()
