"""Progress bars with the time left."""

from rich import progress
from rich.console import Console


class Progress(progress.Progress):
    """A bar for each kind of job, which appears when the first is expected."""

    def __init__(self) -> None:
        super().__init__(
            "{task.description:<8}",
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            "left",
            console=Console(stderr=True),
            refresh_per_second=2,
            speed_estimate_period=3600,
        )
        self._bars: dict[str, progress.Task] = {}

    def expect(self, kind: str, count: int = 1) -> None:
        if kind not in self._bars:
            self.add_task(kind, total=0)
            self._bars[kind] = self.tasks[-1]
        self.update(self._bars[kind].id, total=(self._bars[kind].total or 0) + count)

    def finished(self, kind: str) -> None:
        self.advance(self._bars[kind].id)
