"""The command line: parse, call the public function of the same name, print. Only this layer exits."""

from __future__ import annotations

import io
import logging
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

import seensaid
from seensaid.base.errors import InputError
from seensaid.base.messages import for_message
from seensaid.cli import (
    auditing,
    caching,
    cleaning,
    comparing,
    corruption,
    demonstration,
    inspection,
    models,
    reproduction,
    reviewing,
    scoring,
    training,
)
from seensaid.cli.output import EscapingStream

BAD_INPUT = 2
SYSTEM_FAILURE = 1

app = typer.Typer(
    help="Find and fix wrong captions in image-text data, and train models on noisy captions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(help="Train a tagger or a captioner.", no_args_is_help=True, rich_markup_mode=None)
train.command()(training.tagger)
train.command()(training.captioner)
app.add_typer(train, name="train")
for command in (
    demonstration.demo,
    inspection.inspect,
    auditing.audit,
    reviewing.review,
    cleaning.clean,
    comparing.compare,
    models.tag,
    models.caption,
    models.evaluate,
    scoring.score,
    corruption.corrupt,
    reproduction.reproduce,
    caching.cache,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("seensaid", seensaid.__version__)
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("seensaid")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        with redirect_stdout(EscapingStream(sys.stdout)):
            app(prog_name="seensaid")
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except OSError as error:
        _fail(f"{error}. Fix that and run the same command again.", SYSTEM_FAILURE)
    except MemoryError:
        _fail("Out of memory. Free some, or give less data, and run the command again.", SYSTEM_FAILURE)
    except RuntimeError as error:
        from seensaid.base.devices import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        _fail("The GPU is out of memory. Free some, or pass --device cpu.", SYSTEM_FAILURE)


def _fail(message: str, code: int) -> None:
    print("seensaid:", for_message(message), file=sys.stderr)
    sys.exit(code)
