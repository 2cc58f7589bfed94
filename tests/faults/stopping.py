"""Runs the command line in a process of its own, and breaks it at a chosen change to the disk."""

import errno
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from seensaid.cli import main

# Every run is forked from one process that has paid for the slow imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "pytest",
        "seensaid.cli",
        "seensaid.api.auditing",
        "seensaid.api.cleaning",
        "seensaid.api.training",
        "transformers.models.auto.modeling_auto",
        "transformers.models.auto.tokenization_auto",
        "transformers.models.clip.modeling_clip",
        "torch._dynamo",
    ]
)
EXIT_CODES = {"kill": -signal.SIGKILL, "ctrl-c": 130, "full disk": 1}


class Run(NamedTuple):
    code: int
    output: str
    steps: int
    """How often it opened a file to write, or renamed one, or deleted one from a folder that it replaced."""


def run(arguments, watched, fault=None, at_step=None):
    steps = _PROCESSES.RawValue("i", 0)
    with tempfile.NamedTemporaryFile() as output:
        process = _PROCESSES.Process(
            target=_child, args=(list(map(str, arguments)), str(watched), fault, at_step, steps, output.name)
        )
        process.start()
        process.join()
        return Run(process.exitcode, Path(output.name).read_text(), steps.value)


def _child(arguments, watched, fault, at_step, steps, output):
    def on_event(event, details):
        if event == "open":
            is_step = str(details[0]).startswith(watched) and details[2] & (os.O_WRONLY | os.O_RDWR)
        elif event == "os.remove":
            is_step = fault != "full disk" and details[1] != -1  # rmtree names files by their folder
        else:
            is_step = event == "os.rename" and str(details[0]).startswith(watched)
        if not is_step:
            return
        steps.value += 1
        if steps.value == at_step:
            if fault == "full disk":
                raise OSError(errno.ENOSPC, "No space left on device")
            signal.raise_signal(signal.SIGKILL if fault == "kill" else signal.SIGINT)

    descriptor = os.open(output, os.O_WRONLY)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    sys.addaudithook(on_event)
    sys.argv = ["seensaid", *arguments]
    main()
