"""Reads a release's samples and describes its API. Only public names are used, so any release can run it."""

import dataclasses
import inspect
import json
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import typer
from huggingface_hub import constants

import seensaid
from seensaid import cli

RELEASE = Path(__file__).with_name("release-0.1.0")
BACKBONE, VISION_BACKBONE, DETECTOR = "samples/tiny-clip", "samples/tiny-vit", "samples/tiny-detr"


def unpack(folder):
    with tarfile.open(RELEASE / "samples.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def stay_inside(folder, patch):
    """Work in `folder`, offline, with its own model cache and feature cache, and with no Java."""
    patch.chdir(folder)
    patch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
    patch.setattr(constants, "HF_HUB_OFFLINE", True)
    patch.setenv("SEENSAID_CACHE", str(folder / "cache"))
    patch.setenv("PATH", "")


def tags_of(model):
    rows = seensaid.tag(model, "data/few.jsonl", all_words=True)
    return [{tag["word"]: [tag["seen"], tag["said"]] for tag in row["tags"]} for row in rows]


def captions_of(model):
    return [row["caption"] for row in seensaid.caption(model, "data/few.jsonl")]


def losses_of(model):
    return [epoch["loss"] for epoch in json.loads((model / "model.json").read_text())["training"]["history"]]


def functions():
    """Each public function's parameters, in order: whether each may be given by position, and its default."""
    found = {name: getattr(seensaid, name) for name in seensaid.__all__ if name[0].islower()}
    found |= {"Audit": seensaid.Audit, "Audit.open": seensaid.Audit.open}
    return {
        name: {
            each.name: {"positional": each.kind != each.KEYWORD_ONLY}
            | ({} if each.default is each.empty else {"default": _plain(each.default)})
            for each in inspect.signature(function).parameters.values()
        }
        for name, function in found.items()
    }


def commands(group=None, prefix=""):
    """Each command's arguments, in order, and its flags."""
    found = {}
    for name, command in (group or typer.main.get_command(cli.app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name}_")
            continue
        found[prefix + name] = {
            each.name: {
                "flag": each.opts[0] if each.opts[0].startswith("-") else None,
                "takes_value": not getattr(each, "is_flag", False),
                "repeats": each.multiple or each.nargs == -1,
                "required": each.required,
                "default": _plain(each.default),
            }
            for each in command.params
        }
    return found


def _plain(value):
    return json.loads(json.dumps(value, default=str))


def fields_of(result, path="result"):
    """The path and type of everything in a result that is not None, such as `result[].tags[].seen: float`."""
    if isinstance(result, Mapping):
        kind, parts = "dict", [(f".{name}", value) for name, value in result.items()]
    elif isinstance(result, seensaid.Audit):
        parts = {"folder": result.folder, "verdict": result.verdict, "summary": result.summary}
        parts |= {"findings()": result.findings(), "columns": dict.fromkeys(result.to_dataframe(), "")}
        kind, parts = "object", [(f".{name}", value) for name, value in parts.items()]
    elif hasattr(result, "obstacles"):
        kind = "object"
        parts = [
            (".obstacles", result.obstacles),
            (".summary()", result.summary()),
            (".rows()", result.rows()),
        ]
    elif dataclasses.is_dataclass(result):
        kind, parts = "object", [(f".{name}", value) for name, value in vars(result).items()]
    elif hasattr(result, "_asdict"):
        # Programs may unpack a named tuple, so its length is part of it.
        kind, parts = f"tuple of {len(result)}", [(f".{k}", v) for k, v in result._asdict().items()]
    elif isinstance(result, list | tuple | Iterator):
        kind = "iterator" if isinstance(result, Iterator) else "sequence"
        parts = [("[]", each) for each in result]
    elif result is None:
        return []
    else:
        kinds = {"bool": bool, "int": int, "float": float, "str": str, "path": Path}
        kind, parts = next(name for name, each in kinds.items() if isinstance(result, each)), []
    return sorted({f"{path}: {kind}"}.union(*(fields_of(value, path + step) for step, value in parts)))


class Call(NamedTuple):
    function: str
    arguments: dict
    """`{out}` in a value stands for an empty folder."""

    def filled(self, out):
        out.mkdir(parents=True)
        return {k: v.format(out=out) if isinstance(v, str) else v for k, v in self.arguments.items()}

    def run(self, out):
        return getattr(seensaid, self.function)(**self.filled(out))


_READING = {"images": "data/images", "split": "train", "image_column": "shot", "caption_column": "blurb"}
_TABLE = {"data": "table/rows.jsonl", **_READING}
_RUNNING = {"device": "cpu", "cache": "other-cache"}
_WRITING = {"out": "{out}/result", "overwrite": True}
_FEATURES = {"backbone": BACKBONE, "precision": "float32", "seed": 1, **_RUNNING}
_TRAINING = _FEATURES | _WRITING | {"grid": 2, "epochs": 1, "batch_size": 4, "learning_rate": 0.01}
_VALIDATION = {"val": "table/rows.jsonl", "val_split": "val"}
_MODEL = _TABLE | _RUNNING | {"backbone": BACKBONE}
_LABELS = {"objects": "data/objects.jsonl", "category_words": "data/category_words.json"}
_CLEANING = {"data": "data/noisy.jsonl", "findings": "audit", **_WRITING}

# Between them, these calls give every argument a value. The demo and the rest of `reproduce` take minutes,
# and have tests of their own.
CALLS = {
    "inspect": Call("inspect", _TABLE),
    "audit": Call("audit", {"data": "data/noisy.jsonl", "keep": ["wall"], **_WRITING, **_FEATURES}),
    "audit-thorough": Call(
        "audit", _TABLE | _WRITING | _FEATURES | {"thorough": True, "tagger": "taggers/robust"}
    ),
    "audit-sample": Call("audit", _TABLE | _WRITING | _FEATURES | {"pairs_only": True, "sample": 24}),
    "clean": Call(
        "clean",
        _CLEANING
        | {"decisions": "decisions.json", "fix_words": True, "append_unsaid": True, "min_match": 0.3}
        | {"changes": "{out}/changes.csv", "images": "data", "image_column": "image"}
        | {"caption_column": "caption"},
    ),
    "clean-ids": Call("clean", _CLEANING | {"ids_only": True}),
    "clean-dry": Call("clean", _TABLE | _WRITING | {"findings": "table-audit", "dry_run": True}),
    "corrupt": Call("corrupt", _TABLE | _WRITING | _FEATURES | {"noise": "lookalike", "ratio": 0.5}),
    "corrupt-objects": Call(
        "corrupt", _TABLE | _WRITING | {"noise": "asymmetric", "ratio": 0.5, "objects": "data/objects.jsonl"}
    ),
    "train-tagger": Call(
        "train_tagger",
        _TABLE
        | _TRAINING
        | _VALIDATION
        | {"method": "latent", "head": "classifier", "relevance": "constant", "tune_trunk": True, "words": 6},
    ),
    "train-captioner": Call(
        "train_captioner",
        _TABLE
        | _TRAINING
        | _VALIDATION
        | {"arch": "dlct", "size": "tiny", "method": "nic", "nic_options": ["no-h"], "detector": DETECTOR},
    ),
    "train-second-stage": Call(
        "train_captioner",
        {"data": "data/rooms.jsonl", "self_critical": "captioners/lstm", "method": "robust", **_WRITING}
        | {"tagger": "taggers/robust", "epochs": 1, "batch_size": 2},
    ),
    "tag": Call("tag", _MODEL | {"model": "taggers/robust", "all_words": True}),
    "tag-heat-map": Call(
        "tag", {"model": "taggers/plain", "data": "data/images/0.png", "heat_map": "red", **_WRITING}
    ),
    "caption": Call("caption", _MODEL | {"model": "captioners/robust", "beams": 2}),
    "evaluate-tagger": Call(
        "evaluate",
        _MODEL
        | _LABELS
        | {"model": "taggers/plain", "ceiling": "table/rows.jsonl", "ceiling_objects": "data/objects.jsonl"},
    ),
    "evaluate-captioner": Call("evaluate", _MODEL | {"model": "captioners/nic", "beams": 1}),
    "score": Call(
        "score",
        {"candidates": "table/candidates.jsonl", "references": "table/rows.jsonl", **_READING}
        | {"meteor": True, "spice": True, "intervals": True, "baseline": "table/baseline.jsonl"}
        | {"per_image": True, "resamples": 20, "seed": 1},
    ),
    "reproduce": Call(
        "reproduce",
        {"experiment": "misra-figure4", "data": "data", "tags": "data", **_WRITING, **_RUNNING}
        | {"backbone": BACKBONE, "weak_backbone": VISION_BACKBONE, "detector": DETECTOR, "grid": 2}
        | {"tune_trunk": True, "epochs": 1, "size": "tiny", "seed": 1, "scale": "auto", "seeds": 1},
    ),
    "cache": Call("cache", {"cache": "cache"}),
    "cache-clear": Call("cache", {"cache": "{out}", "clear": True}),
}
