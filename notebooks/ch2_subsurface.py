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
# # An aquifer from a few wells
#
# A training image says what the ground is like, and wells say what it is at a few points. This notebook learns
# from the first and draws an ensemble of maps that all honour the second. Once run, it is the report on them.
#
# ```bash
# papermill notebooks/ch2_subsurface.ipynb report.ipynb -p training_image ti.gslib -p wells wells.csv
# ```
#
# Without files it uses a **synthetic** field of sand channels in clay, and wells drilled in a second such field.
# [The how-to](../book/wells.md) goes through world coordinates and file formats, and
# [the next lesson](ch2_facies.ipynb) explains the method.

# %% tags=["parameters"]
training_image = None  # a GSLIB, PNG, TIFF, NPY or CSV grid; None makes a synthetic one
wells = None  # a Geo-EAS or CSV file of x, y, perhaps z, and a value
model = None  # a saved model, or channels for the one that the package ships; skips training
realisations = 100
nx = None  # cells from west to east; None, here and below, takes the training image's
ny = None  # cells from south to north
nz = None  # cells from the bottom up
origin_x = None  # the western edge of the grid
origin_y = None  # its southern edge
origin_z = None  # its bottom
cell_x = None  # the width of a cell, in the units of the wells' coordinates
cell_y = None
cell_z = None
categorical = None  # whether values are facies; None says so if there are at most 32 of them
image_variable = None  # which variable, if the training image has several
image_size = None  # such as 250x250x1, if a GSLIB header gives no size
well_variable = None  # which column of the wells, if several could be meant
decimal = None  # the wells' decimal mark, if it could be a point or a comma
steps = None  # adversarial training steps; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters and the files

# %% tags=["hide-input"]
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gancond import plots
from gancond.data.patches import draw_windows, patch_shape
from gancond.io import write_ensemble
from gancond.metrics import ensembles, spatial
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.figures import Maps, show_map
from gancond.reconstruction.parameters import SubsurfaceParameters
from gancond.reconstruction.site import load_site
from gancond.runs import Run

p = SubsurfaceParameters.from_notebook(globals())
site = load_site(p)
run = Run.begin("ch2_subsurface", p)

# %% [markdown]
# ## The inputs
#
# Check these first. The method works in cells, so one cell of the training image is taken to be as large as one
# cell of the grid. In 3-D, maps show the middle layer.

# %% tags=["hide-input"] mystnb={"image": {"alt": "The training image, and the wells on the grid to simulate."}}
grid, training, known = site.grid, site.training, site.grid.values
at_wells = ~np.isnan(known)
print("values:", "continuous" if site.codes is None else "facies " + ", ".join(f"{code:g}" for code in site.codes))
print("grid:", " x ".join(map(str, known.shape[::-1])), "cells, spanning", grid.bounds)
print("cells with a well:", at_wells.sum(), "(synthetic)" if site.synthetic_wells else "")
if training is not None:
    source = "" if p.training_image else " (synthetic)"
    print(f"training image{source}:", " x ".join(map(str, training.values.shape[::-1])), end=" cells, ")
    print(training.missing, "missing", training.colours or "")

maps = Maps(site.codes, [known] if training is None else [known, training.values])
figure, (left, right) = plt.subplots(1, 2, figsize=(plots.WIDTH, 3.9))
left.set_visible(training is not None)
if training is not None:
    maps.show(left, training.values, "training image")
maps.show(right, np.full(known.shape[-2:], np.nan), "wells", grid.bounds)
maps.wells(right, known if known.ndim == 2 else np.fmax.reduce(known), grid.bounds)
maps.key(figure, right)

# %% [markdown]
# ## Training
#
# The model learns from the training image alone, so one model serves any wells and any grid. It is saved as
# `model.safetensors`: give that file as `model` to skip this step next time.

# %% tags=["hide-output"]
options = p.model_dump(include={"steps", "preset", "seed", "device"})
simulator = site.model or Reconstructor.fit(
    training.values, categorical=site.codes is not None, checkpoints=run.checkpoints, **options
)
simulator.save(run.out_dir / "model.safetensors")

# %% [markdown]
# ## Realisations
#
# They are saved as `realisations.npy`, with row 0 in the south, and as `realisations.gslib`. The *raw miss
# rate* is the share of wells that the network gets wrong by itself, before each miss is mended. Up to a few
# per cent is usual; much more suggests wells that do not fit the training image, or the wrong cell size.

