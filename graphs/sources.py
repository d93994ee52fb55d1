"""Where each named dataset's raw files come from, and how they become a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphs.cache import write_whole
from graphs.errors import UserError
from graphs.graph import Graph
from graphs.npz import read_npz
from graphs.planetoid import PARTS, read_planetoid

PATIENCE = 30  # seconds of silence after which a download fails


@dataclass(frozen=True)
class Source:
    url: str  # of the folder that holds the files
    folder: str  # within the folder of raw files, where PyG's classes look too
    names: tuple[str, ...]
    read: Callable[..., Graph]  # takes the files' paths

    def files(self, root: Path) -> list[Path]:
        return [root / self.folder / name for name in self.names]

    def download(self, file: Path) -> None:
        try:
            with urlopen(f"{self.url}/{file.name}", timeout=PATIENCE) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            raise UserError(f"the download of {file.name} failed ({error})") from error
        write_whole(file, content)

    def advice(self, root: Path) -> str:
        """How to get the files by hand."""
        urls = "".join(f"\n  {self.url}/{name}" for name in self.names)
        return f"Fetch the following into {root / self.folder}{urls}"


def _binarised(path: Path) -> Graph:
    """As PyG reads these files: word counts and weights become 1."""
    graph = read_npz(path)
    return replace(graph, features=graph.inputs > 0)


def _largest_component(path: Path) -> Graph:
    graph = read_npz(path)
    _, components = connected_components(graph.adjacency, directed=False)
    return graph.subgraph(np.flatnonzero(components == np.bincount(components).argmax()))


def _planetoid(name: str) -> Source:
    names = tuple(f"ind.{name.lower()}.{part}" for part in PARTS)
    url = "https://github.com/kimiyoung/planetoid/raw/master/data"
    return Source(url, f"pyg/{name}/raw", names, read_planetoid)


def _citation_full(name: str) -> Source:
    url = "https://github.com/abojchevski/graph2gauss/raw/master/data"
    return Source(url, f"pyg/CitationFull/{name}/raw", (f"{name}.npz",), _binarised)


def _gnn_benchmark(name: str, file: str) -> Source:
    url = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz"
    return Source(url, f"pyg/{name}/raw", (file,), _binarised)


def _nettack(file: str) -> Source:
    url = "https://github.com/danielzuegner/nettack/raw/master/data"
    return Source(url, "nettack", (file,), _largest_component)


SOURCES = {
    "cora": _planetoid("Cora"),
    "citeseer": _planetoid("CiteSeer"),
    "pubmed": _planetoid("PubMed"),
    "corafull": _citation_full("cora"),
    "dblp": _citation_full("dblp"),
    "amazon_photo": _gnn_benchmark("Photo", "amazon_electronics_photo.npz"),
    "amazon_computers": _gnn_benchmark("Computers", "amazon_electronics_computers.npz"),
    "coauthor_cs": _gnn_benchmark("CS", "ms_academic_cs.npz"),
    "coauthor_physics": _gnn_benchmark("Physics", "ms_academic_phy.npz"),
    "cora_lcc": _nettack("cora.npz"),
    "citeseer_lcc": _nettack("citeseer.npz"),
    "polblogs": _nettack("polblogs.npz"),
}
