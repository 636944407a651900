"""A Markov random field, learned from the training image, that retouches outlines one cell at a time."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

RADIUS = 2
#: A cell whose vote is clearer than this lies well inside a body, and is left alone.
SETTLED = 0.9


class MarkovField(nn.Module):
    """The logits of a cell's facies, given those of all the other cells within :data:`RADIUS`."""

    def __init__(self, dims: int, channels: int, width: int) -> None:
        super().__init__()
        self.dims, self.channels, self.cells = dims, channels, (2 * RADIUS + 1) ** dims
        #: How far one sweep carries a change.
        self.reach = RADIUS * 2**dims
        layers = (nn.Linear((self.cells - 1) * channels, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.layers = nn.Sequential(*layers, nn.Linear(width, channels))

    def forward(self, windows: Tensor) -> Tensor:
        """``windows`` is (n, cells) of facies numbers. The middle cell is not read."""
        others = torch.cat([windows[:, : self.cells // 2], windows[:, self.cells // 2 + 1 :]], 1)
        return self.layers(one_hot(others, self.channels).flatten(1) - 1 / self.channels).float()

    def retouch(self, votes: Tensor, chances: Tensor) -> Tensor:
        """Redraw the winner of the ``votes`` near outlines, by one Gibbs sweep for each channel of uniform ``chances``.

        The votes stay as they are but for the new winner's, so that exact wells can still move an outline.
        """
        best, winner = votes.max(1)
        classes = pad(winner[:, None].float(), [RADIUS] * 2 * self.dims, "replicate")[:, 0].long()
        side, inner = 2 * RADIUS + 1, classes[:, *[slice(RADIUS, -RADIUS)] * self.dims]
        windows = classes
        for axis in range(1, self.dims + 1):
            windows = windows.unfold(axis, side, 1)
        # Cells two apart depend little on each other, so each such lattice is redrawn at once.
        lattices = [
            (slice(None), *at) for at in itertools.product([slice(0, None, 2), slice(1, None, 2)], repeat=self.dims)
        ]
        open_cells = [(best[lattice] < SETTLED).nonzero(as_tuple=True) for lattice in lattices]
        for chance in chances.unbind(1):
            for lattice, cells in zip(lattices, open_cells, strict=True):
                below = self(windows[lattice][cells].flatten(1)).softmax(1).cumsum(1)[:, :-1]
                inner[lattice][cells] = (below < chance[lattice][cells][:, None]).sum(1)
        return votes.scatter(1, inner[:, None], best[:, None] + 0.01)
