"""Digests and seeds that are the same in every process and on every machine."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np


def digest(*parts: object) -> str:
    """Sixteen hex digits that identify JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def digest_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    """Sixteen hex digits that identify named arrays: their types, shapes and content."""
    hasher = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name} {array.dtype} {array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hasher.hexdigest()[:16]


def derive_seed(*axes: object) -> int:
    """A 31-bit seed from named axes, so that no draw depends on what ran before it."""
    return int(digest(*axes), 16) % 2**31
