"""Time `seensaid score` against pycocoevalcap, each as a whole process, from the files to six scores.

    python benchmarks/score.py CANDIDATES REFERENCES

Both files are COCO JSON. The peer needs Java for its tokeniser.
"""

from __future__ import annotations

import argparse
import json
from statistics import median

from processes import Run, measure

PEER = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

candidates = {row["image_id"]: [row] for row in json.load(open(sys.argv[1], "rb"))}
references = {image: [] for image in candidates}
for row in json.load(open(sys.argv[2], "rb"))["annotations"]:
    references.get(row["image_id"], []).append(row)
tokens = [PTBTokenizer().tokenize(captions) for captions in (references, candidates)]
scores = {f"bleu{n}": value for n, value in enumerate(Bleu(4).compute_score(*tokens, verbose=0)[0], 1)}
scores |= {"rouge_l": Rouge().compute_score(*tokens)[0], "cider": Cider().compute_score(*tokens)[0]}
print(json.dumps(scores))
"""


def summarise(name: str, runs: tuple[Run, ...]) -> Run:
    wall, cpu, megabytes, outputs = zip(*runs, strict=True)
    run = Run(median(wall), median(cpu), max(megabytes), outputs[0])
    print(f"{name:14} {run}")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `seensaid score` against pycocoevalcap.")
    parser.add_argument("candidates")
    parser.add_argument("references")
    parser.add_argument("--repeats", type=int, default=5, help="The median of this many runs is printed.")
    arguments = parser.parse_args()
    files = [arguments.candidates, arguments.references]

    # The two take turns, so that a change in the machine's load reaches both.
    turns = [
        (measure("-m", "seensaid", "score", *files, "--json"), measure("-c", PEER, *files))
        for _ in range(arguments.repeats)
    ]
    ours, peer = map(summarise, ("seensaid", "pycocoevalcap"), zip(*turns, strict=True))
    wall_ratio, cpu_ratio = peer.wall_seconds / ours.wall_seconds, peer.cpu_seconds / ours.cpu_seconds
    print(f"{'ratio':14} {wall_ratio:6.1f} x wall {cpu_ratio:6.1f} x CPU")
    gap = max(abs(json.loads(ours.output)[name] - value) for name, value in json.loads(peer.output).items())
    print(f"largest difference in a score: {gap:.1e}")
    summarise("--help", tuple(measure("-m", "seensaid", "--help") for _ in range(arguments.repeats)))


if __name__ == "__main__":
    main()
