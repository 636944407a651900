"""How bright the polarimetric camera sees what a photograph shows."""

from typing import Self

import numpy as np
import scipy
from pydantic import Field
from torch import Tensor

from gancond.io.images import LUMA
from gancond.runs import Checked


def luminance(rgb: Tensor) -> Tensor:
    """(n, 3, H, W) to (n, 1, H, W)."""
    red, green, blue = rgb.split(1, 1)
    return (LUMA[0] * red).add_(green, alpha=LUMA[1]).add_(blue, alpha=LUMA[2])


class Tone(Checked):
    r""":math:`s_0 = \text{black} + \text{gain} \cdot L^\text{power}`, for a luminance L from 0 to 1.

    Photographs are gamma-encoded and polarimetric frames are linear, so the power lies between 1 and about 2.2.
    """

    black: float = Field(ge=0)
    gain: float = Field(gt=0)
    power: float = Field(gt=0)

    @classmethod
    def matching(cls, luminances: Tensor, s0: Tensor) -> Self:
        """The curve that best takes each quantile of the first to that of the second. They need not be paired."""
        levels = np.linspace(0.02, 0.98, 49)
        source, target = (np.quantile(values.numpy(), levels) for values in (luminances, s0))
        (black, gain, power), _ = scipy.optimize.curve_fit(
            lambda x, black, gain, power: black + gain * x**power,
            source,
            target,
            (0.01, 0.5, 1.5),
            sigma=target + 0.02,  # Relative errors, so that shadows count too.
            bounds=((0, 0.05, 1), (1, 2, 2.2)),
        )
        return cls(black=black, gain=gain, power=power)

    def s0(self, luminance: Tensor) -> Tensor:
        return self.black + self.gain * luminance.clamp_min(1e-6) ** self.power

    def luminance(self, s0: Tensor) -> Tensor:
        return ((s0 - self.black) / self.gain).clamp(1e-6, 1) ** (1 / self.power)
