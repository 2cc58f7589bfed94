"""The fsspec driver of each kind of URL, and what its failures mean."""

from __future__ import annotations

import errno
import random
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from seensaid.base.errors import InputError, StorageError
from seensaid.base.messages import for_message

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

T = TypeVar("T")

WEB = ("http", "https")
_EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
PROTOCOLS = (*_EXTRAS, "hf", "memory")

ATTEMPTS = 6
FIRST_WAIT_SECONDS = 0.25
_PATIENCE_SECONDS = 30  # the drivers retry too, and the two must not multiply
_SILENCE_SECONDS = 60
_NOT_THERE = (FileNotFoundError, NotImplementedError)  # the Hub's answer for a path above a repository
_TRY_LATER = (408, 425, 429)


def filesystem(protocol: str, user_info: str) -> AbstractFileSystem:
    """fsspec keeps one for each process and set of arguments."""
    import fsspec

    try:
        return fsspec.filesystem(protocol, **_arguments(protocol, user_info))
    except ImportError:
        raise InputError(
            f"{protocol}:// needs a driver that is not installed. "
            f'Install seensaid with the extra: pip install ".[{_EXTRAS[protocol]}]".'
        ) from None


def _arguments(protocol: str, user_info: str) -> dict[str, Any]:
    if protocol in WEB:
        from aiohttp import ClientTimeout

        limit = ClientTimeout(total=None, sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
        # A signature covers the URL as it was spelled, so it must not be encoded again.
        return {"encoded": True, "client_kwargs": {"timeout": limit, "trust_env": True}}
    name, _, secret = map(unquote, user_info.partition(":"))
    keys = {"s3": {"key": name, "secret": secret}, "hf": {"token": secret or name}}
    # Other processes write to the same store, so a listing that was kept would go stale.
    return {"use_listings_cache": False, **(keys.get(protocol, {}) if user_info else {})}


def retrying(action: Callable[[], T], where: object) -> T:
    """Repeat `action` while its faults may pass. What it raises holds no credential, nor do its causes."""
    deadline = None
    for attempt in count(1):
        try:
            return action()
        except (InputError, StorageError, MemoryError):
            raise
        except Exception as error:  # each driver has exceptions of its own
            failure = _lasting(error, str(where))
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            if failure is None and (attempt >= ATTEMPTS or time.monotonic() > deadline):
                failure = StorageError(f"{where} failed {attempt} times ({_described(error)})")
        if failure is not None:
            raise failure
        time.sleep(FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1))
    raise AssertionError


def _lasting(error: BaseException, where: str) -> Exception | None:
    """The error to raise if trying again cannot help."""
    causes = list(_causes(error))
    status = next(filter(None, map(_status, causes)), None)
    if any("Credential" in type(cause).__name__ for cause in causes):
        return InputError(
            f"{where}: no credentials were found. Set them as for the store's own tools, "
            "or set FSSPEC_S3_ANON=true for a public S3 bucket."
        )
    if status in (401, 403) or isinstance(error, PermissionError):
        return PermissionError(errno.EACCES, "access is denied; check the credentials", where)
    # fsspec's HTTP driver reports every failure as a missing file, with the true one as its cause.
    if status in (404, 410) or (status is None and isinstance(causes[-1], _NOT_THERE)):
        return FileNotFoundError(errno.ENOENT, "No such file or folder", where)
    if status is not None and status < 500 and status not in _TRY_LATER:
        return StorageError(f"{where} was refused ({_described(error)})")
    if status is None and type(causes[-1]).__name__ in ("ParamValidationError", "ValueError"):
        return InputError(f"{where} is not a valid address ({_described(error)}). Check it.")
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    """The HTTP status, wherever aiohttp, httpx, gcsfs or botocore keeps it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    # aiohttp too has errors with a `code`, and gives 400 to a response that was cut short.
    own = "code" if type(error).__name__ == "HttpError" else "status"
    found = getattr(error, own, None), getattr(response, "status_code", None)
    return next((each for each in found if isinstance(each, int) and each >= 400), None)


def _described(error: BaseException) -> str:
    *_, first = _causes(error)
    return for_message(" ".join(str(first).split()) or type(first).__name__)[:300]
