"""Batches of edit sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

PAD = -1


@dataclass(frozen=True, eq=False)
class Edits:
    """Edit sets, one a row, each applied to the clean graph on its own.

    Row `i` flips the undirected edges between `targets[i]` and `partners[i]`, and the target's
    `features[i]`. `PAD` fills unused places, anywhere in a row. No id occurs twice in a row.
    """

    targets: np.ndarray  # [sets]
    partners: np.ndarray  # [sets, most edges]
    features: np.ndarray  # [sets, most features]

    @classmethod
    def at(cls, target: ArrayLike, partners: ArrayLike = (), features: ArrayLike = ()) -> Self:
        """One set from flat lists of ids, or many from tables with a row for each set."""
        columns = [_ids(target).reshape(-1), np.atleast_2d(_ids(partners)), np.atleast_2d(_ids(features))]
        count = next((len(column) for column in columns if len(column) != 1), 1)
        return cls(*(column if len(column) == count else column.repeat(count, 0) for column in columns))

    @classmethod
    def stack(cls, batches: Sequence["Edits"]) -> Self:
        """The sets of all `batches`, in order."""
        return cls(
            np.concatenate([batch.targets for batch in batches]),
            _stack_padded([batch.partners for batch in batches]),
            _stack_padded([batch.features for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: int | np.integer | slice | np.ndarray) -> "Edits":
        chosen = np.array([rows]) if isinstance(rows, int | np.integer) else rows
        return Edits(self.targets[chosen], self.partners[chosen], self.features[chosen])

    def __iter__(self) -> Iterator["Edits"]:
        return (self[row] for row in range(len(self)))

    @property
    def sizes(self) -> np.ndarray:
        """What each set costs: its edges and features together."""
        return (self.partners != PAD).sum(1) + (self.features != PAD).sum(1)

    def single(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The target, partners and features of a batch of one set, without padding."""
        return self.targets.item(), self.partners[self.partners != PAD], self.features[self.features != PAD]


def _ids(values: ArrayLike) -> np.ndarray:
    ids = np.asarray(values)
    if ids.size and ids.dtype.kind not in "iu":
        raise TypeError(f"node and feature ids must be integers, not {ids.dtype}")
    return ids.astype(np.int64)


def _stack_padded(tables: Sequence[np.ndarray]) -> np.ndarray:
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [
            table if table.shape[1] == width else np.hstack([table, np.full((len(table), width - table.shape[1]), PAD)])
            for table in tables
        ]
    )
