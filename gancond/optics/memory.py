"""Room for a whole frame."""

import numpy as np
import torch
from torch import Tensor


def empty(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """On the CPU, from NumPy, which asks for huge pages. With torch's small ones, page faults take most of the time."""
    return torch.from_numpy(np.empty(shape, np.float64 if dtype == torch.float64 else np.float32))
