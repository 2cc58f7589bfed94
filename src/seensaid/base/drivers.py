"""The fsspec driver of each kind of URL, and what its failures mean."""

from __future__ import annotations

import errno
import logging
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote

import fsspec
import tenacity

from seensaid.base.errors import InputError, StorageError, missing_extra
from seensaid.base.messages import for_message

T = TypeVar("T")

WEB = ("http", "https")
_EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
PROTOCOLS = (*_EXTRAS, "hf", "memory")

FIRST_WAIT_SECONDS = 0.25
_ATTEMPTS = 6
# The drivers retry too, and the two must not multiply. An upload that fails late still gets a second try.
_STOP = tenacity.stop_after_attempt(_ATTEMPTS) | (
    tenacity.stop_after_attempt(2) & tenacity.stop_after_delay(30)
)
_SILENCE_SECONDS = 60
_NOT_THERE = (FileNotFoundError, NotImplementedError)  # the Hub's answer for a path above a repository
_TRY_LATER = (408, 425, 429)

logging.getLogger("gcsfs").addHandler(logging.NullHandler())  # it logs a traceback with each refusal


def driver(protocol: str, user_info: str) -> fsspec.AbstractFileSystem:
    """fsspec keeps one for each process and set of arguments."""
    name, _, secret = map(unquote, user_info.partition(":"))
    if protocol == "hf":
        return hub_driver(secret or name or None)
    keys = {"key": name, "secret": secret} if protocol == "s3" and user_info else {}
    try:
        # Other processes write to the same store, so a listing that was kept would go stale.
        arguments = _web_arguments() if protocol in WEB else {"use_listings_cache": False, **keys}
        return fsspec.filesystem(protocol, **arguments)
    except ImportError:
        raise missing_extra(f"{protocol}://", _EXTRAS[protocol]) from None


@cache
def hub_driver(token: str | None) -> fsspec.AbstractFileSystem:
    """One for all threads. It keeps listings whatever it is told, until `hub_driver.cache_clear()`."""
    return fsspec.filesystem("hf", token=token, skip_instance_cache=True)


def _web_arguments() -> dict[str, Any]:
    from aiohttp import ClientTimeout

    limit = ClientTimeout(total=None, sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
    # A server that compresses counts a range in the compressed bytes.
    client = {"timeout": limit, "trust_env": True, "headers": {"Accept-Encoding": "identity"}}
    # A signature covers the URL as it was spelled, so it must not be encoded again.
    return {"encoded": True, "client_kwargs": client}


def retrying(action: Callable[[], T], where: str) -> T:
    """Repeat `action` while its faults may pass. What it raises holds no credential, nor do its causes."""
    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: _lasting(error, where) is None),
        wait=tenacity.wait_random_exponential(2 * FIRST_WAIT_SECONDS, min=FIRST_WAIT_SECONDS / 2),
        stop=_STOP,
        reraise=True,
    )
    try:
        return attempts(action)
    except Exception as error:  # each driver has exceptions of its own
        count = attempts.statistics["attempt_number"]
        failure = _lasting(error, where) or StorageError(
            f"{where} failed {count} times ({_described(error)})"
        )
    raise failure  # outside the handler, so that the driver's error is not its context


def _lasting(error: BaseException, where: str) -> BaseException | None:
    """The error to raise if trying again cannot help."""
    if isinstance(error, InputError | StorageError | MemoryError) or not isinstance(error, Exception):
        return error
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
    # gcsfs raises plain errors for a 403, and for a 401 whose text has the word "invalid".
    if type(error) is OSError and str(error).startswith("Forbidden: "):
        return 403
    if type(error) is ValueError and "invalid authentication" in str(error):
        return 401
    # aiohttp too has errors with a `code`, and gives 400 to a response that was cut short.
    own = "code" if type(error).__name__ == "HttpError" else "status"
    found = getattr(error, own, None), getattr(response, "status_code", None)
    return next((each for each in found if isinstance(each, int) and each >= 400), None)


def _described(error: BaseException) -> str:
    *_, first = _causes(error)
    return for_message(" ".join(str(first).split()) or type(first).__name__)[:300]
