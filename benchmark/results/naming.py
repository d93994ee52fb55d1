"""A cell's file name says what it was computed from, so that outdated rows are found without opening a file."""

from collections.abc import Iterable, Sequence

_DIGITS = 10


def cell_file(lineage: Sequence[tuple[str, str]], cell: str) -> str:
    """`lineage` pairs the digest of each name (a dataset, a setting, a label) with that of what it now means."""
    return "-".join([*(f"{name[:_DIGITS]}.{meaning[:_DIGITS]}" for name, meaning in lineage), cell])


def outdated(stored: Iterable[str], planned: Iterable[str]) -> list[str]:
    """The stored files in which a name meant something else than it does in the planned ones."""
    meanings = dict(pair for file in planned for pair in _lineage(file))
    return [file for file in stored if any(meanings.get(name, meaning) != meaning for name, meaning in _lineage(file))]


def _lineage(file: str) -> list[tuple[str, str]]:
    return [(pair[:_DIGITS], pair[_DIGITS + 1 :]) for pair in file.split("-")[:-1]]