# %% tags=["hide-input"] mystnb={"image": {"alt": "Three realisations, with the wells marked on them."}}
started = time.perf_counter()
fields = simulator.sample(known, p.realisations, p.seed)
results = {"seconds_each": (time.perf_counter() - started) / p.realisations}
for name in ("realisations.npy", "realisations.gslib"):
    write_ensemble(run.out_dir / name, fields, grid)

raw = simulator.sample(known, min(p.realisations, 20), p.seed, exact=False)
results["miss_rate"] = ensembles.miss_rate(fields, known)
print(f"{len(fields)} realisations, {1000 * results['seconds_each']:.1f} ms each")
print(f"wells missed: {results['miss_rate']:.2%}")
if site.codes:
    results["raw_miss_rate"] = ensembles.miss_rate(raw, known)
    print(f"raw miss rate: {results['raw_miss_rate']:.2%}")
elif at_wells.any():
    results["raw_rmse"] = np.sqrt(np.mean((raw[:, at_wells] - known[at_wells]) ** 2))
    print(f"raw root mean squared error at the wells: {results['raw_rmse']:.3g}")

maps = Maps(site.codes, [known, fields[0]])
figure, axes = plt.subplots(1, 3, figsize=(plots.WIDTH, 3), sharey=True)
for index, (axis, field) in enumerate(zip(axes, fields, strict=False)):
    maps.show(axis, field, f"realisation {index}", grid.bounds)
    maps.wells(axis, known, grid.bounds)
    axis.label_outer()
maps.key(figure, axes)

# %% [markdown]
# ## Probability and entropy
#
# A *facies* is a type of rock, such as sand or clay. Its probability is the share of realisations that have it at a
# cell. Entropy is 0 where they all agree and highest where they are evenly split, which is where a well would tell most
# about its own cell. From here on, continuous values are cut into a low, a middle and a high third.

# %% tags=["hide-input"] mystnb={"image": {"alt": "A probability map for each facies, and a map of entropy."}}
levels = site.codes or np.nanquantile(fields[0] if training is None else training.values, [0, 1 / 3, 2 / 3])
names = [f"facies {code:g}" for code in site.codes] if site.codes else ["low", "middle", "high"]
count, classes = len(names), spatial.as_classes(fields, levels)
probability = ensembles.probabilities(classes, count)

panels = {f"probability of {name}": (chance, 1, "cividis") for name, chance in zip(names, probability, strict=True)}
panels["entropy (bits)"] = (ensembles.entropy(probability), np.log2(count), "magma")
figure, axes = plots.panels(len(panels), height=2.5)
for axis, (title, (values, top, colours)) in zip(axes, panels.items(), strict=True):
    figure.colorbar(show_map(axis, values, title, grid.bounds, vmin=0, vmax=top, cmap=colours), shrink=0.8)

# %% [markdown]
# ## Against the training image
#
# These checks compare windows of the realisations with windows of the training image. Wells rightly pull the
# realisations away from the image's averages, so look for curves of the same shape, and not for a perfect match.
# The checks are left out if there is no training image, or if the grid is under 16 cells a side.
#
# The first table gives each facies' **proportion**. A **variogram** shows how fast cells stop being alike with
# distance. **Connectivity** is the chance that two cells of a facies lie in one body, which is what governs
# flow. The curves of the thesis's appendix C.3 are these times the chance that both cells have the facies.

# %% tags=["hide-input"]
compare = training is not None and min(known.shape) >= 16
shares = {"realisations": spatial.proportions(classes, count).mean(0)}
if at_wells.any():
    shares["wells"] = spatial.proportions(spatial.as_classes(known[at_wells], levels)[None], count)[0]
if training is not None:
    present = training.values[~np.isnan(training.values)]
    shares["training image"] = spatial.proportions(spatial.as_classes(present, levels)[None], count)[0]
results["proportions"] = pd.DataFrame(shares, names).to_dict()
pd.DataFrame(shares, names).T.round(3)

