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
# # From a photograph to a polarimetric frame
#
# Labelled colour photographs of roads number in the hundreds of thousands, and labelled polarimetric frames in the
# thousands. If a network could turn the first kind into the second, the labels would come along for nothing. No two
# cameras took the same pictures, though, so it must learn from two unrelated piles. And what it writes must obey
# [the constraints of optics](ch3_polarimetry.ipynb). This is the problem of sections 3.3 and 3.4 of {cite:t}`ruffino`.
#
# To train on two folders of your own:
#
# ```bash
# papermill notebooks/ch3_cyclegan.ipynb out.ipynb -p rgb_dir photographs -p polar_dir frames
# ```
#
# The text describes the default run, on **synthetic** street scenes. Their renderer knows the true frame for
# each photograph, so we can measure what the thesis could not: whether a translation is right.

# %% tags=["parameters"]
rgb_dir = None  # a folder of photographs; None renders street scenes
polar_dir = None  # a folder of polarimetric frames
layout = None  # for raw mosaics: IMX250MZR, or four angles such as "45 0 / 90 135"
constraint = "exact"  # none, relaxed, projected, proximal or exact
lam = 10.0  # weight of the round trips
mu = 100.0  # weight of the calibration loss
nu = 100.0  # weight of the cone's loss
steps = None  # training steps; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from gancond import plots
from gancond.data.streets import render_split
from gancond.io import read_photograph, read_polar
from gancond.io.folders import find_pictures
from gancond.io.polar import find_polar
from gancond.metrics.polarisation import constraint_scores, degrees, dolp_gap, paired_errors, structure
from gancond.polarimetry import Translator
from gancond.polarimetry.figures import show_frames
from gancond.polarimetry.parameters import CycleGANParameters
from gancond.runs import Run

p = CycleGANParameters.from_notebook(globals())
run = Run.begin("ch3_cyclegan", p)

# %% [markdown]
# ## Two sets, and no pairs
#
# The photographs $x$ and the frames $y$ show different streets. A third set of streets is kept for the test.

# %% mystnb={"image": {"alt": "Four photographs, and the first polariser's image of four other streets."}}
rendered = p.rgb_dir is None
if rendered:
    count = 4 if p.preset == "smoke" else 400
    rgb = [scene.rgb for scene in render_split("photographs", count)]
    polar = [scene.polar for scene in render_split("frames", count)]
    test = render_split("test", min(count, 100))
    photographs, frames = [scene.rgb for scene in test], [scene.polar for scene in test]
    shown = rgb[:4], polar[:4]
