"""The examples of the README and the docs, run in order, on tiny data with tiny models.

Every command line is parsed and every program compiled, also where it needs more than a test has.
"""

import functools
import importlib.util
import inspect
import json
import re
import shutil
import sys
import tomllib
from itertools import pairwise
from pathlib import Path

import pandas
import pytest
import typer
from docs.examples import PAGES, ROOT, Files, blocks_of, commands_in
from huggingface_hub import constants
from PIL import Image
from tiny import write_rooms
from vlm import tiny_models
from vlm.serving import Server, colours_of, completion, truthful

import seensaid
from seensaid import cli
from seensaid.auditing import registry
from seensaid.base import defaults
from seensaid.base.files import remove
from seensaid.reviewing.server import Review

PLACEHOLDERS = {"DATA": "data.csv", "TEST_DATA": "test.csv", "FILE": "data.csv", "METHOD": "robust"}
OUTPUT_FLAGS = ("--out", "--changes", "--plot")
DOCUMENTED_SERVER = "http://localhost:8000/v1"
# A store, a cluster or minutes of work. Each has tests of its own.
TOO_MUCH = re.compile(r"\w+://|--engine ray|engine=|\b(reproduce|demo|Trainer|captioner cleaned)\b")


@pytest.fixture(scope="module")
def few_rooms(tmp_path_factory):
    return write_rooms(tmp_path_factory.mktemp("few-rooms"), 16)


@pytest.fixture(scope="module")
def earlier_audit(few_rooms, backbone, tmp_path_factory):
    return seensaid.audit(few_rooms, tmp_path_factory.mktemp("earlier") / "audit", backbone=backbone).folder


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    return str(tiny_models.save(tmp_path_factory.mktemp("llava"), *tiny_models.llava()))


class Reader:
    """Follows one page, in the working folder."""

    def __init__(self, files, command, substitutes):
        self.files, self.command, self.substitutes = files, command, substitutes
        frame = pandas.DataFrame(files.rows)
        self.variables = {"seensaid": seensaid, "df": frame, "frame": frame}
        self.variables["pillow_image"] = Image.new("RGB", (24, 24))

    def follow(self, block):
        if block.language in ("sh", "console"):
            for words in commands_in(block):
                self.run_command(words)
        elif block.language == "python":
            self.run_program(block.code)
        elif block.language == "json":
            json.loads(block.code)

    def run_command(self, words):
        match words:
            case ["seensaid", *arguments]:
                self.run_seensaid(arguments)
            case ["torchrun", *arguments]:
                parse(arguments[arguments.index("seensaid") + 1 :])
            case ["python", script, *arguments] if script.endswith(".py"):
                source = (ROOT / script).read_text(encoding="utf-8")
                flags = re.findall(r"--[\w-]+", " ".join(arguments))
                assert [flag for flag in flags if f'"{flag}"' not in source] == [], script
            case ["make", target]:
                assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE), target
            case ["pip", "install", *names]:
                extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
                    "optional-dependencies"
                ]
                named = ",".join(re.findall(r"(?:\.|seensaid)\[(.*?)\]", " ".join(names)))
                assert set(re.findall(r"[\w-]+", named)) <= extras.keys()

    def run_seensaid(self, words):
        words, redirected = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        words = [PLACEHOLDERS.get(word, word) for word in words]
        parse(words)
        if TOO_MUCH.search(" ".join(words).replace(DOCUMENTED_SERVER, "")):
            return
        outputs = {value for flag, value in pairwise(words) if flag in OUTPUT_FLAGS}
        self.files.make_those_in(" ".join(word for word in words if word not in outputs))
        code, output, errors = self.command(*map(self.substituted, words))
        assert code == 0, f"seensaid {' '.join(words)}\n{errors}"
        if redirected:
            Path(redirected).write_text(output, encoding="utf-8")

    def run_program(self, code):
        program = compile(self.substituted(code), "the example", "exec")
        imported = re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE)
        if all(map(importlib.util.find_spec, imported)) and not TOO_MUCH.search(code):
            self.files.make_those_in(code)
            exec(program, self.variables)

    def substituted(self, text):
        for documented, tiny in self.substitutes.items():
            text = text.replace(documented, tiny)
        return text


