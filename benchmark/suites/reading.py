"""Suites from a YAML file, a built-in name or Python values."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from benchmark.suites.builtin import BUILTIN
from benchmark.suites.suite import Suite
from graphs.errors import UserError, unknown

Source = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Suites:
    """The documents of one file. They share a run and a result folder."""

    name: str
    folder: Path  # what relative paths start from
    parts: list[Suite]
    written: list[Mapping[str, Any]]


def read_suites(source: Source, only: Mapping[str, Sequence[Any]] | None = None) -> Suites:
    """`only` keeps some `datasets`, `victims` or `attackers` by name, and replaces `seeds` or `budgets`."""
    if isinstance(source, str | os.PathLike):
        path = _locate(source)
        name, where, folder, documents = path.stem, os.fspath(source), path.parent, _documents(path)
    else:
        name, where, folder = "suite", "suite", Path.cwd()
        documents = [source] if isinstance(source, Mapping) else list(source)
    if not documents or not all(isinstance(document, Mapping) for document in documents):
        raise UserError(f"{where}: a suite is a mapping with the keys task, datasets, victims, attackers and budgets")

    only = {key: list(values) for key, values in (only or {}).items() if values}
    for key in only.keys() - (narrowable := ("datasets", "victims", "attackers", "seeds", "budgets")):
        raise unknown("option", key, narrowable)
    replaced = {key: only.pop(key) for key in ("seeds", "budgets") if key in only}
    parts = [Suite.parse({**document, **replaced}, where) for document in documents]
    for key, names in only.items():
        parts = _narrowed(parts, key, names)
    return Suites(
        name, folder, parts, [{**document, **replaced, **({"only": only} if only else {})} for document in documents]
    )


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path.resolve()
    if str(source) in BUILTIN:
        return BUILTIN[str(source)]
    if path.suffix or len(path.parts) > 1:
        raise UserError(f"there is no suite file {source}")
    raise unknown("built-in suite", str(source), BUILTIN)


def _documents(path: Path) -> list[Any]:
    try:
        with path.open("rb") as file:
            return [document for document in YAML(typ="safe", pure=True).load_all(file) if document is not None]
    except (OSError, YAMLError) as error:
        raise UserError(f"cannot read the suite {path.name}: {error}") from None


def _narrowed(parts: list[Suite], key: str, names: list[str]) -> list[Suite]:
    def called(entry: Any) -> set[str]:
        return {entry.name, entry.name.lower(), entry.name.rpartition(":")[2], getattr(entry, "label", None)} - {None}

    present = {name for part in parts for entry in getattr(part, key) for name in called(entry)}
    for name in set(names) - present:
        raise unknown(f"{key[:-1]} in this suite:", name, present)
    kept = [[entry for entry in getattr(part, key) if called(entry) & set(names)] for part in parts]
    return [part.model_copy(update={key: entries}) for part, entries in zip(parts, kept, strict=True) if entries]
