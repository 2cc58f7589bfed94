"""The errors that a caller is expected to handle."""

from seensaid.base.messages import for_message


class InputError(ValueError):
    """Bad input. The message is one line that names the file or value, the cause and the fix."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(for_message(each) if isinstance(each, str) else each for each in args))


class StorageError(OSError):
    """A remote store kept failing. It says nothing about the file, so no image is blamed for it."""


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs a package that is not installed. "
        f'Install seensaid with the extra: pip install ".[{extra}]".'
    )
