"""The CSR `.npz` layout of Nettack and gnn-benchmark."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import scipy.sparse as sp

from graphs.errors import UserError
from graphs.graph import Graph
from graphs.normalise import check_size, normalise

DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, TypeError, NotImplementedError, MemoryError)


def read_npz(path: Path) -> Graph:
    """Only the arrays that make the graph are read, so pickled extras beside them do no harm."""
    try:
        with ZipFile(path) as archive:
            check_size(bytes=sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            links = _matrix(arrays, "adj")
            if links.shape[0] != links.shape[1]:
                raise UserError(f"the adjacency has shape {links.shape}, which is not square")
            has_sparse_features = "attr_data" in arrays or "attr_indptr" in arrays
            features = _matrix(arrays, "attr") if has_sparse_features else arrays.get("attr_matrix")
            node_ids = arrays["node_ids"].astype(str) if "node_ids" in arrays else None
            return normalise(links.tocoo(), features, arrays.get("labels"), node_ids)
    except DAMAGE as error:
        raise UserError(f"not a whole .npz file of plain arrays ({error})") from error


def _matrix(arrays: Any, prefix: str) -> sp.csr_array:
    keys = [f"{prefix}_{part}" for part in ("data", "indices", "indptr", "shape")]
    if missing := [key for key in keys if key not in arrays]:
        raise UserError(f"the CSR layout needs {', '.join(missing)}; the file holds {', '.join(arrays)}")
    *parts, shape = (arrays[key] for key in keys)
    rows, columns = shape
    check_size(nodes=rows)
    matrix = sp.csr_array(tuple(parts), shape=(rows, columns))
    matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
    return matrix
