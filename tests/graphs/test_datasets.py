import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
import scipy.sparse as sp
from torch_geometric import datasets as pyg

from graphs import UserError
from graphs.catalogue import DATASETS
from graphs.datasets import load_dataset
from graphs.sources import SOURCES
from graphs.synthetic import generate

PYG = {
    "cora": (pyg.Planetoid, "", "Cora"),
    "citeseer": (pyg.Planetoid, "", "CiteSeer"),
    "dblp": (pyg.CitationFull, "CitationFull", "DBLP"),
    "amazon_photo": (pyg.Amazon, "", "Photo"),
    "amazon_computers": (pyg.Amazon, "", "Computers"),
    "coauthor_cs": (pyg.Coauthor, "", "CS"),
    "coauthor_physics": (pyg.Coauthor, "", "Physics"),
    "pubmed": (pyg.Planetoid, "", "PubMed"),
    "corafull": (pyg.CitationFull, "CitationFull", "Cora"),
}


def small(seed=0):
    return generate(50, 8, classes=2, features=10, seed=seed)


def npz(graph):
    content = BytesIO()
    np.savez(content, **graph.to_arrays())
    return content.getvalue()


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHSTRESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def raw(monkeypatch, tmp_path, cache):
    """The file of `cora_lcc`, in a folder of raw files that holds nothing else."""
    monkeypatch.setenv("GRAPHSTRESS_DATA", str(tmp_path / "data"))
    file = tmp_path / "data" / "nettack" / "cora.npz"
    file.parent.mkdir(parents=True)
    file.write_bytes(npz(small()))
    return file


@pytest.fixture
def server(monkeypatch, cache):
    """Serves `cora_lcc` on loopback. Each request takes the next (status, length, body) of `replies`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = self.server.replies.pop(0)
            self.send_response(status)
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.delenv("GRAPHSTRESS_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(SOURCES, "cora_lcc", replace(SOURCES["cora_lcc"], url=server.url))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_every_listed_name_has_a_source():
    assert set(DATASETS) == {"demo", *SOURCES}
    with pytest.raises(UserError, match="did you mean 'citeseer'"):
        load_dataset("CiteSer")


@pytest.mark.parametrize("name", PYG)
def test_sources_are_where_pyg_looks(name, monkeypatch, tmp_path):
    kind, folder, title = PYG[name]
    for step in ("_download", "_process", "load"):
        monkeypatch.setattr(kind, step, lambda *_: None)
    dataset = kind(str(tmp_path / "pyg" / folder), title)
    assert {str(file) for file in SOURCES[name].files(tmp_path)} <= set(dataset.raw_paths)
    assert SOURCES[name].url == kind.url.removesuffix("{}.npz").rstrip("/")


@pytest.mark.parametrize("name", ["cora", "citeseer", "dblp", "amazon_photo"])
def test_graphs_equal_pygs(name, real_data, tmp_path):
    kind, folder, title = PYG[name]
    shutil.copytree(Path(real_data, SOURCES[name].folder), tmp_path / SOURCES[name].folder)
    (tmp_path / SOURCES[name].folder).chmod(0o755)
    expected, graph = kind(str(tmp_path / "pyg" / folder), title)[0], load_dataset(name)
    ends = tuple(expected.edge_index.numpy())
    assert (graph.adjacency != sp.csr_array((np.ones(len(ends[0])), ends), graph.adjacency.shape)).nnz == 0
    assert np.array_equal(graph.features.toarray(), expected.x)
    assert np.array_equal(graph.labels, expected.y)


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "classes"),
    [
        ("amazon_computers", 13_752, 245_861, 767, 10),
        ("coauthor_cs", 18_333, 81_894, 6_805, 15),
        ("coauthor_physics", 34_493, 247_962, 8_415, 5),
        ("cora_lcc", 2_485, 5_069, 1_433, 7),
        ("citeseer_lcc", 2_110, 3_668, 3_703, 6),
        ("polblogs", 1_222, 16_714, None, 2),
    ],
)
def test_sizes_are_the_published_ones(name, nodes, edges, features, classes, real_data):
    graph = load_dataset(name)
    assert (graph.num_nodes, graph.num_edges, graph.num_classes) == (nodes, edges, classes)
    assert graph.features is None if features is None else graph.features.shape[1] == features
    assert graph.has_binary_features == bool(features)
    assert f"{nodes:,} nodes, {classes} classes" in DATASETS[name]


def test_simultaneous_loads_download_once(server):
    server.replies = [(200, None, npz(small()))]
    with ThreadPoolExecutor(4) as pool:
        assert {graph.digest for graph in pool.map(load_dataset, ["cora_lcc"] * 4)} == {small().digest}


@pytest.mark.parametrize(
    "reply",
    [(404, None, b""), (200, 9999, npz(small())[:500]), (200, None, npz(small())[:500]), (200, 6, b"<html>")],
    ids=["dead link", "cut short", "cut short unannounced", "a web page"],
)
def test_a_bad_download_says_what_to_fetch_and_leaves_nothing(server, cache, reply):
    server.replies = [reply, (200, None, npz(small()))]
    with pytest.raises(UserError) as error:
        load_dataset("cora_lcc")
    assert f"into {cache / 'raw' / 'nettack'}\n  {server.url}/cora.npz" in str(error.value)
    assert [file for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"] == []
    assert load_dataset("cora_lcc").digest == small().digest


def test_a_set_missing_from_the_given_folder_is_not_downloaded(server, monkeypatch, tmp_path):
    server.replies = [(200, None, npz(small()))]
    monkeypatch.setenv("GRAPHSTRESS_DATA", str(tmp_path / "data"))
    with pytest.raises(UserError, match=f"(?s)GRAPHSTRESS_DATA.*{tmp_path}/data/nettack.*cora.npz"):
        load_dataset("cora_lcc")
    assert server.replies and not (tmp_path / "data").exists()


def test_changed_raw_files_are_noticed_and_never_removed(raw):
    assert load_dataset("cora_lcc").digest == small().digest
    raw.write_bytes(npz(small(seed=1)))
    assert load_dataset("cora_lcc").digest == small(seed=1).digest
    raw.write_bytes(b"damaged")
    with pytest.raises(UserError, match="not a whole"):
        load_dataset("cora_lcc")
    assert list(raw.parent.iterdir()) == [raw]


@pytest.mark.parametrize("damage", ["empty", "cut", "other content"])
def test_a_damaged_cache_is_rebuilt(raw, cache, damage):
    load_dataset("cora_lcc")
    [prepared] = cache.rglob("*.npz")
    whole = prepared.read_bytes()
    if damage == "other content":
        np.savez(prepared, digest=small().digest, **small(seed=1).to_arrays())
    else:
        prepared.write_bytes(whole[: 900 if damage == "cut" else 0])
    assert load_dataset("cora_lcc").digest == small().digest
    assert prepared.read_bytes() == whole


def test_loading_does_not_import_torch(raw):
    load = "import sys, graphs.datasets as d; d.load_dataset('cora_lcc'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", load], check=True)


def test_planetoids_pickles_cannot_run_code(raw, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for file in SOURCES["cora"].files(tmp_path / "data"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(UserError, match="mkdir, which is not allowed"):
        load_dataset("cora")
    assert not (tmp_path / "ran").exists()
