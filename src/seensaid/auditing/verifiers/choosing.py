"""Which verifier an audit uses. Its name is saved with the options, and its URL never is."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from PIL import Image

from seensaid.auditing.options import CheckOptions
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.vlm import CachedModel, ModelChoice, Request, UnavailableError


def with_verifier(options: CheckOptions, choice: ModelChoice, backbone: str) -> CheckOptions:
    """`options` for a new audit, naming the model that will answer, if any. It has answered once by then.

    A model that the user named must work. The default one is optional, since `--thorough` is older than it:
    it is left out when it cannot be downloaded, and with a backbone from a folder, which needs no network.
    """
    is_default = options.verifier is None and choice.url is None
    if not options.thorough or (is_default and Path(backbone).is_dir()):
        return options
    try:
        verifier = replace(choice, name=options.verifier).open()
    except UnavailableError as error:
        if not is_default:
            raise
        log.warning("Going on with no verifier. %s", error)
        return options
    trial = Request(b"red", lambda: Image.new("RGB", (64, 64), "red"), ["Is this image red?"])
    if verifier.ask([trial]) == [[None]]:
        raise InputError(
            f"{verifier.model.name} did not answer yes or no to a trial question. Choose an "
            "instruction-tuned model that takes images, with its reasoning turned off."
        )
    return replace(options, verifier=verifier.model.name, verifier_is_served=choice.url is not None)


def verifier_of(options: CheckOptions, choice: ModelChoice) -> CachedModel | None:
    if options.verifier_is_served and choice.url is None:
        raise InputError(
            f"That audit asked {options.verifier} on a server, whose URL is never stored. "
            "Give --verifier-url."
        )
    if choice.url is not None and not options.verifier_is_served:
        raise InputError("That audit asked no server, and its options are kept. Leave out --verifier-url.")
    return None if options.verifier is None else replace(choice, name=options.verifier).open()
