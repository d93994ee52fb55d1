"""Planetoid's raw files. They are pickles, which PyG's reader would let run any code."""

import pickle
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphs.errors import UserError
from graphs.graph import Graph
from graphs.normalise import normalise

PARTS = ("allx", "tx", "ally", "ty", "graph", "test.index")


class _StoredMatrix:
    """Receives a pickled CSR matrix's arrays, so that SciPy sees them only once they are checked."""

    def checked(self) -> sp.csr_array:
        state = vars(self)
        matrix = sp.csr_array((state["data"], state["indices"], state["indptr"]), shape=state["_shape"])
        matrix.check_format(full_check=True)
        return matrix


class _ArraysOnly(pickle.Unpickler):
    ALLOWED = {
        "__builtin__.list": list,
        "collections.defaultdict": defaultdict,
        "numpy.dtype": np.dtype,
        "numpy.ndarray": np.ndarray,
        "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
        "scipy.sparse.csr.csr_matrix": _StoredMatrix,
    }

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not allowed")
        return self.ALLOWED[f"{module}.{name}"]


def read_planetoid(*files: Path) -> Graph:
    """The graph that PyG's `Planetoid` gives, from one file for each of `PARTS`."""
    try:
        known_x, test_x, known_y, test_y, neighbours = map(_unpickle, files[:-1])
        # The test nodes' rows come last, in the order of this list. CiteSeer's list has gaps,
        # which become nodes of class 0 with no features.
        owners = np.r_[np.arange(len(known_y)), np.loadtxt(files[-1], dtype=np.int64)]
        nodes = owners.max() + 1
        place = sp.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        features = place @ sp.vstack([known_x.checked(), test_x.checked()])
        labels = (place @ np.r_[known_y, test_y]).argmax(1)
        pairs = np.array([(node, other) for node, others in neighbours.items() for other in others])
        links = sp.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(nodes, nodes))
    except Exception as error:  # a damaged pickle can raise anything
        raise UserError(f"not Planetoid's files ({error})") from error
    return normalise(links, features, labels)


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _ArraysOnly(file, encoding="latin1").load()
