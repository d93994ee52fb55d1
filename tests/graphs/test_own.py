import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data, HeteroData

from graphs import UserError
from graphs.normalise import LIMITS
from graphs.own import from_pyg, read_graph
from graphs.synthetic import generate

PATH = "source,target\na,b\nb,c\n"
SMALL = generate(30, 4, classes=3, features=9, seed=0)


@pytest.fixture
def read(tmp_path):
    def read(edges, nodes=None, name="edges.csv"):
        for file, content in ((name, edges), ("nodes.csv", nodes or "")):
            (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_graph(tmp_path / name, nodes and tmp_path / "nodes.csv")

    return read


def edges_of(graph):
    names = range(graph.num_nodes) if graph.node_ids is None else graph.node_ids.tolist()
    return {(names[a], names[b]) for a, b in zip(*sp.triu(graph.adjacency).nonzero(), strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n1,2\n3,1",
        "\ufeffSource,TARGET\r\n0,1\r\n1,2\r\n3,1\r\n",
        "0,1\r1,2\r3,1\r",
        "sep=;\nsource;target;weight\n0;1;0,5\n1;2;1\n3;1;2,25\n",
        "0 1 0,5\n1 2 1,5\n3 1 2,5\n",
        "source\ttarget\n0\t1\n1\t2\n3\t1\n".encode("utf-16"),
        "# Directed graph, 4 nodes\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n# more\n3\t1\n",
        "% sym\n  0   1\n 1 2 \n\n3 1\n",
        "My graph,\n,\nsource,target\n0,1\n,\n1,2\n3,1\n",
        "My graph\n\n0,1\n1,2\n3,1\n",
        'citing,cited\n"0", "1"\n1 , 2\n3,1\n',
        ",year,target,source\n0,1999,1,0\n1,2001,2,1\n2,2004,1,3\n",
        "0,1.0\n1,2.0\n3,1.0\n",
        "0,1,\n1,2,\n3,1,\n",
    ],
)
def test_an_edge_list_is_read_however_it_was_saved(read, text):
    graph = read(text)
    assert edges_of(graph) == {(0, 1), (1, 2), (1, 3)}
    assert graph.node_ids is graph.features is graph.labels is None


def test_suffixes_in_any_case_and_gzip(read):
    assert edges_of(read(gzip.compress(b"0 1\n"), name="web.TXT.gz")) == {(0, 1)}


def test_ids_stay_as_written(read):
    graph = read('007,7\n7,NA\n1e3,1000\n"#tag",Zoe\u0308\nZo\u00eb,NA\n')
    assert edges_of(graph) == {("007", "7"), ("7", "NA"), ("1000", "1e3"), ("#tag", "Zoë"), ("NA", "Zoë")}
    assert read("100,9\n9,20\n").node_ids.tolist() == ["9", "20", "100"]


def test_notes_say_what_changed(read):
    graph = read("source,target,weight,year\na,b,1,\nb,a,1,\na,b,2,\nc,c,1,\nb,c,1,\nc,d,0,\n")
    assert edges_of(graph) == {("a", "b"), ("b", "c")}
    assert graph.notes == (
        "edge list columns ignored: year",
        "links of weight 0 dropped: 1",
        "self-loops dropped: 1",
        "repeated links merged: 1",
        "weights set to 1: 1",
        "one-way links made undirected: 1",
        "nodes without an edge: 1 (such as d)",
    )


def test_a_node_table_gives_order_labels_and_features(read):
    rows = "c;0,5;red;TRUE\na;-2;;false\nb;1,250;blue;0\nd;0;red;1\na;-2;;false\n"
    graph = read(PATH, "Wines\nNode ID;acid;Label;dry\n" + rows)
    assert graph.node_ids.tolist() == ["c", "a", "b", "d"]
    assert graph.labels.tolist() == [1, -1, 0, 1]
    assert graph.features.toarray().tolist() == [[0.5, 1], [-2, 0], [1.25, 0], [0, 1]]
    assert graph.degrees.tolist() == [1, 1, 2, 0]
    assert {"repeated node rows merged: 1", "nodes without a label: 1"} <= set(graph.notes)
    assert "classes numbered in sorted order: 0 = blue, 1 = red" in graph.notes


def test_integer_ids_and_labels_sort_by_value(read):
    graph = read("0,1\n2,3\n", "id,label\n2,10\n0,9.0\n3,NA\n1,-1\n")
    assert graph.node_ids is graph.features is None
    assert graph.labels.tolist() == [0, -1, 1, -1]


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("", None, "edges.csv: the table is empty"),
        ("source,target\n", None, "no edges"),
        ("1\n2\n", None, "needs two columns"),
        ("citing,cited\na,b\nb,c\n", None, "line 1: cannot tell whether 'citing', 'cited' is a header"),
        ("year,citing,cited\n1999,0,1\n", None, "which of the 3 columns"),
        ("1\n1,2\n2,3\n", None, "line 1: '1' is a node"),
        ("a,b\nfrom,to\nb,c\n", None, "line 1: 'b' is a node"),
        (PATH + PATH, None, "line 4: a second header"),
        (PATH + "#a,b\n", None, "line 4 may be a comment or a row"),
        ("# about\n0,1\n\n2,\n", None, "line 4: the link lacks"),
        ("0,1\n" * 60 + "1,2,3\n", None, "line 61"),
        ("0,1,nan\n", None, "line 1, column 'weight': 'nan' is not a finite number"),
        ("0,1,-2\n", None, "node 0 to node 1 has weight -2"),
        ("source,target\nZoë,b\n".encode("cp1252"), None, "save it as UTF-8"),
        (PATH, "id\na\nb\n", "edges.csv: line 3: node 'c' is not in the node table"),
        (PATH, "a,0\nb,1\nc,1\n", "nodes.csv: a node table needs a header"),
        (PATH, "id,x\na,1\nb,inf\nc,1\n", "nodes.csv: line 3, column 'x': 'inf'"),
        (PATH, "id,x\na,1\nb,\nc,1\n", "line 3, column 'x': ''"),
        (PATH, "id,x\na,1\nb,1e99\nc,1\n", "feature 0 of node b is inf"),
        (PATH, "id;x\na;1\nb;1,234\nc;1\n", "line 3: the comma in '1,234'"),
        (PATH, "id,x\na,1\nb,1\nc,1\na,2\n", "line 5: node 'a' has other values in line 2"),
        (PATH, ",id\n0,a\n1,b\n2,c\n", "column 1 has no name"),
        (PATH, "id,label,class\na,0,0\n", "'label' and 'class' mean the same"),
        (PATH, "id,label\na,EU\nb,NA\nc,EU\n", "line 3: the label 'NA' may be a class"),
        (PATH, "id,label\na,0\nb,0.5\nc,1\n", "label of node b is 0.5"),
        (PATH, "id,label\na,-1\nb,1\nc,1\n", "-1 means unlabelled"),
    ],
)
def test_bad_or_ambiguous_tables_are_refused_by_name(read, edges, nodes, message):
    with pytest.raises(UserError, match=message):
        read(edges, nodes)


