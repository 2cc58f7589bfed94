"""`seensaid demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.cli import options


def demo(
    out: Annotated[Path, Option(help="A folder for the scenes, the audit and the models.")] = Path(
        defaults.DEMO_FOLDER
    ),
    scenes: Annotated[int, Option(help="How many scenes to train on.")] = defaults.DEMO_SCENES,
    backbone: options.Backbone = defaults.BACKBONE,
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Audit, clean and train on generated images with known errors."""
    results = seensaid.demo(
        out, scenes=scenes, backbone=backbone, device=device, cache=cache, seed=seed, overwrite=overwrite
    )
    print("\n1. The audit, which was given no labels and no threshold")
    print("   {verdict}".format_map(results["audit"]))
    print(
        "   It found {found} of the {shuffled} shuffled, and flagged {flagged_wrongly} others.".format_map(
            results["audit"]
        )
    )
    print("\n2. Seen against said. Captions seldom mention the sun unless little else is there.")
    print(f"   {'new scenes with':22}seen  said")
    for scenes_with, sun in results["sun"].items():
        print(f"   {scenes_with:22}{sun['seen']:.2f}  {sun['said']:.2f}")
    print("\n3. Captioners trained on the shuffled captions: new scenes described truly")
    for method, share in results["true_captions"].items():
        print(f"   {method:8}{share:4.0%}")
    print(f"\nOpen {out / 'audit' / 'report.html'} and {out / 'gallery.png'}")
