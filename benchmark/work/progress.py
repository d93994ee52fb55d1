"""Progress bars with the time left."""

from datetime import timedelta
from time import monotonic

from rich import progress
from rich.console import Console

LINE_SECONDS = 15  # between the plain lines that replace the bars in a log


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
        self._last_line = monotonic()

    def expect(self, kind: str, count: int = 1) -> None:
        if kind not in self._bars:
            self.add_task(kind, total=0)
            self._bars[kind] = self.tasks[-1]
        self.update(self._bars[kind].id, total=(self._bars[kind].total or 0) + count)

    def tick(self, kind: str) -> None:
        self.advance(self._bars[kind].id)
        self.pulse()

    def pulse(self) -> None:
        """Print a plain line now and then, where bars cannot be redrawn."""
        if self.console.is_interactive or monotonic() - self._last_line < LINE_SECONDS or not self.tasks:
            return
        self._last_line = monotonic()
        counts = ", ".join(f"{bar.completed:.0f}/{bar.total:.0f} {bar.description}" for bar in self.tasks)
        elapsed, left = self.tasks[0].elapsed or 0, max(bar.time_remaining or 0 for bar in self.tasks)
        estimate = f"; about {timedelta(seconds=round(left))} left" if left else ""
        self.console.print(f"[{timedelta(seconds=round(elapsed))}] {counts}{estimate}", markup=False, highlight=False)
