"""The errors that a caller is expected to handle."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file or value, the cause and the fix."""
