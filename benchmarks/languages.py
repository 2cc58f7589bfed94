"""False alarms and catches for each language of a mixed set, with errors planted here.

    python benchmarks/languages.py ../shared/data/real/languages/pairs.jsonl swapped --half 1

`kind` holds each row's language. Settings were chosen on half 0 of the images.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import seensaid

SWAPPED_SHARE = 0.2


def read_half(path: Path, half: int | None) -> list[dict]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    names = sorted({Path(row["file_name"]).name for row in rows})
    kept = set(names if half is None else names[half::2])
    return [
        {**row, "file_name": str((path.parent / row["file_name"]).resolve())}
        for row in rows
        if Path(row["file_name"]).name in kept
    ]


def swapped(rows: list[dict], rng: np.random.Generator) -> list[dict]:
    """A fifth of each language's captions move round among their images."""
    changed = list(rows)
    for language in dict.fromkeys(row["kind"] for row in rows):
        own = [index for index, row in enumerate(rows) if row["kind"] == language]
        chosen = rng.choice(own, round(SWAPPED_SHARE * len(own)), replace=False)
        for index, source in zip(chosen, np.roll(chosen, 1), strict=True):
            changed[index] = {**rows[index], "caption": rows[source]["caption"], "correct": False}
    return changed


def audited(rows: list[dict], pairs_only: bool) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "pairs.jsonl")
        lines = (json.dumps({"file_name": row["file_name"], "caption": row["caption"]}) for row in rows)
        data.write_text("\n".join(lines), encoding="utf-8")
        return list(seensaid.audit(data, Path(folder, "audit"), pairs_only=pairs_only).findings())


def measures(row: dict, finding: dict) -> dict[str, bool]:
    is_accused = bool({"mismatched", "wrong_word"} & set(finding["issues"]))
    found = {
        "identified": finding["language"] == row["kind"],
        "false_alarms" if row["correct"] else "caught": is_accused,
    }
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("errors", choices=PLANTERS)
    parser.add_argument("--half", type=int, choices=(0, 1))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pairs-only", action="store_true")
    options = parser.parse_args()
    results: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(options.seeds):
        rows = PLANTERS[options.errors](read_half(options.pairs, options.half), np.random.default_rng(seed))
        for row, finding in zip(rows, audited(rows, options.pairs_only), strict=True):
            for name, value in measures(row, finding).items():
                results[row["kind"]][name].append(value)
    for language, figures in results.items():
        print(
            language,
            *(f"{name} {np.mean(values):.3f} of {len(values)}" for name, values in sorted(figures.items())),
            sep="  ",
        )


PLANTERS = {"none": lambda rows, rng: rows, "swapped": swapped}

if __name__ == "__main__":
    main()