# %% tags=["hide-input"] mystnb={"image": {"alt": "Variograms and connectivity of realisations and training image."}}
if compare:
    window = np.minimum(known.shape, patch_shape(np.isnan(training.values), 160 if known.ndim == 2 else 48, 8))
    simulated = np.concatenate([draw_windows(field, window, 1, k) for k, field in enumerate(classes[:50])])
    real = spatial.as_classes(draw_windows(training.values, window, 200), levels)
    for title, curve in {"variogram": spatial.variogram, "connectivity": spatial.connectivity}.items():
        # With two facies, the variograms are the same.
        shown = range(1, 2) if (title, count) == ("variogram", 2) else range(count)
        cases = [(k, axis) for k in shown for axis in reversed(range(known.ndim))]
        figure, axes = plots.panels(len(cases), height=2.3, columns=4 if known.ndim == 2 else 3)
        for panel, (k, axis) in zip(axes, cases, strict=True):
            lags = range(1, window[axis] // 2, max(1, window[axis] // 40))
            panel.plot(lags, curve(real == k, axis, lags), "--", color="black", label="training image")
            panel.plot(lags, curve(simulated == k, axis, lags), label="realisations")
            direction = "xyz"[known.ndim - 1 - axis]
            panel.set(title=names[k], xlabel=f"lag along {direction} (cells)", ylabel=title, ylim=(0, None))
        axes[0].legend(fontsize=8)

# %% [markdown]
# Next come distances, all lower when better. `patterns` is the Jensen-Shannon divergence of 3 × 3 patterns at
# three scales, and `connectivity` the mean gap between such curves as those above. `hog`, `lbp_1` and `lbp_2`
# are the chi-squared distances of the thesis's tables 2.6 and 2.7, with our own settings.
#
# `best match` checks for **copying**. For small windows, it is the median share of cells that agree with the
# most similar place in the training image; 1 means copied. The second row scores real windows in the same way,
# with their own place barred, and shows what chance alone gives. Its
# distances will usually be lower than an ensemble's, because its windows come from all over the image, while
# realisations all share one set of wells.

# %% tags=["hide-input"]
table = {}
if compare:
    image = np.where(np.isnan(training.values), count, spatial.as_classes(training.values, levels))
    small = np.minimum(window, 64 if known.ndim == 2 else 16)
    others = spatial.as_classes(draw_windows(training.values, window, len(simulated), seed=1), levels)
    for name, windows in {"realisations": simulated, "training image": others}.items():
        corners = windows[(slice(12), *map(slice, small))]
        table[name] = {
            "patterns": spatial.pattern_distance(real, windows, count),
            "connectivity": spatial.connectivity_error(real, windows, count),
            **spatial.descriptor_distances(real, windows),
            "best match": np.median(spatial.best_matches(image, corners, count, own_place=windows is others)),
        }
results["distances"] = table
pd.DataFrame(table).T.round(4)

# %% [markdown]
# ## Cross-validation
#
# The wells are split in five. Each fifth is hidden in turn and simulated from the rest; in 3-D, whole boreholes
# are hidden. The Brier score is the squared error of the predicted probabilities, corrected for the size of the
# ensemble. If it is no lower than that of guessing from the wells' proportions, the wells are too far apart to
# say much about each other, or the training image does not suit them.

# %% tags=["hide-input"]
table = {}
if at_wells.sum() >= 10:
    draws = 20
    hidden = ensembles.cross_validate(lambda rest: simulator.sample(rest, draws, p.seed), known, seed=p.seed)
    observed = np.eye(count)[:, spatial.as_classes(known[at_wells], levels)]
    predicted = ensembles.probabilities(spatial.as_classes(hidden, levels), count)
    noise = (predicted * (1 - predicted)).sum(0).mean() / (draws - 1)
    guess = observed.mean(1, keepdims=True)
    for name, (chance, excess) in {"simulation": (predicted, noise), "proportions alone": (guess, 0)}.items():
        table[name] = {
            "accuracy": np.mean(chance.argmax(0) == observed.argmax(0)),
            "Brier score": ((chance - observed) ** 2).sum(0).mean() - excess,
        }
else:
    print("There are fewer than 10 wells, too few to cross-validate.")
results["cross_validation"] = table
pd.DataFrame(table).T.round(3)

# %% tags=["hide-input"]
assert results["miss_rate"] == 0 and np.isfinite(fields).all()
if site.synthetic_wells and p.preset == "laptop" and (p.steps, p.nx, p.ny) == (None, None, None):
    assert results["raw_miss_rate"] < 0.05
    assert table["simulation"]["Brier score"] < table["proportions alone"]["Brier score"]
run.finish(results)
