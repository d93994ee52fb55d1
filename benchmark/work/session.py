"""One run of a plan into a result folder: only what is missing is done."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from benchmark.plan.planning import Plan
from benchmark.plan.series import Series, Slot
from benchmark.plan.setting import sources
from benchmark.results.folder import Folder
from benchmark.results.provenance import describe_run
from benchmark.selection.search import Choice, Search
from benchmark.selection.study import Study
from benchmark.work.agenda import Agenda
from benchmark.work.housekeeping import tidy
from benchmark.work.in_process import work_in_process
from benchmark.work.job import Failure, Job, Outcome
from benchmark.work.kit import cell_as_parquet
from benchmark.work.progress import Progress
from benchmark.work.weights import WeightStore


@dataclass
class Summary:
    """What a run did. `benchmark.load(summary)` reads its folder."""

    location: str = field(repr=False)  # a URI may hold credentials
    shown: str
    done: int = 0
    reused: int = 0
    outdated: int = 0
    skipped: list[dict[str, Any]] = field(default_factory=list)  # the cells' axes, with a `reason`
    failed: list[dict[str, Any]] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)

    def __fspath__(self) -> str:
        return self.location


class Session:
    def __init__(self, plan: Plan, folder: Folder, summary: Summary, progress: Progress) -> None:
        self.plan, self.folder, self.summary, self.progress = plan, folder, summary, progress
        self.agenda = Agenda(WeightStore(folder), progress)
        for series in plan.series:
            studied = series.study.arenas if series.study else ()
            self.agenda.stock(
                [series.setting.arena, *studied, *series.setting.victim.plugins, *series.attacker.plugins]
            )

    def add_studies(self) -> None:
        self._select([(series.study, self._note_failure(series.study)) for series in self.plan.series if series.study])

    def add_cells(self) -> None:
        done, self.summary.outdated = tidy(self.folder, self.plan)
        awaiting = []
        for series in self.plan.series:
            missing = [slot for slot in series.slots if slot.file not in done]
            self.summary.reused += len(series.slots) - len(missing)
            if series.skipped:
                for slot in missing:
                    self._note(series, slot, "skipped", Failure(series.skipped))
            elif missing:
                self.progress.expect("cells", len(missing))
                if series.study:
                    awaiting.append((series.study, partial(self._add_selected, series, missing)))
                else:
                    self._add(series, missing, {})
        self._select(awaiting)

    def work(self, address: str | None, in_process: bool) -> None:
        record = describe_run(
            self.plan.suites.written, {s.setting.protocol: _victim_record(s) for s in self.plan.series}
        )
        name = f"runs/{record['started'].replace(':', '')}.json"
        self.folder.write_json(name, record)
        if in_process:
            work_in_process(self.agenda)
        elif self.agenda.ready:
            from benchmark.cluster.tuning import work_on_ray

            work_on_ray(self.agenda, address)
        record["hardware"]["devices"] = sorted(self.agenda.devices)
        self.folder.write_json(name, record)

    def _select(self, awaiting: Sequence[tuple[Study, Callable[[Choice | Failure], None]]]) -> None:
        """Run each distinct study once, however many series wait for it."""
        listeners = defaultdict(list)
        for study, listener in awaiting:
            listeners[study.key].append(listener)

        def announce(key: str, choice: Choice | Failure) -> None:
            if isinstance(choice, Choice):
                self.summary.choices.append(choice)
            for listener in listeners[key]:
                listener(choice)

        for key, study in {study.key: study for study, _ in awaiting}.items():
            Search(study, self.folder, self.agenda, partial(announce, key)).advance()

    def _note_failure(self, study: Study) -> Callable[[Choice | Failure], None]:
        def note(choice: Choice | Failure) -> None:
            if isinstance(choice, Failure):
                self.summary.failed.append(
                    {"dataset": study.dataset, "label": study.attacker.label, **choice._asdict()}
                )

        return note

    def _add_selected(self, series: Series, slots: list[Slot], choice: Choice | Failure) -> None:
        if isinstance(choice, Choice):
            return self._add(series, slots, choice.options)
        for slot in slots:
            self._store(series, slot, choice)
        return None

    def _add(self, series: Series, slots: list[Slot], chosen: Mapping[str, Any]) -> None:
        setting, victim, resources = series.setting, series.setting.victim.instance, series.setting.suite.resources
        leans_on_victim = setting.scenario == "poisoning" or "queries" in series.access
        heavy = series.attacker.instance.heavy or (victim.heavy and leans_on_victim)
        gpu_bytes = victim.gpu_bytes(setting.arena.graph)
        plugins = sources(setting.victim, series.attacker)
        for slot, cell in zip(slots, series.cells(slots, chosen), strict=True):
            job = Job(
                partial(cell_as_parquet, cell), "cell", resources, heavy, gpu_bytes, (setting.arena.digest,), plugins
            )
            self.agenda.add(job, cell.models, partial(self._store, series, slot))

    def _store(self, series: Series, slot: Slot, outcome: Outcome) -> None:
        if isinstance(outcome, Failure):
            self._note(series, slot, "failed", outcome)
        else:
            self.folder.write(f"results/{slot.file}.parquet", outcome.value)
            self.summary.done += 1
        self.progress.tick("cells")

    def _note(self, series: Series, slot: Slot, state: str, failure: Failure) -> None:
        self.folder.write_json(f"problems/{slot.file}.json", {"state": state, **failure._asdict()})
        getattr(self.summary, state).append(series.axes(slot) | failure._asdict())


def _victim_record(series: Series) -> dict[str, Any]:
    victim = series.setting.victim
    options = None if victim.plugin else victim.instance.model_dump(mode="json")
    return {"victim": victim.name, "options": options, "split_seed": series.setting.suite.split_seed}
