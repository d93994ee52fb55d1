"""The layout of a result folder."""

import io
import json
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from benchmark.results.schema import FORMAT_VERSION, TRIALS
from benchmark.results.storage import Location, Storage
from graphs.errors import UserError

if TYPE_CHECKING:
    from graphs.graph import Graph

MARKER = "graphstress.json"


class Folder(Storage):
    """
    graphstress.json   the format version
    results/           a Parquet file for each finished cell
    outdated/          those that a changed graph, protocol or method has replaced
    problems/          a JSON record for each skipped or failed cell
    plan.parquet       the cells of the latest run
    runs/              each run's suite, package versions and hardware
    graphs/, models/   what the rows were computed from, by digest
    selection/         a Parquet file for each selection trial
    """

    @classmethod
    def open(cls, location: Location) -> "Folder":
        """An existing result folder."""
        folder = cls(location)
        if not folder.exists(MARKER):
            raise UserError(f"{folder.shown} is not a result folder: it has no {MARKER}")
        version = folder.read_json(MARKER)["format"]
        if version > FORMAT_VERSION:
            raise UserError(f"{folder.shown} has format {version}; upgrade graphstress to read it")
        return folder

    @classmethod
    def create(cls, location: Location) -> "Folder":
        """The result folder at `location`, made if it is not there."""
        folder = cls(location)
        if not folder.exists(MARKER):
            if folder.names("results"):
                raise UserError(f"{folder.shown}/results holds files of another program; choose another folder")
            folder.write_json(MARKER, {"format": FORMAT_VERSION})
        return cls.open(location)

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read(name))
        except ValueError as error:
            raise UserError(f"{self.shown}/{name} is damaged: {error}") from None

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value, indent=1).encode())

    def runs(self) -> list[dict[str, Any]]:
        """Oldest first, each with `started`, `suite`, `packages` and `hardware`."""
        return [self.read_json(f"runs/{name}") for name in self.names("runs")]

    def unfinished(self) -> list[dict[str, Any]]:
        """The latest run's cells that have no rows: their axes, a `state` and a `reason`.

        The state is `skipped`, `failed` or `left`.
        """
        if not self.exists("plan.parquet"):
            return []
        done, problems = set(self.names("results")), set(self.names("problems"))
        cells = []
        for cell in self.read_table("plan.parquet").to_pylist():
            file = cell.pop("file")
            if f"{file}.json" in problems and f"{file}.parquet" not in done:
                cells.append(cell | self.read_json(f"problems/{file}.json"))
            elif f"{file}.parquet" not in done:
                cells.append(cell | {"state": "left", "reason": ""})
        return cells

    def trials(self) -> pa.Table:
        """Every selection trial."""
        tables = [self.read_table(f"selection/{name}") for name in self.names("selection")]
        return pa.concat_tables([TRIALS.empty_table(), *tables], promote_options="default")

    def graph(self, digest: str) -> "Graph":
        """The graph that a row's `graph` column names."""
        import numpy as np

        from graphs.graph import Graph

        name = f"graphs/{digest}.npz"
        content = self.read(name)
        try:
            graph = Graph.from_arrays(np.load(io.BytesIO(content), allow_pickle=False))
        except Exception:  # zipfile, zlib and NumPy each have their own errors
            graph = None
        if graph is None or graph.digest != digest:
            raise UserError(f"{self.shown}/{name} is damaged; delete it and run the suite again")
        return graph

    def keep_graph(self, graph: "Graph") -> None:
        import numpy as np

        name = f"graphs/{graph.digest}.npz"
        if not self.exists(name):
            content = io.BytesIO()
            np.savez_compressed(content, allow_pickle=False, **graph.to_arrays())
            self.write(name, content.getvalue())
