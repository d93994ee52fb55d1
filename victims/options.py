"""Validated, immutable settings: the base of victims, surrogates, attacks and suites."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from graphs.errors import UserError, unknown


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads `yes` and `on` as true, which would pass for 1
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=0, lt=2**63)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_not_a_switch)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Rate = Annotated[Real, Field(ge=0, lt=1)]
Share = Annotated[Real, Field(gt=0, le=1)]


class Options(BaseModel):
    """Fields are options. A misspelt one is an error that offers the nearest match."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # defaults that differ by dataset

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(str(unknown("option", key, cls.model_fields)))
        return given

    @classmethod
    def parse(cls, given: Mapping[str, Any], where: str, dataset: str = "") -> Self:
        """Validate the user's options, on top of the dataset's presets."""
        try:
            return cls.model_validate({**cls.presets.get(dataset, {}), **given})
        except ValidationError as error:
            raise UserError(f"{where}: {_explain(error)}") from None

    def but(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        return type(self).model_validate({**dict(self), **changes})


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    path = [str(part) for part in fault["loc"] if isinstance(part, str) and part.isidentifier()]
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        message = str(unknown("value", fault["input"], choices))
    elif fault["type"] == "missing":
        message = "is required"
    else:
        message = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {fault['input']!r}"
    return ": ".join([*path, message])
