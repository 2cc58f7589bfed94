"""Time `seensaid review` on a large audit, against reading its findings once with the standard library.

    python benchmarks/review.py FOLDER [--pairs 1000000] [--browser]

The findings are generated in FOLDER and kept, with the index, for the next run. `--browser` also opens the
page in Chromium, and needs Selenium.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import resource
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from PIL import Image

import seensaid
from seensaid.data import read_dataset
from seensaid.findings.record import Finding
from seensaid.findings.summary import AuditFacts, DatasetOutline, Tally, summarise
from seensaid.reviewing.index import Index

IMAGES = 499  # a prime, so that pairs with equal scores, which share a page, have different images
THINGS = "cat dog bus kite boat horse table pizza bench train clock sofa bicycle umbrella giraffe".split()
KINDS = 5000


def kinds_of_finding() -> Iterator[dict[str, Any]]:
    """Ten words with three claims. A fifth are mismatched, and a tenth of the rest hold a wrong word."""
    draw = random.Random(0)
    for _ in range(KINDS):
        caption = "A {} and a {} next to the old {}".format(*draw.sample(THINGS, 3))
        match = round(draw.betavariate(0.3, 5) if draw.random() < 0.2 else draw.betavariate(5, 0.3), 6)
        is_wrong, words, start = match >= 0.5 and draw.random() < 0.1, [], 0
        for place, text in enumerate(caption.split()):
            blamed = is_wrong and place == 1
            reliability = 0.1 if blamed else 0.95 if text in THINGS else None
            scores = {"reliability": reliability, "instead": "owl" if blamed else None}
            words.append({"text": text, "start": start, "end": start + len(text), **scores})
            start += len(text) + 1
        yield {
            "caption": caption,
            "match": match,
            "similarity": round(draw.random() / 5, 6),
            "words": words,
            "claims": [
                {"kind": "object"} | {key: value for key, value in word.items() if key != "text"}
                for word in words
                if word["text"] in THINGS
            ],
            "unsaid": [{"word": "tree", "seen": 0.8}] * (draw.random() < 0.2),
            "issues": ["mismatched"] if match < 0.5 else ["wrong_word"] * is_wrong,
        }


def generate(folder: Path, pairs: int) -> None:
    for name in ("images", "audit"):
        (folder / name).mkdir(parents=True)
    for number in range(IMAGES):
        noise = Image.frombytes("RGB", (40, 30), random.Random(number).randbytes(3600))
        noise.resize((640, 480)).save(folder / "images" / f"{number}.jpg")
    kinds, tally = list(kinds_of_finding()), Tally()
    with (folder / "pairs.jsonl").open("wb") as table, (folder / "audit/findings.jsonl").open("wb") as lines:
        for number in range(pairs):
            finding: Finding = {
                "id": str(number),
                "image": f"images/{number % IMAGES}.jpg",
                **kinds[number % KINDS],
            }
            table.write(
                msgspec.json.encode({key: finding[key] for key in ("id", "image", "caption")}) + b"\n"
            )
            lines.write(msgspec.json.encode(finding) + b"\n")
            tally.add(finding)
    dataset = read_dataset(folder.resolve() / "pairs.jsonl")
    facts = AuditFacts(
        noisy_share=0.2,
        noisy_share_interval=None,
        total_pairs=pairs,
        fingerprint=dataset.fingerprint(),
        settings={},
        notes=(),
    )
    summary = summarise(tally, DatasetOutline.of(dataset), facts)
    (folder / "audit/summary.json").write_text(json.dumps(summary))


def timed(label: str, work: Callable[[], Any]) -> tuple[Any, float]:
    """The server runs in this process, so the CPU time covers it and the client."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:44} {wall:8.3f} s wall {cpu:8.3f} s CPU", flush=True)
    return result, cpu


def time_requests(url: str, audit: seensaid.Audit) -> float:
    """Returns the CPU time of opening the page."""

    def send(path: str, body: str | None = None) -> bytes:
        with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
            connection.request(
                "GET" if body is None else "POST",
                f"{path}?{urlsplit(url).query}",
                body,
                {"Content-Type": "application/json"},
            )
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return response.read()

    def ask(name: str, question: object = None) -> Any:
        return json.loads(send(f"/api/{name}", json.dumps(question)))

    def decide(numbers: Iterable[int], action: str) -> None:
        ask("save", [{"key": f"pair:{n}", "before": None, "after": {"action": action}} for n in numbers])

    def open_page() -> None:
        send("/")
        ask("assessments", [key.removeprefix("pair:") for key, _ in ask("state")])
        ask("thumbnails", [[card["picture"], False] for card in ask("pairs", {})["cards"]])

    _, opening = timed("open the page, with its 60 thumbnails", open_page)
    pairs = audit.summary["pairs"]
    decide(range(0, pairs, 100), "drop")
    timed(f"open it with {pairs // 100:,} decisions", open_page)
    timed("save one more", lambda: decide([1], "keep"))
    for label, query in {
        "go to the last page": {"skip": pairs},
        "show the undecided of one tab": {"tab": "mismatched", "status": "undecided"},
        "filter by a word of the chart": {"facet": "wrong:cat"},
        "search for a common word": {"search": "cat"},
        "search for one id": {"search": str(pairs - 1)},
    }.items():
        timed(label, lambda query=query: ask("pairs", query))
    return opening


def time_browser(url: str) -> None:
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update"
    )
    for flag in flags.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    until_shown = """const done = arguments[0];
        const timer = setInterval(() => {
            if (!document.querySelector(".card img[src]")) return;
            clearInterval(timer);
            requestAnimationFrame(() => done(performance.now() / 1000));
        }, 5)"""
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:

        def cpu_seconds() -> float:
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ProcessTime")

        browser.execute_cdp_cmd("Performance.enable", {})
        for label in ("a new Chromium draws cards and images", "it does so again"):
            before = cpu_seconds()
            browser.get(url)
            wall = browser.execute_async_script(until_shown)
            print(f"{label:44} {wall:8.3f} s wall {cpu_seconds() - before:8.3f} s CPU in its renderer")
            url += "&again"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `seensaid review` on a large audit.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--browser", action="store_true")
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        generate(arguments.folder, arguments.pairs)
    audit = seensaid.Audit.open(arguments.folder / "audit")

    def scan() -> int:
        with (audit.folder / "findings.jsonl").open("rb") as lines:
            return sum(json.loads(line)["match"] < 0.5 for line in lines)

    _, peer = timed(f"peer: json.loads on {audit.summary['pairs']:,} findings", scan)
    timed("build the index, or open it if it is there", lambda: Index.open(audit))
    decisions = arguments.folder / "benchmark-decisions.json"
    decisions.unlink(missing_ok=True)
    review, _ = timed(
        "start: read and verify the dataset", lambda: seensaid.review(audit, port=0, decisions=decisions)
    )
    with review:
        opening = time_requests(review.url, audit)
        if arguments.browser:
            time_browser(review.url)
    print(f"opening the page takes {opening / peer:.1%} of the peer's CPU time")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
