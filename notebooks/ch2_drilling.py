# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Drill your own wells
#
# How much does one well tell us? Here you place wells by clicking, and the ensemble answers at once. The model is the
# one that ships with the book, trained on **synthetic** channels by [the report notebook](ch2_subsurface.ipynb).
#
# Clicking needs a running kernel: use `make lab`, or download this page and open it in Jupyter. In the rendered book, a
# slider replays a few clicks.

# %% tags=["parameters"]
realisations = 48  # drawn after each click
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backend_bases import MouseEvent

from gancond import plots
from gancond.generative.figures import slider
from gancond.metrics.ensembles import entropy, probabilities
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor
from gancond.reconstruction.figures import Maps, show_map
from gancond.runs import Count, Parameters, Run


class DrillingParameters(Parameters):
    realisations: Count


p = DrillingParameters.from_notebook(globals())
run = Run.begin("ch2_drilling", p)

# %% [markdown]
# ## A map that listens
#
# The noise stays the same from click to click, so whatever changes is the wells' doing.

# %%
model, facies = Reconstructor.load(CHANNEL_MODEL, p.device), Maps((0, 1))
SIDE, SAND, CLAY = 128, 1, 0


class Board:
    """A click drills into sand. A second click on that well makes it clay, and a third takes it away."""

    def __init__(self):
        self.known = np.full((SIDE, SIDE), np.nan)
        self.figure, self.axes = plt.subplots(1, 3, figsize=(plots.WIDTH, 3), sharey=True)
        self.figure.canvas.mpl_connect("button_press_event", self.click)
        self.draw()
        for axis in self.axes[1:]:
            self.figure.colorbar(axis.images[0], shrink=0.7)

    def click(self, event):
        if event.inaxes not in self.axes:
            return
        row, column = np.clip([event.ydata, event.xdata], 0, SIDE - 1).round().astype(int)
        near = self.known[max(0, row - 3) : row + 4, max(0, column - 3) : column + 4]
        if np.isnan(near).all():
            self.known[row, column] = SAND
        else:
            near[:] = np.where(near == SAND, CLAY, np.nan)
        self.draw()

    def draw(self):
        self.fields = model.sample(self.known, p.realisations, p.seed)
        self.chance = probabilities(self.fields, 2)
        for axis in self.axes:
            axis.clear()
        facies.show(self.axes[0], self.fields[0], "one realisation")
        show_map(self.axes[1], self.chance[SAND], "probability of sand", vmin=0, vmax=1, cmap="cividis")
        show_map(self.axes[2], entropy(self.chance), "entropy (bits)", vmin=0, vmax=1, cmap="magma")
        for axis in self.axes:
            facies.wells(axis, self.known, [(-0.5, SIDE - 0.5)] * 2, size=40)
            axis.label_outer()
        self.figure.canvas.draw_idle()

    def press(self, x, y):
        """What the mouse would do."""
        self.figure.draw_without_rendering()
        event = MouseEvent("button_press_event", self.figure.canvas, *self.axes[0].transData.transform((x, y)))
        self.figure.canvas.callbacks.process(event.name, event)


# %% [markdown]
# ## Five wells, one at a time

# %% mystnb={"image": {"alt": "The ensemble after three wells in sand and two in clay."}}
board = Board()
history = [(board.known.copy(), board.chance)]
for x, y, clicks in [(30, 64, 1), (65, 72, 1), (100, 64, 1), (65, 56, 2), (65, 88, 2)]:
    for _ in range(clicks):
        board.press(x, y)
    history.append((board.known.copy(), board.chance))


# %% tags=["hide-input"]
def frame(axis, count):
    known, chance = history[count]
    show_map(axis, chance[SAND], "", vmin=0, vmax=1, cmap="cividis")
    facies.wells(axis, known, [(-0.5, SIDE - 0.5)] * 2, size=40)


slider(frame, [f"probability of sand, wells: {count}" for count in range(len(history))], "A map of probability")

# %% [markdown]
# With no wells, channels may run anywhere, and the chance of sand is about 0.3 everywhere. The mottling comes from the
# ensemble being small. Sand is orange and clay blue. Each sand well draws a streak along the direction of the channels,
# and three of them join into one likely course. The clay wells clear its banks. The mean entropy has hardly moved,
# though: five wells say little about most of the map.
#
# ## Your turn
#
# Try to make two channels cross. Then try to ask for the impossible, such as a clay well ringed closely by sand ones.
# The model honours every well whatever you ask, and the price is a map that no longer looks like its training image.

# %% mystnb={"image": {"alt": "The same three maps with no wells. In Jupyter they respond to clicks."}}
plt.switch_backend("ipympl")
with plt.ioff():
    yours = Board()
yours.figure.canvas.header_visible = yours.figure.canvas.toolbar_visible = False
yours.figure.canvas

# %% tags=["hide-input"]
wells = ~np.isnan(board.known)
assert board.known[wells].tolist() == [CLAY, SAND, SAND, SAND, CLAY]
assert (board.fields[:, wells] == board.known[wells]).all()
uncertainty = [float(entropy(chance).mean()) for _, chance in history]
print("mean entropy after each well, in bits:", np.round(uncertainty, 2))
run.finish({"entropy": uncertainty})

# %% [markdown]
# ## Exercise
#
# ```{exercise}
# :label: drilling-information
# Before drilling, where would a well tell you most about its own cell? Does that make it the best place to drill?
# ```
#
# ```{solution} drilling-information
# :class: dropdown
# Where the entropy is highest, since the answer removes all of it. The best place is the one that removes the most
# entropy from the *whole* map, and that also depends on how many other cells go with it. A well at the edge of the
# map has fewer such cells than one in the middle.
# ```
