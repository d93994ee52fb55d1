"""The error for anything that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad input. The message names the cause, so the command line prints it with no traceback."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, offering the nearest match."""
    names = sorted(known)
    folded, given = {known_name.lower(): known_name for known_name in names}, str(name).lower()
    swapped = [candidate for candidate in folded if sorted(candidate) == sorted(given)]  # difflib misses these
    if nearest := swapped or get_close_matches(given, folded, n=1):
        return UserError(f"unknown {kind} {name!r}; did you mean {folded[nearest[0]]!r}?")
    choices = f"choose from {', '.join(names)}" if names else "there are none"
    return UserError(f"unknown {kind} {name!r}; {choices}")
