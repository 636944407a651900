"""Random windows of one large image, in any number of dimensions, or random images of a set."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn


def whole_windows(missing: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """For each position of a window's first corner, whether the window holds no missing cell."""
    positions = [max(0, side - size + 1) for side, size in zip(missing.shape, shape, strict=True)]
    if not missing.any():
        return np.ones(positions, bool)
    touched = ndimage.maximum_filter(missing, shape, origin=[-(size // 2) for size in shape])
    return ~touched[tuple(slice(count) for count in positions)]


def patch_shape(missing: np.ndarray, patch: int, stride: int) -> tuple[int, ...]:
    """The largest patch up to ``patch`` that avoids the holes, and leaves room to move about the image."""
    least = 2 * stride
    for limit in range(max(least, patch // stride * stride), least - 1, -stride):
        shape = tuple(max(least, min(limit, int(0.7 * side) // stride * stride)) for side in missing.shape)
        windows = whole_windows(missing, shape)
        if windows.sum() > (0 if limit == least else windows.size // 10):
            return shape
    hint = "; for colour set channel_axis=-1" if missing.ndim == 3 and missing.shape[-1] <= 4 else ""
    raise ValueError(
        f"the training image, of shape {missing.shape}, needs a part at least {least} cells a side "
        f"with no missing cell{hint}"
    )


class Patches(nn.Module):
    """Draw windows of ``image``, which is (channels, *grid), uniformly among those that hold no NaN.

    That seldom shows the image's margins. With ``even``, a window is centred on any cell and then pushed inside.
    """

    image: Tensor
    corners: Tensor

    def __init__(self, image: Tensor, shape: Sequence[int], even: bool = False) -> None:
        super().__init__()
        whole = whole_windows(image.isnan().any(0).numpy(), shape)
        if not whole.any():
            raise ValueError(f"the image has no window of shape {tuple(shape)} without missing cells")
        self.shape, self.overhang = tuple(shape), [size // 2 if even else 0 for size in shape]
        whole = np.pad(whole, [(cells, cells) for cells in self.overhang], "edge")
        self.positions = whole.shape
        # Buffers follow the task to its device; the data need not be in a checkpoint.
        self.register_buffer("image", image, persistent=False)
        self.register_buffer("corners", torch.from_numpy(np.flatnonzero(whole)).int(), persistent=False)

    def forward(self, count: int, rng: torch.Generator) -> Tensor:
        """Return (count, channels, *shape)."""
        return self.pushed(count, rng)[0]

    def pushed(self, count: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """The windows, and how many cells each was pushed along each axis to fit."""
        flat = self.corners[torch.randint(len(self.corners), (count,), generator=rng, device=rng.device)]
        corner: list[Tensor] = []
        pushes: list[Tensor] = []
        windows = self.image
        for axis, size in enumerate(self.shape, 1):
            windows = windows.unfold(axis, size, 1)
        for positions, overhang in zip(reversed(self.positions), reversed(self.overhang), strict=True):
            wanted = flat % positions - overhang
            corner.insert(0, wanted.clamp(0, positions - 2 * overhang - 1))
            pushes.insert(0, corner[0] - wanted)
            flat = flat // positions
        return windows.movedim(0, len(self.shape))[tuple(corner)], torch.stack(pushes, 1)


class WholeImages(nn.Module):
    """Draw from a set of ``images``, (n, channels, *grid) uint8, and scale them to run from -1 to 1."""

    images: Tensor

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        self.shape = tuple(images.shape[2:])
        self.register_buffer("images", images, persistent=False)

    def forward(self, count: int, rng: torch.Generator) -> Tensor:
        return self.images[torch.randint(len(self.images), (count,), generator=rng, device=rng.device)] / 127.5 - 1


def draw_windows(image: np.ndarray, shape: Sequence[int], count: int, seed: int = 0) -> np.ndarray:
    """Return ``count`` windows without NaN over the leading axes of ``image``; a colour axis may follow."""
    grid, colours = image.shape[: len(shape)], image.shape[len(shape) :]
    channels_first = torch.tensor(image.reshape(*grid, -1)).movedim(-1, 0)
    windows = Patches(channels_first, shape)(count, torch.Generator().manual_seed(seed))
    return windows.movedim(1, -1).reshape(count, *shape, *colours).numpy()


def hold_out(image: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut ``image`` across the longer of its first two axes; the second part is ``share`` of it."""
    axis = int(np.argmax(image.shape[:2]))
    kept, held = np.split(image, [round(image.shape[axis] * (1 - share))], axis)
    return kept, held


def three_parts(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three quarters of one photograph for training, a tenth for validation and the rest for the test."""
    train, held_out = hold_out(image, 0.25)
    return train, *hold_out(held_out, 0.6)


def constraint_maps(windows: np.ndarray, density: float, seed: int = 0) -> np.ndarray:
    """Keep a random ``density`` of the cells of each window, at least one, and make the rest NaN (eq. 2.19).

    >>> int(np.isfinite(constraint_maps(np.zeros((3, 20, 20)), 0.01)).sum())
    12
    """
    grid = windows.shape[1:3]
    cells = int(np.prod(grid))
    rng = np.random.default_rng(seed)
    known = np.full(windows.shape, np.nan)
    for window, target in zip(windows, known, strict=True):
        chosen = np.unravel_index(rng.choice(cells, max(1, round(density * cells)), replace=False), grid)
        target[chosen] = window[chosen]
    return known