else:
    rgb, polar = p.rgb_dir, p.polar_dir
    photographs, frames = (
        [read(path) for path in paths[:: 1 + len(paths) // 24]]
        for read, paths in (
            (read_photograph, find_pictures(rgb)),
            (lambda path: read_polar(path, p.layout), find_polar(polar, p.layout)),
        )
    )
    shown = photographs[:4], frames[:4]

first = [255 * (frame[..., 0].clip(0) / max(frame.max(), 1e-6)) ** (1 / 2.2) for frame in shown[1]]
_ = plots.image_grid({"photographs, x": shown[0], "frames, y (0°)": first}, vmin=0, vmax=255)

# %% [markdown]
# ## CycleGAN, with the physics as an auxiliary task
#
# CycleGAN {cite:p}`zhu2017` trains one generator each way. A discriminator on each side asks that translations look
# like that side's images. Nothing in that ties a translation to its own source, so each must also survive the
# trip back:
#
# $$
# \begin{aligned}
# L_\text{CycleGAN} = \; & \mathbb{E}_x \big(D_Y(G_{XY}(x)) - 1\big)^2 + \mathbb{E}_y \big(D_X(G_{YX}(y)) - 1\big)^2 \\
# & + \lambda \, \mathbb{E}_x \| G_{YX}(G_{XY}(x)) - x \|_1 + \lambda \, \mathbb{E}_y \| G_{XY}(G_{YX}(y)) - y \|_1 .
# \end{aligned}
# $$ (cycle-loss)
#
# The thesis adds a charge for each constraint that $\hat y = G_{XY}(x)$ breaks (its eq. 3.11). With
# $\hat s = A^\dagger \hat y$,
#
# $$
# L = L_\text{CycleGAN} + \mu \, \| \hat y - A \hat s \|^2 + \nu \max(\hat s_1^2 + \hat s_2^2 - \hat s_0^2, \, 0) .
# $$ (cycle-relaxed)
#
# It then proposes two variants that it does not test, built on the projection $\Pi$ onto the cone.
#
# | `constraint` | In the thesis | Calibration | The cone |
# |---|---|---|---|
# | `none` | the baseline | ignored | ignored |
# | `relaxed` | algorithm 5 | the $\mu$ term | the $\nu$ term |
# | `projected` | algorithm 6 | the $\mu$ term | $\hat y$ is replaced by $A \, \Pi(\hat s)$ |
# | `proximal` | algorithm 7 | the $\mu$ term | $\nu \, \lVert \hat s - \Pi(\hat s) \rVert^2$ |
# | `exact` | not there | by construction | by construction |
#
# ## A generator that cannot break the rules
#
# A penalty makes a fault rare. A better choice of output makes it impossible. Both cameras see the same light, so
# $s_0$ is already in the photograph: it is the luminance $\ell$, through a tone curve $t$ that we fit by matching the
# two sets' histograms. The network need only give two more numbers $v$ for each pixel:
#
# $$
# \hat y = t(\ell) \; A \begin{pmatrix} 1 \\ r \end{pmatrix},
# \qquad r = \frac{v(\ell, z)}{\sqrt{1 + \|v(\ell, z)\|^2}} .
# $$ (cycle-exact)
#
# This is $A$ times something, so it is calibrated, and $\|r\| < 1$, so it is inside the cone. A pedestrian three
# pixels wide keeps those pixels, which the thesis's generators often lost.
#
# The change does more than that. The way back need only read $s_0$ too, so in the trip $y \to x \to y$ the
# polarisation is thrown away and must be guessed again from a grey picture. **Every real frame is its own
# training pair.** The round trip becomes a regression with a known answer $r^\star = (s_1, s_2) / s_0$:
#
# $$
# \lambda \, \mathbb{E}_y \Big[ \, \| r - r^\star \| + \big| \, \|r\| - \|r^\star\| \, \big| \, \Big] .
# $$ (cycle-regression)
#
# Its second term keeps the degree from shrinking where the angle is in doubt. The discriminator is left with the
# small job of keeping translations of real photographs plausible. After training, one gain and one power are fitted
# so that the degrees spread as the frames' do.

# %% tags=["hide-output"]
settings = p.model_dump(include={"layout", "constraint", "lam", "mu", "nu", "steps", "preset", "seed", "device"})
model = Translator.fit(rgb, polar, checkpoints=run.checkpoints, **settings)
model.save(run.out_dir / "model.safetensors")

# %% mystnb={"image": {"alt": "The generators' and the discriminator's losses against the step."}}
_ = plots.training_curves(model.history)

# %% [markdown]
# `cycle_y` is {eq}`cycle-regression`, `cycle_x` the trip back to colour, and `spread` the energy score. `fool_y` and
# `judge_y` are the two sides of the game.
#
# ## Translations
#
# Each translation is shown as intensity, degree and angle, above the truth. Grey in the last column means too
# little polarisation to have an angle. With your own folders there is no truth, and the second row of each
# pair is an unrelated frame.

# %% mystnb={"image": {"alt": "Two photographs, each with its translated and its true intensity, degree and angle."}}
made = [model.translate(photograph) for photograph in photographs]
rows, sources = {}, []
for k in range(min(2, len(made), len(frames))):
    rows |= {f"translated {k + 1}": made[k], f"{'true' if rendered else 'measured'} {k + 1}": frames[k]}
    sources += [photographs[k], photographs[k] if rendered else model.to_colour(frames[k])]
_ = show_frames(rows, sources)

# %% [markdown]
# The network has learned that glass polarises strongly, that roads polarise horizontally and house fronts vertically,
# and that clouds do not polarise at all. The sky's angle depends on where the sun is, and it gets that only roughly. It
# does not invent sensor noise, so its maps are cleaner than the true ones. They are also softer: distant windows run
# together.
#
# ## One photograph, several translations
#
# The thesis's chapter 4 points out that a photograph does not settle the polarisation, and asks for a generator
# that can sample. Ours reads a few random numbers $z$, and is trained with the energy score of
# [chapter 2](ch2_texture.ipynb) to spread its samples as widely as the truth. With no `seed`, $z = 0$ and we get
# the best guess that was shown above.

# %% mystnb={"image": {"alt": "Three translations of one photograph, alike in intensity and not in polarisation."}}
_ = show_frames({f"seed {k}": model.translate(photographs[0], seed=k) for k in range(3)})

# %% [markdown]
# ## Scores
#
# The first four scores measure [the constraints](ch3_polarimetry.ipynb), on the integers that would be saved.
# `structure` is the lowest correlation between $s_0$ and a photograph's brightness. `dolp_gap` compares the two
# histograms below: it is 0 if they agree and 1 for an unpolarised image.
#
# A grey copy of the photograph would meet every constraint, so those scores show no learning. The paired errors do:
# `dolp_error` is the mean error in the degree of linear polarisation, and `angle_error` that of the angle, in degrees,
# where the true degree is over 0.1. Each is set against a *blind* guess, which gives every pixel the test set's mean
# polarisation at its height.

# %% mystnb={"image": {"alt": "Histograms of the degree of polarisation in real and translated frames."}}
scores = constraint_scores(made) | {"structure": structure(made, photographs), "dolp_gap": dolp_gap(made, frames)}
scores |= paired_errors(made, frames) if rendered else {}

_, (axis,) = plots.panels(1, 2.4)
for label, images in (("real", frames), ("translated", made)):
    axis.hist(degrees(images), np.linspace(0, 1, 41), density=True, histtype="step", label=label)
axis.set(xlabel="degree of polarisation", ylabel="density")
axis.legend()
pd.DataFrame({p.constraint: scores}).round(3)

# %% tags=["hide-input"]
if model.settings.admissible:
    assert scores["uncalibrated"] == scores["outside_cone"] == scores["dark"] == 0, scores
if rendered and (p.preset, p.constraint, p.lam, p.steps) == ("laptop", "exact", 10, None):
    assert scores["dolp_error"] <= scores["dolp_error_blind"] / 2, scores
    assert scores["angle_error"] <= scores["angle_error_blind"] / 2 and scores["structure"] >= 0.9, scores
run.finish(scores | {"settings": model.settings.model_dump()})

# %% [markdown]
# Both errors are under half of the blind ones. That is on synthetic streets, whose polarisation follows simple
# rules. [The measurements page](../book/measurements.md) has the much harder case of real frames.
# [The next notebook](ch3_constraints.ipynb) compares the five methods, and
# [the one after](ch3_translate.ipynb) applies a saved model to a labelled data set.
#
# ## Exercises
#
# ```{exercise}
# :label: cycle-cheat
# In a plain CycleGAN, how could $G_{YX}$ and $G_{XY}$ make the trip $y \to x \to y$ perfect without learning
# anything about surfaces? Why can `exact` not do so?
# ```
#
# ```{solution} cycle-cheat
# :class: dropdown
# $G_{YX}$ can hide $s_1$ and $s_2$ in faint patterns of colour, which $G_{XY}$ reads back. Real photographs carry no
# such message, so on them $G_{XY}$ is guided by the discriminator alone. In `exact`, $G_{YX}$ never sees $s_1$ or
# $s_2$.
# ```
#
# ```{exercise}
# :label: cycle-hedge
# A patch of sky has $r^\star = (0, 0.5)$ or $(0, -0.5)$, with equal chance. Which $r$ minimises the expected
# squared error? Which minimise {eq}`cycle-regression`?
# ```
#
# ```{solution} cycle-hedge
# :class: dropdown
# The squared error gives the mean, $r = 0$: an unpolarised sky, which never occurs. The first term of
# {eq}`cycle-regression` is 0.5 all along the segment between the two, and the second is 0 only at its ends. So the
# network commits to one of the two.
# ```
