"""The keys of a suite. docs/suites.md explains each."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from benchmark.suites.budget import Budget
from graphs.errors import UserError
from victims.options import Count, Options, Positive, Real, Whole
from victims.tasks.retrieval import Radius
from victims.tasks.targets import TargetRule


def _distinct(values: list[Any]) -> list[Any]:
    seen: set[str] = set()
    for value in values:
        if repr(value) in seen:
            raise ValueError(f"{getattr(value, 'name', value)} is listed twice")
        seen.add(repr(value))
    if not values:
        raise ValueError("the list is empty")
    return values


def listed(given: Any) -> list[Any]:
    """A lone value is a list of one. From Python, an array or a tensor is a list too."""
    given = given.tolist() if hasattr(given, "tolist") else given
    return list(given) if isinstance(given, list | tuple | range) else [given]


def _targets(given: Any) -> TargetRule | list[str]:
    if isinstance(given, list | tuple | range) or (hasattr(given, "ndim") and given.ndim):
        return _distinct([str(node) for node in listed(given)])
    try:
        return TargetRule.parse(given if isinstance(given, Mapping) else _rule(given), "")
    except UserError as error:
        raise ValueError(str(error).removeprefix(": ")) from None


def _rule(given: Any) -> dict[str, Any]:
    return {"rule": given} if isinstance(given, str) else {"count": given}


T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(listed), AfterValidator(_distinct)]
File = Annotated[str | None, BeforeValidator(lambda given: str(given) if isinstance(given, PathLike) else given)]
Word = Annotated[T, BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)]


class Named(Options):
    """A bare name is short for `{name: ...}`."""

    name: Annotated[str, Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and "name" not in given:
            raise ValueError(
                f"the entry with {', '.join(map(str, given))} has no name; write {{name: ..., option: ...}}"
            )
        return given if isinstance(given, Mapping) else {"name": given}


class DatasetEntry(Named):
    path: File = None
    nodes: File = None
    data: Any = Field(default=None, exclude=True)  # a PyG Data or a Graph, from Python
    query: Word[Radius] | None = None


class MethodEntry(Named):
    """Any other key is one of the method's options."""

    model_config = ConfigDict(extra="allow")

    label: Annotated[str, Field(min_length=1)] | None = None


class AttackerEntry(MethodEntry):
    tuned: bool = False
    space: dict[str, Any] | None = None  # replaces the attack's space
    narrow: dict[str, Any] = {}  # replaces some of its dimensions

    @model_validator(mode="after")
    def _spaces_are_used(self) -> Self:
        if (self.space is not None or self.narrow) and not self.tuned:
            raise ValueError(f"{self.name} has a search space, which needs tuned: true")
        return self


class Selection(Options):
    trials: Count = 30
    budget: Count = 5
    targets: Count = 100
    early_stopping: bool = True


class Resources(Options):
    cpus: Count = 1  # and threads, for each trial
    gpus: Annotated[Real, Field(ge=0, le=1)] | None = None  # a heavy trial's share of a card; by default estimated
    on_gpu: Word[Literal["heavy", "training", "all"]] = "heavy"  # the jobs that go to GPUs, where there are any
    time_limit: Positive | None = None  # seconds for each cell


class Suite(Options):
    task: Word[Literal["classification", "retrieval"]]
    scenario: Several[Word[Literal["evasion", "poisoning"]]] = ["evasion"]
    perturb: Several[Word[Literal["structure", "features", "both"]]] = ["structure"]
    query: Word[Radius] | None = None
    datasets: Several[DatasetEntry]
    victims: Several[MethodEntry]
    attackers: Several[AttackerEntry]
    budgets: Several[Annotated[Budget, PlainValidator(Budget.parse)]]
    seeds: Several[Whole] = [0]
    targets: Annotated[TargetRule | list[str], PlainValidator(_targets)] = TargetRule()
    split_seed: Whole = 42
    loss_traces: bool = False
    selection: Selection = Selection()
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        if self.task == "classification":
            if self.query or any(dataset.query for dataset in self.datasets):
                raise ValueError("query is for retrieval only")
        elif self.scenario != ["evasion"] or self.perturb != ["structure"]:
            raise ValueError("retrieval has only scenario: evasion and perturb: structure")
        elif isinstance(self.targets, TargetRule) and self.targets.rule == "margin":
            raise ValueError("targets by margin are for classification only")
        return self
