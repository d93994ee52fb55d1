"""One section of the report."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from benchmark.analysis.tables import setting_name


@dataclass(frozen=True)
class Setting:
    """The results for one task, scenario, dataset and victim, at every budget."""

    board: pd.DataFrame  # the leaderboard's rows that have a score
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        return setting_name(self.board.iloc[0])

    @property
    def task(self) -> str:
        return self.board["task"].iloc[0]

    @property
    def budgets(self) -> list[str]:
        return list(self.board["budget_rule"].unique())

    @cached_property
    def labels(self) -> list[str]:
        """Strongest first."""
        return list(self.board.groupby("label")["rank"].mean().sort_values(kind="stable").index)

    def labels_in(self, frame: pd.DataFrame) -> list[str]:
        present = set(frame["label"].unique())
        return [label for label in self.labels if label in present]
