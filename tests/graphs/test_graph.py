import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from graphs import Edits, Graph
from graphs.edits import PAD


@pytest.fixture
def path():
    """0 - 1 - 2 - 3"""
    return Graph(sp.csr_array(np.eye(4, k=1) + np.eye(4, k=-1)), sp.csr_array(np.eye(4, 2)), [0, 0, 1, 1])


def test_an_edit_flips_both_directions_and_leaves_the_original(path):
    edited = path.edited(Edits.at(1, [0, 3], [0, 1]))
    assert [edited.neighbours(node).tolist() for node in range(4)] == [[], [2, 3], [1, 3], [1, 2]]
    assert edited.features.toarray()[1].tolist() == [1, 0]
    assert path.degrees.tolist() == [1, 2, 2, 1]
    assert edited.edited(Edits.at(1, [3, 0], [1, 0])).digest == path.digest != edited.digest


def test_a_graph_cannot_be_written_to(path):
    for array in (path.adjacency.data, path.features.indices, path.labels, path.degrees):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7


def test_the_digest_survives_storage_and_travel(path):
    assert Graph.from_arrays(path.to_arrays()).digest == path.digest
    assert pickle.loads(pickle.dumps(path)).digest == path.digest
    assert path.with_labels_of(np.array([2])).digest != path.digest


def test_propagation_equals_pygs(path):
    ends, weights = gcn_norm(path.to_pyg().edge_index)
    expected = sp.coo_array((weights.numpy(), tuple(ends.numpy())))
    np.testing.assert_allclose(path.normalised().toarray(), expected.toarray(), rtol=1e-6)


def test_a_subgraph_is_numbered_in_the_given_order(path):
    part = path.subgraph(np.array([3, 0, 2]))
    assert part.neighbours(0).tolist() == [2]
    assert part.labels.tolist() == [1, 0, 1]


def test_stacked_edits_keep_each_set():
    batch = Edits.stack([Edits.at(0, [[1, 2], [PAD, 3]]), Edits.at(5, [], [7])])
    assert batch.sizes.tolist() == [2, 1, 1]
    sets = [(target, *map(list, ids)) for target, *ids in (edits.single() for edits in batch)]
    assert sets == [(0, [1, 2], []), (0, [3], []), (5, [], [7])]


def test_edits_refuse_fractional_ids():
    with pytest.raises(TypeError, match="integers"):
        Edits.at(0, [1.5])
