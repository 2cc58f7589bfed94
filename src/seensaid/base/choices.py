"""Checks for settings, with one wording for their errors."""

from collections.abc import Collection

from seensaid.base.errors import InputError


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


def require_range(name: str, value: float, lowest: float, highest: float = float("inf")) -> None:
    if not lowest <= value <= highest:
        allowed = f"at least {lowest}" if highest == float("inf") else f"between {lowest} and {highest}"
        raise InputError(f"{name} is {value}, but must be {allowed}.")
