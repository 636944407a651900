"""The parameters and sizes of the keypoint notebooks."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from gancond.runs import Parameters
from gancond.runs.parameters import AllOrNone, File


@dataclass(frozen=True)
class Budget:
    width: int
    renders: int
    clips: int
    frames: int
    tests: int
    steps: int
    later_steps: int


BUDGETS = {
    "smoke": Budget(4, 4, 2, 2, 4, 2, 4),
    "laptop": Budget(32, 2000, 300, 3, 400, 1000, 800),
    "thesis": Budget(96, 10_000, 2000, 5, 2000, 60_000, 40_000),
}


class LadderParameters(AllOrNone):
    together = ("target", "test")
    species: Literal["horse", "tiger", "giraffe", "elephant", "pig"]
    target: File | None
    test: File | None

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.target and self.test and self.target.samefile(self.test):
            raise ValueError("target and test are one file, so the test would have been trained on")
        return self


class PartsParameters(Parameters):
    test: File | None