def parse(words):
    """Raises on an unknown command or flag, a missing argument, or a value of the wrong type."""
    command = typer.main.get_command(cli.app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("seensaid", list(words))


def answer(image, prompt):
    """The tiny backbone knows a caption only with its full stop."""
    caption = "A {} wall over a {} floor.".format(*colours_of(image))
    return truthful(image, prompt) if "yes or no" in prompt else completion(caption)


def scaled_down(function, backbone, url):
    """With tiny models in place of the defaults, one epoch, and a free `out`: a page shows alternatives."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments, **keywords):
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        given = bound.arguments
        is_new_captioner = "self_critical" in given and not (given["self_critical"] or given["from_"])
        if given.get("backbone") == defaults.BACKBONE or is_new_captioner or given.get("from_"):
            given["backbone"] = backbone
        needs_writer = given.get("recaption") or (function.__name__ == "caption" and not given["model"])
        changes = {"epochs": 1, "batch_size": 2, "port": 0, "size": "tiny" if is_new_captioner else None}
        changes |= {"verifier_url": url if given.get("thorough") or given.get("verifier") else None}
        changes |= {"verifier": "rooms-1b" if given.get("verifier") else None}
        changes |= {"writer_url": url if needs_writer else None, "heat_map": given.get("heat_map") and "red"}
        given |= {name: value for name, value in changes.items() if name in given and value is not None}
        if function.__name__ == "load_auditor" and not given["audit"]:
            given["backbone"] = backbone
        if given.get("out"):
            remove(Path(given["out"]))
        return function(*bound.args, **bound.kwargs)

    return call


@pytest.fixture
def reader(few_rooms, earlier_audit, backbone, pretrained, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(Review, "wait", Review.close)
    shutil.copytree(earlier_audit, "audit")
    with Server() as server:
        server.answer = answer
        public = {name: getattr(seensaid, name) for name in seensaid.__all__}
        modules = [module for name, module in sys.modules.items() if name.startswith("seensaid.")]
        for name, function in public.items():
            for module in modules if inspect.isfunction(function) else ():
                if vars(module).get(name) is function:
                    monkeypatch.setattr(module, name, scaled_down(function, backbone, server.url))
        substitutes = {DOCUMENTED_SERVER: server.url, defaults.TUNED_MODEL: pretrained}
        yield Reader(Files(few_rooms), command, substitutes)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("blank_curves", "short_epochs")
def test_the_examples_work(page, reader, earlier_audit):
    is_tutorial = page.name == "start.md"  # each of its blocks uses the output of those before
    if is_tutorial:
        reader.files.caption_photos()
        shutil.copytree(earlier_audit, "sample")  # of shards in a bucket, which a test has not
    for block in blocks_of(page):
        if not is_tutorial:
            shutil.rmtree("audit")  # a block that does not write it means the audit of its own table
            shutil.copytree(earlier_audit, "audit")
        reader.follow(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        text = target.read_text(encoding="utf-8") if anchor and target.is_file() else ""
        headings = [re.sub(r"[^\w -]", "", each).lower() for each in re.findall(r"(?m)^#+ (.*)", text)]
        if not target.exists() or (anchor and anchor not in (each.replace(" ", "-") for each in headings)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_a_wrong_example_fails(reader):
    with pytest.raises(Exception, match="--no-such-flag"):
        reader.run_command(["seensaid", "audit", "s3://bucket/a", "--out", "a", "--no-such-flag"])
    with pytest.raises(AssertionError, match="not a finished audit"):
        reader.run_command(["seensaid", "review", "nowhere"])
    with pytest.raises(AttributeError):
        reader.run_program("seensaid.Audit.open('audit').nothing")
