"""Which checks there are: those in `checks/`, and those that a program has registered."""

from __future__ import annotations

import pkgutil
from collections.abc import Sequence
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any

from seensaid.auditing import checks
from seensaid.auditing.check import Check
from seensaid.auditing.context import Context
from seensaid.base.errors import InputError
from seensaid.findings.issues import ISSUES, Issue
from seensaid.findings.record import Finding

Registration = tuple[Check[Any], tuple[Issue, ...]]

_registered: dict[str, Registration] = {}


def register_check(check: Check[Any], *issues: Issue) -> None:
    """Run `check` in this program's audits. `issues` are those that it raises. The same name replaces it."""
    name = getattr(check, "name", "")
    if not isinstance(check, Check) or not name.isidentifier():
        raise InputError("Register an instance of a subclass of seensaid.Check, whose `name` is one word.")
    if name.lower() in (*_built_in(), "auditor"):  # Each names a file of the saved state.
        raise InputError(f"seensaid uses the name {name!r} itself. Give your check another one.")
    others = [issue for other, (_, rows) in _registered.items() if other != name for issue in rows]
    taken = {issue.name for issue in (*ISSUES, *others)} | Finding.__annotations__.keys()
    if clashes := [issue.name for issue in issues if issue.name in taken]:
        raise InputError(f"The name {clashes[0]!r} is in use. Give that issue another name.")
    if unknown := set(check.after) - _built_in().keys() - (_registered.keys() - {name}):
        raise InputError(
            f"Check {name!r} runs after {unknown.pop()!r}, which is unknown. Register that first."
        )
    _registered[name] = check, issues


def registrations() -> list[Registration]:
    return list(_registered.values())


def all_checks() -> list[Check[Any]]:
    """In the order in which they run. A program's checks follow seensaid's."""
    return [*_built_in().values(), *(check for check, _ in _registered.values())]


def checks_for(names: Sequence[str], context: Context) -> list[Check[Any]]:
    """Those of the named checks, and of the checks that they run after, which apply."""
    needed = set(names)
    for check in reversed(all_checks()):
        needed |= set(check.after) if check.name in needed and check.applies(context) else set()
    return [check for check in all_checks() if check.name in needed and check.applies(context)]


def check_versions() -> list[tuple[str, int]]:
    """A stopped run goes on only with the same checks."""
    return [(check.name, check.version) for check in all_checks()]


def all_issues() -> list[Issue]:
    return [*ISSUES, *(issue for _, issues in _registered.values() for issue in issues)]


@cache
def _built_in() -> dict[str, Check[Any]]:
    modules = [
        import_module(f"{checks.__name__}.{each.name}") for each in pkgutil.iter_modules(checks.__path__)
    ]
    found = {
        value.name: value()
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Check) and value.__module__ == module.__name__
    }
    order = TopologicalSorter({name: check.after for name, check in found.items()}).static_order()
    return {name: found[name] for name in order}
