"""Time seensaid's encoder against the bare loop, on a GPU if there is one.

    python benchmarks/encode.py DATA [--backbone NAME] [--precision NAME] [--count N]

Both read, decode and encode the same images, and the same captions. Loading the model is not timed.
"""

from __future__ import annotations

import argparse
import io
import resource
import tempfile
import time
from collections.abc import Callable

import numpy as np
from bare_loop import BareLoop

from seensaid.base import defaults
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.features.search import unit


def compare(name: str, clock: Callable[[], float], *contenders: Callable[[], np.ndarray]) -> None:
    rates, vectors = [], []
    for contender in contenders:
        started = clock()
        vectors.append(unit(contender()))
        rates.append(len(vectors[-1]) / (clock() - started))
    cosines = (vectors[0] * vectors[1]).sum(1)
    print(
        f"{name:7} seensaid {rates[0]:5.1f}/s, loop {rates[1]:5.1f}/s, ratio {rates[0] / rates[1]:.2f}; "
        f"cosine mean {cosines.mean():.4f}, lowest {cosines.min():.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time seensaid's encoder against the bare loop.")
    parser.add_argument("data")
    parser.add_argument("--backbone", default=defaults.BACKBONE, help="A SigLIP or DINOv2 model.")
    parser.add_argument(
        "--count", type=int, default=128, help="Images, each with one caption. Give a GPU thousands."
    )
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--cpu-time", action="store_true", help="Compare CPU time, for a busy machine.")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    whole = read_dataset(arguments.data)
    dataset = whole.take(np.unique(whole.image_index, return_index=True)[1][: arguments.count])
    texts = [" ".join(caption.lower().split()) for caption in dataset.captions.to_pylist()]
    with tempfile.TemporaryDirectory() as cache:
        encoder = Encoder(arguments.backbone, precision=arguments.precision, cache=cache)
        peer = BareLoop(encoder.backbone.folder, encoder.device)
        # Both load and warm up before the timing starts.
        first = next(whole.read_images([whole.image_count - 1]))
        encoder._image_runner(encoder.pixels(first)[None].copy())
        peer.images([io.BytesIO(first)])
        compare(
            "images",
            clock,
            lambda: encoder.images(dataset, grid=False).pooled[:],
            lambda: peer.images(
                [io.BytesIO(each) for each in dataset.read_images(range(len(dataset)))]
            ).numpy(),
        )
        if encoder.backbone.has_text:
            encoder.texts(["loads the text tower"])
            compare("texts", clock, lambda: encoder.texts(texts)[:], lambda: peer.texts(texts).numpy())
    print(f"Peak memory of both: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
