"""Node ids are text. Where all of them are integers, they are treated as such."""

import re

import numpy as np

from graphs.table import each

INTEGER = re.compile(r"-?[0-9]{1,100}(\.0+)?")


def is_integer(text: str) -> bool:
    return INTEGER.fullmatch(text) is not None


def without_points(ids: np.ndarray) -> np.ndarray:
    """7.0 becomes 7 if every id is an integer, since such columns often pass through floats."""
    if any("." in text for text in ids.flat) and each(is_integer, ids).all():
        return each(lambda text: text.partition(".")[0], ids, object)
    return ids


def numbering(ids: np.ndarray) -> list[int]:
    """The order of the nodes: by value if all ids are integers, so that 0 to N - 1 keep their numbers."""
    rows = range(len(ids))
    return sorted(rows, key=lambda row: int(ids[row])) if all(map(is_integer, ids)) else list(rows)
