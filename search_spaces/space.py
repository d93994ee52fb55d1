"""Search spaces, written as in a suite: a list of choices or a range for each option."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, Self

from pydantic import model_validator

from attacks.contract.attack import Attack
from graphs.errors import UserError
from victims.options import Options

RESOURCE = "epochs"  # one training passes through all its values, so it costs no trials


class Range(Options):
    """Both ends are included. A parsed space gives them the option's own type, whole or real."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low below high, and low above 0 with log")
        return self

    def rounded(self, value: int | float) -> int | float:
        """Three digits are enough for a rate, and pleasant to paste."""
        return value if isinstance(value, int) else min(max(float(f"{value:.3g}"), self.low), self.high)


@dataclass(frozen=True)
class Space:
    dimensions: Mapping[str, list[Any] | Range]

    @classmethod
    def parse(cls, given: Mapping[str, Any], attack: Attack, where: str) -> Self:
        """Check every choice, and both ends of every range, against the attack's options."""

        def checked(option: str, value: Any) -> Any:
            return attack.parse({**dict(attack), option: value}, where).model_dump(mode="json")[option]

        dimensions: dict[str, list[Any] | Range] = {}
        for option, values in given.items():
            if isinstance(values, Mapping):
                span = Range.parse(values, f"{where}: {option}")
                dimensions[option] = span.but(low=checked(option, span.low), high=checked(option, span.high))
            elif isinstance(values, list | tuple | range) and values:
                choices = [checked(option, value) for value in values]
                dimensions[option] = [value for place, value in enumerate(choices) if value not in choices[:place]]
            else:
                raise UserError(f"{where}: {option}: give a list of choices or {{low: ..., high: ...}}, not {values!r}")
        if not dimensions:
            raise UserError(f"{where}: there is nothing to choose; give the attacker a `space`")
        return cls(dimensions)

    def landmarks(self) -> Iterator[dict[str, Any]]:
        """Each choice and each end of a range, one option at a time."""
        for option, values in self.dimensions.items():
            yield from ({option: v} for v in (values if isinstance(values, list) else (values.low, values.high)))

    def split_resource(self) -> tuple["Space", list[int]]:
        """The space without a list of epoch counts, and those counts in ascending order."""
        counts = self.dimensions.get(RESOURCE)
        if not isinstance(counts, list):
            return self, []
        others = {option: values for option, values in self.dimensions.items() if option != RESOURCE}
        return Space(others), sorted(counts)

    def grid(self, most: int) -> list[dict[str, Any]] | None:
        """Every point, if there are at most `most`."""
        lists = [values for values in self.dimensions.values() if isinstance(values, list)]
        if len(lists) < len(self.dimensions) or prod(map(len, lists)) > most:
            return None
        return [dict(zip(self.dimensions, point, strict=True)) for point in product(*lists)]

    def holds(self, options: Mapping[str, Any]) -> bool:
        return all(
            options[option] in values
            if isinstance(values, list)
            else options[option] is not None and values.low <= options[option] <= values.high
            for option, values in self.dimensions.items()
        )

    def distributions(self) -> dict[str, Any]:
        """As Optuna's. Choices go by their place, because Optuna takes only plain values."""
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        def convert(values: list[Any] | Range) -> Any:
            if isinstance(values, list):
                return CategoricalDistribution(range(len(values)))
            if isinstance(values.low, int) and isinstance(values.high, int):
                return IntDistribution(values.low, values.high, values.log)
            return FloatDistribution(values.low, values.high, values.log)

        return {option: convert(values) for option, values in self.dimensions.items()}

    def to_params(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {o: v.index(options[o]) if isinstance(v, list) else options[o] for o, v in self.dimensions.items()}

    def from_params(self, params: Mapping[str, Any]) -> dict[str, Any]:
        return {o: v[params[o]] if isinstance(v, list) else v.rounded(params[o]) for o, v in self.dimensions.items()}

    def identity(self) -> dict[str, Any]:
        return {option: v if isinstance(v, list) else v.model_dump() for option, v in self.dimensions.items()}
