"""Time `seensaid score` against pycocoevalcap, each as a whole process, from the files to six scores.

    python benchmarks/score.py CANDIDATES REFERENCES

Both files are COCO JSON. The peer needs Java for its tokeniser. Linux only, for the units of peak memory.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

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


class Run(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float
    scores: dict[str, float]


def measure(arguments: list[str]) -> Run:
    """CPU time includes the process's children. Memory is the peak of the largest process."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
        output, _ = process.communicate()
    if status:
        sys.exit("A scorer failed; its message is above.")
    return Run(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, json.loads(output))


def summarise(name: str, runs: tuple[Run, ...]) -> Run:
    wall, cpu, megabytes, scores = zip(*runs, strict=True)
    run = Run(median(wall), median(cpu), max(megabytes), scores[0])
    print(f"{name:14} {run.wall_seconds:6.2f} s wall {run.cpu_seconds:6.2f} s CPU {run.megabytes:5.0f} MB")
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
        (measure(["-m", "seensaid", "score", *files, "--json"]), measure(["-c", PEER, *files]))
        for _ in range(arguments.repeats)
    ]
    ours, peer = map(summarise, ("seensaid", "pycocoevalcap"), zip(*turns, strict=True))
    wall_ratio, cpu_ratio = peer.wall_seconds / ours.wall_seconds, peer.cpu_seconds / ours.cpu_seconds
    print(f"{'ratio':14} {wall_ratio:6.1f} x wall {cpu_ratio:6.1f} x CPU")
    gap = max(abs(ours.scores[name] - value) for name, value in peer.scores.items())
    print(f"largest difference in a score: {gap:.1e}")


if __name__ == "__main__":
    main()
