"""Budgets, fixed or relative to the target's degree."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_RELATIVE = re.compile(r"(?:(\d{0,6}\.?\d{1,6})\*)?degree([+-]\d{1,6})?")
MOST = 10**6


@dataclass(frozen=True)
class Budget:
    per_degree: float
    extra: int

    @classmethod
    def parse(cls, given: Any) -> Self:
        text = str(given).replace(" ", "").lower()
        if text.isdecimal() and 0 < int(text) <= MOST:
            return cls(0, int(text))
        if (match := _RELATIVE.fullmatch(text)) and float(match[1] or 1) > 0:
            return cls(float(match[1] or 1), int(match[2] or 0))
        raise ValueError(f"{given!r} is not a whole number from 1 to {MOST:,}, or a rule such as 0.5*degree+2")

    def __str__(self) -> str:
        if not self.per_degree:
            return str(self.extra)
        return f"{self.per_degree:g}*" * (self.per_degree != 1) + "degree" + f"{self.extra:+}" * bool(self.extra)

    def of(self, degrees: np.ndarray) -> np.ndarray:
        """Each target's budget, rounded up, and at least 1."""
        return (np.ceil((self.per_degree * degrees).round(9)).astype(int) + self.extra).clip(min=1)
