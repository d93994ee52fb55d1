"""Named datasets: fetched once, prepared once, then read from the cache."""

import os
from dataclasses import replace
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from filelock import FileLock

from graphs.cache import cache_folder, write_whole
from graphs.catalogue import DATASETS
from graphs.errors import UserError, unknown
from graphs.graph import Graph
from graphs.hashing import digest
from graphs.sources import SOURCES, Source
from graphs.synthetic import generate

PREPARATION = 1  # raise it when the same raw files come to give another graph


def load_dataset(name: str) -> Graph:
    """The graph of one of the names in `DATASETS`."""
    if name not in DATASETS:
        raise unknown("dataset", name, DATASETS)
    if name == "demo":
        return generate(600, 5, classes=4, features=200, seed=0)
    try:
        with FileLock(cache_folder() / "graphs" / f"{name}.lock"):
            return _load(name, SOURCES[name])
    except (UserError, OSError) as error:
        raise UserError(f"cannot load dataset {name!r}: {error}") from error


def _load(name: str, source: Source) -> Graph:
    given = os.environ.get("GRAPHSTRESS_DATA")
    root = Path(given).expanduser() if given else cache_folder() / "raw"
    files = source.files(root)
    try:
        for file in files:
            if not file.exists():
                if given:
                    raise UserError(f"{file.name} is not under GRAPHSTRESS_DATA, which turns downloads off")
                source.download(file)
    except UserError as error:
        raise UserError(f"{error}. {source.advice(root)}") from error

    key = digest(PREPARATION, [sha256(file.read_bytes()).hexdigest() for file in files])
    prepared = cache_folder() / "graphs" / f"{name}-{key}.npz"
    if graph := _restore(prepared):
        return graph
    try:
        graph = replace(source.read(*files), notes=())
    except UserError as error:
        if not given:  # so that the next attempt downloads them again
            for file in files:
                file.unlink()
        raise UserError(f"{error}. {source.advice(root)}") from error
    _store(prepared, graph)
    return graph


def _store(path: Path, graph: Graph) -> None:
    content = BytesIO()
    np.savez(content, digest=graph.digest, **graph.to_arrays())  # type: ignore[arg-type]
    write_whole(path, content.getvalue())


def _restore(path: Path) -> Graph | None:
    """None if the file is absent or damaged in any way."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            graph = Graph.from_arrays(arrays)
            return graph if graph.digest == arrays["digest"] else None
    except Exception:
        return None