@pytest.mark.parametrize("name", ["g.pkl", "g.xlsx", "g.npz", "g.parquet", "g.csv", "g.csv.gz"])
def test_a_file_of_another_kind_is_refused(read, name):
    with pytest.raises(UserError, match=name):
        read(b"\x80\x04\x95\0\0\0 not a graph", name=name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.csv: No such file"):
        read_graph(tmp_path / "absent.csv")


@pytest.mark.parametrize("what", LIMITS)
def test_limits(read, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 1)
    with pytest.raises(UserError, match=f"{what} are more than the limit of 1"):
        read(PATH, "id,x,y\na,1,1\nb,1,1\nc,1,1\n")


def save_tables(graph, folder, suffix):
    nodes = pd.DataFrame(graph.features.toarray()).add_prefix("f")
    nodes = pd.concat([pd.DataFrame({"id": range(graph.num_nodes), "label": graph.labels}), nodes], axis=1)
    edges = pd.DataFrame(np.stack(graph.adjacency.nonzero(), 1), columns=["source", "target"])
    paths = folder / f"edges{suffix}", folder / f"nodes{suffix}"
    for frame, path in zip((edges, nodes.sample(frac=1, random_state=0)), paths, strict=True):
        if suffix == ".parquet":
            frame.to_parquet(path)
        else:
            frame.to_csv(path, sep="," if suffix == ".csv" else "\t", index=False)
    return paths


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_tables_give_the_same_graph(tmp_path, suffix):
    assert read_graph(*save_tables(SMALL, tmp_path, suffix)).digest == SMALL.digest


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_cora_ml_is_the_same_graph_as_tables(real_data, tmp_path, suffix):
    graph = read_graph(Path(real_data, "own", "cora_ml.npz"))
    assert (graph.num_edges, graph.features.shape, graph.num_classes) == (8_158, (2_995, 2_879), 7)
    assert not graph.has_binary_features
    assert read_graph(*save_tables(graph, tmp_path, suffix)).digest == graph.digest


def test_npz_ignores_pickled_extras(tmp_path):
    np.savez(tmp_path / "g.npz", idx_to_class={0: "a"}, **SMALL.to_arrays())
    graph = read_graph(tmp_path / "g.npz")
    assert (graph.digest, graph.notes) == (SMALL.digest, ())
    with pytest.raises(UserError, match="takes no node table"):
        read_graph(tmp_path / "g.npz", tmp_path / "nodes.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": SMALL.labels.astype(object)}, "plain arrays"),
        ({"labels": SMALL.labels[1:]}, "labels have shape"),
        ({"adj_indptr": None}, "needs adj_indptr"),
        ({"attr_data": None}, "needs attr_data"),
        ({"adj_indices": SMALL.adjacency.indices + 1}, "indices must be < 30"),
        ({"adj_shape": [30, 31]}, "not square"),
        ({"adj_shape": [10**12, 10**12]}, "more than the limit"),
        ({"attr_data": SMALL.features.data * np.nan}, "of node 0 is nan"),
        ({"node_ids": ["a"] * 30}, "30 different names"),
    ],
)
def test_a_bad_npz_is_refused_by_name(tmp_path, change, message):
    arrays = {key: array for key, array in (SMALL.to_arrays() | change).items() if array is not None}
    np.savez(tmp_path / "g.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read_graph(tmp_path / "g.npz")


@pytest.mark.parametrize("form", [torch.clone, torch.Tensor.bfloat16, torch.Tensor.to_sparse])
def test_pyg_data_gives_the_same_graph(form):
    data = SMALL.to_pyg()
    data.x, data.y = form(data.x.requires_grad_()), data.y[:, None]
    assert from_pyg(data).digest == SMALL.digest


def test_pyg_data_may_name_its_nodes():
    data = Data(edge_index=torch.tensor([[0], [1]]), node_ids=["x", "y", "z"], train_mask=torch.ones(3))
    graph = from_pyg(data)
    assert (graph.num_nodes, edges_of(graph)) == (3, {("x", "y")})
    assert "train_mask ignored" in graph.notes


LINK = torch.tensor([[0], [2]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HeteroData(), "not HeteroData"),
        (Data(x=torch.ones(3, 1)), "edge_index must be"),
        (Data(x=torch.ones(2, 1), edge_index=LINK), "edge 0 joins .0, 2., but the nodes are 0 to 1"),
        (Data(x=torch.tensor([[1.0], [torch.nan], [1]]), edge_index=LINK), "feature 0 of node 1 is nan"),
        (Data(y=torch.eye(3), edge_index=LINK), "labels have shape"),
        (Data(y=torch.tensor([1]), edge_index=LINK), "labels have shape"),
        (Data(y=["a", None, "b"], edge_index=LINK), "names or whole numbers"),
    ],
)
def test_bad_pyg_data_is_refused_by_name(data, message):
    with pytest.raises(UserError, match=message):
        from_pyg(data)


def test_the_documented_example():
    folder = Path(__file__).parents[2] / "docs" / "examples" / "graph"
    graph = read_graph(folder / "edges.csv", folder / "nodes.csv")
    assert (graph.features.shape, graph.num_classes, graph.node_ids[0]) == ((40, 6), 2, "paper-01")
