"""The two kinds of image, continuous and categorical: their units, and the likelihood that suits each."""

from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor

from gancond.io.grid import MAX_FACIES
from gancond.reconstruction.exact import honour_facies, honour_values
from gancond.runs import Checked


class Continuous(Checked):
    """Real values, which the networks see standardised, so that ``lam`` means the same on any image.

    Arrays are (*grid, channels) in the image's units; tensors are (channels, *grid) in the networks'.
    """

    kind: Literal["continuous"] = "continuous"
    mean: tuple[float, ...]
    deviation: float
    low: float
    high: float

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        cells = image[~np.isnan(image).any(-1)]
        deviation = float(np.sqrt(cells.var(0, dtype=np.float64).mean()))
        if deviation == 0:
            raise ValueError("the image has one value everywhere, so there is nothing to learn")
        mean = tuple(cells.mean(0, dtype=np.float64).tolist())
        return cls(mean=mean, deviation=deviation, low=float(cells.min()), high=float(cells.max()))

    @property
    def channels(self) -> int:
        return len(self.mean)

    def encode(self, array: np.ndarray) -> Tensor:
        standard = (array - np.array(self.mean, array.dtype)) / self.deviation
        return torch.from_numpy(standard).float().movedim(-1, 0).contiguous()

    def dtype(self, known: np.ndarray) -> np.dtype:
        return known.dtype

    def decode(self, output: Tensor, known: np.ndarray, exact: bool) -> np.ndarray:
        """Back to the image's units, within the range of the image and the known values."""
        values = output.movedim(1, -1).cpu().numpy().astype(known.dtype) * self.deviation
        values += np.array(self.mean, known.dtype)
        values = values.clip(np.fmin(self.low, known), np.fmax(self.high, known))
        return np.where(np.isnan(known), values, known) if exact else values

    def image(self, output: Tensor) -> Tensor:
        return output

    def misfit(self, output: Tensor, target: Tensor) -> Tensor:
        """Minus the Gaussian log-likelihood at each cell (eq. 2.25)."""
        return (output - target).square().mean(1, keepdim=True)

    def honour(self, output: Tensor, y: Tensor, mask: Tensor) -> Tensor:
        return honour_values(output, y, mask)


class Facies(Checked):
    """Codes, which the networks read as one-hot vectors and write as logits."""

    kind: Literal["facies"] = "facies"
    codes: tuple[float, ...]

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        codes = np.unique(image[~np.isnan(image)])
        if not 2 <= len(codes) <= MAX_FACIES:
            raise ValueError(
                f"a categorical image needs 2 to {MAX_FACIES} facies, and this one has {len(codes)}; "
                "for continuous values set categorical to False"
            )
        return cls(codes=tuple(codes.tolist()))

    @property
    def channels(self) -> int:
        return len(self.codes)

    def encode(self, array: np.ndarray) -> Tensor:
        cells = array[..., 0]
        missing = np.isnan(cells)
        one_hot = np.stack([cells == code for code in self.codes])
        if len(foreign := np.unique(cells[~missing & ~one_hot.any(0)])):
            raise ValueError(
                f"facies {', '.join(f'{code:g}' for code in foreign[:8])} is not in the training image, "
                f"whose codes are {', '.join(f'{code:g}' for code in self.codes)}"
            )
        return torch.from_numpy(one_hot).float().masked_fill_(torch.from_numpy(missing), torch.nan)

    def dtype(self, known: np.ndarray) -> np.dtype:
        small = all(code.is_integer() and abs(code) < 2**15 for code in self.codes)
        return np.dtype(np.int16 if small else np.float64)

    def decode(self, output: Tensor, known: np.ndarray, exact: bool) -> np.ndarray:
        """The code of the largest logit. A running maximum is several times faster than ``argmax`` here."""
        logits = output.cpu().numpy()
        codes = np.array(self.codes, self.dtype(known))
        best, winner = logits[:, 0], np.zeros(logits[:, 0].shape, np.uint8)
        for index in range(1, len(codes)):
            np.maximum(winner, (logits[:, index] > best) * np.uint8(index), out=winner)
            best = np.maximum(best, logits[:, index])
        values = codes.take(winner)[..., None]
        if exact:
            np.copyto(values, known, casting="unsafe", where=~np.isnan(known))
        return values

    def image(self, output: Tensor) -> Tensor:
        return output.softmax(1)

    def misfit(self, output: Tensor, target: Tensor) -> Tensor:
        """Minus the categorical log-likelihood at each cell."""
        return -(target * output.log_softmax(1)).sum(1, keepdim=True)

    def honour(self, output: Tensor, y: Tensor, mask: Tensor) -> Tensor:
        return honour_facies(output, y, mask)


Values = Continuous | Facies
