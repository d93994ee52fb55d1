"""Making a result folder ready for a run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout

from benchmark.plan.planning import Plan
from benchmark.results.folder import MARKER, Folder
from benchmark.results.naming import outdated
from benchmark.results.schema import PLAN
from graphs.errors import UserError


@contextmanager
def exclusive(folder: Folder, say: Callable[[str], None]) -> Iterator[None]:
    """Take turns in a local folder. On an object store both runs go ahead, and write the same whole files."""
    with ExitStack() as stack:
        if folder.is_local:
            lock = FileLock(Path(folder.path(".lock")))
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except Timeout:
                say(f"Waiting for another run in {folder.shown} to finish.")
                stack.enter_context(lock.acquire())
            except OSError as error:
                raise UserError(f"cannot lock {folder.shown}: {error.strerror}") from None
            for draft in folder.drafts():
                if MARKER not in draft.name:  # the only file that is written without the lock
                    draft.unlink(missing_ok=True)
        yield


def tidy(folder: Folder, plan: Plan) -> tuple[set[str], int]:
    """Record the plan, set outdated rows aside and bring back any that hold again.

    Returns the finished cells' files, and how many were set aside.
    """
    cells = [series.axes(slot) | {"file": slot.file} for series in plan.series for slot in series.slots]
    planned = {cell["file"] for cell in cells}

    def stored(subfolder: str) -> set[str]:
        return {name.rpartition(".")[0] for name in folder.names(subfolder)}

    done = stored("results")
    replaced = outdated(done, planned)
    for file in replaced:
        folder.move(f"results/{file}.parquet", f"outdated/{file}.parquet")
    for file in (stored("outdated") & planned) - done:
        folder.move(f"outdated/{file}.parquet", f"results/{file}.parquet")
        done.add(file)
    skipped = {slot.file for series in plan.series if series.skipped for slot in series.slots}
    for file in (stored("problems") & planned) - skipped:
        folder.delete(f"problems/{file}.json")
    for graph in plan.graphs.values():
        folder.keep_graph(graph)
    folder.write_table("plan.parquet", pa.Table.from_pylist(cells, PLAN))
    return done, len(replaced)
