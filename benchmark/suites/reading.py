"""Suites from a YAML file, a built-in name or Python values."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from benchmark.suites.builtin import BUILTIN
from benchmark.suites.suite import Suite, listed
from graphs.errors import UserError, unknown

Source = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Suites:
    """The documents of one file. They share a run and a result folder."""

    name: str
    folder: Path  # what relative paths start from
    parts: list[Suite]
    written: list[Mapping[str, Any]]


def read_suites(source: Source, only: Mapping[str, Any] | None = None) -> Suites:
    """`only` keeps some `datasets`, `victims` or `attackers` by name, and replaces `seeds` or `budgets`."""
    if isinstance(source, str | os.PathLike):
        path = _locate(source)
        name, where, folder, documents = path.stem, os.fspath(source), path.parent, _documents(path)
    else:
        name, where, folder = "suite", "suite", Path.cwd()
        documents = listed(source)
    if not documents or not all(isinstance(document, Mapping) for document in documents):
        raise UserError(f"{where}: a suite is a mapping with the keys task, datasets, victims, attackers and budgets")

    only = {key: listed(values) for key, values in (only or {}).items() if values is not None and listed(values)}
    for key in only.keys() - (narrowable := ("datasets", "victims", "attackers", "seeds", "budgets")):
        raise unknown("option", key, narrowable)
    replaced: dict[str, Any] = {key: only.pop(key) for key in ("seeds", "budgets") if key in only}
    parts = [
        Suite.parse({**document, **replaced}, where if len(documents) == 1 else f"{where}, document {number}")
        for number, document in enumerate(documents, 1)
    ]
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
        typed, literal = ([*YAML(typ=kind, pure=True).load_all(path.read_bytes())] for kind in ("safe", "base"))
    except (OSError, ValueError, YAMLError) as error:
        raise UserError(f"cannot read the suite {path.name}: {error}") from None
    for document, as_written in zip(typed, literal, strict=True):
        # Node ids are text, and YAML would make 7 of 007.
        if isinstance(document, dict) and isinstance(as_written.get("targets"), list):
            document["targets"] = as_written["targets"]
    return [document for document in typed if document is not None]


def _narrowed(parts: list[Suite], key: str, names: list[str]) -> list[Suite]:
    def called(entry: Any) -> set[str]:
        return {
            name.lower() for name in (entry.name, entry.name.rpartition(":")[2], getattr(entry, "label", "")) if name
        }

    wanted = {str(name).lower() for name in names}
    present = {name for part in parts for entry in getattr(part, key) for name in called(entry)}
    for name in sorted(wanted - present):
        raise UserError(f"cannot narrow the suite: {unknown(key[:-1], name, present)}")
    kept = [[entry for entry in getattr(part, key) if called(entry) & wanted] for part in parts]
    return [part.model_copy(update={key: entries}) for part, entries in zip(parts, kept, strict=True) if entries]
