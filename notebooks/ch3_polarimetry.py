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
# # What a polarimetric camera sees
#
# Light is a wave that swings across its direction of travel. Sunlight swings every way at once, but a reflection
# favours one way, by an amount that depends on the material and on how the surface is tilted. Eyes and colour
# cameras ignore this. A polarimetric camera measures it, and so can pick out a windscreen in glare or fog.
#
# Not every four numbers are such a measurement. This page derives which are, following section 3.2 and appendix D
# of {cite:t}`ruffino`. It uses a **synthetic** street; `-p frame FILE` shows a frame of your own.

# %% tags=["parameters"]
frame = None  # a polarimetric frame; None renders a street
layout = None  # for a raw mosaic: IMX250MZR, or four angles such as "45 0 / 90 135"
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from gancond import optics, plots
from gancond.data.shading import fresnel
from gancond.data.streets import render_street
from gancond.io import read_polar
from gancond.polarimetry.figures import show_frames
from gancond.polarimetry.parameters import PolarimetryParameters
from gancond.runs import Run

p = PolarimetryParameters.from_notebook(globals())
polar = render_street(p.seed + 1, 192, 288).polar if p.frame is None else read_polar(p.frame, p.layout)
run = Run.begin("ch3_polarimetry", p)
_ = torch.manual_seed(p.seed)

# %% [markdown]
# ## Four pictures
#
# The camera takes the scene through polarisers at four angles. The pictures are nearly alike. Look at the windows
# and the sky.

# %% mystnb={"image": {"alt": "One street through polarisers at 0, 45, 90 and 135 degrees."}}
shades = (np.moveaxis(polar, -1, 0).clip(0) / max(polar.max(), 1e-6)) ** (1 / 2.2)
_ = plots.image_grid({"intensity": shades}, [f"{alpha}°" for alpha in optics.ANGLES], vmin=0, vmax=1)

# %% [markdown]
# ## Three numbers
#
# By Malus's law, a polariser at the angle $\alpha$ passes $\cos^2(\alpha - \phi)$ of light that is polarised at
# $\phi$, and half of unpolarised light. If a share $\rho$ of the intensity $s_0$ is polarised, then
#
# $$
# I_\alpha = \tfrac12 \big( s_0 + s_1 \cos 2\alpha + s_2 \sin 2\alpha \big),
# \qquad (s_1, s_2) = \rho \, s_0 \, (\cos 2\phi, \, \sin 2\phi) .
# $$ (polar-malus)
#
# The *Stokes vector* $s = (s_0, s_1, s_2)$ holds all that the camera can know. We call $\rho$ the *degree* of
# polarisation and $\phi$ its *angle*. Equation {eq}`polar-malus` is linear, $y = A s$, with one row of the
# *calibration matrix* $A$ for each polariser. Least squares inverts it: $s = A^\dagger y$.

# %% mystnb={"image": {"alt": "The street's intensity, degree of polarisation and angle of polarisation."}}
_ = show_frames({"frame": polar})

# %% [markdown]
# Glass that was merely dark now stands out. The road is polarised horizontally (0° and 180° are the same) and the house
# fronts vertically. Fresnel's equations say why: a surface reflects more of the light that swings parallel to it. At
# Brewster's angle, about 56° for glass, it reflects nothing else. In the plot below, *s* is that light, and *p* the
# light that swings at right angles to it. In the map of angles, grey means too little polarisation to have one.

# %% mystnb={"image": {"alt": "Reflectances of glass, and their degree, against the angle of incidence."}}
incidence = np.linspace(0, 90, 181)
across, along = fresnel(np.cos(np.radians(incidence)), 1.5)
_, (axis,) = plots.panels(1, 2.6)
axis.plot(incidence, np.transpose([across, along, (across - along) / (across + along)]))
axis.legend(["reflectance, s", "reflectance, p", "degree"], fontsize=8)
_ = axis.set(xlabel="angle of incidence (°)", ylabel="share")

# %% [markdown]
# ## Three constraints
#
# Four intensities come from three numbers, and those three are not free either (the thesis's eq. 3.7):
#
# $$
# \mathcal{C}_1: \; y = A A^\dagger y, \qquad \mathcal{C}_2: \; s_0^2 \ge s_1^2
# + s_2^2, \qquad \mathcal{C}_3: \; s_0 > 0 .
# $$ (polar-constraints)
#
# The last two say that $\rho \le 1$, and describe a cone. The first has a plainer form, which [the
# appendix](../book/proof.md) proves.
#
# **Claim.** At 0°, 45°, 90° and 135°, $\mathcal{C}_1$ holds exactly when $I_0 + I_{90} = I_{45} + I_{135}$.
#
# In words, two crossed polarisers share all the light between them, whichever way the pair is turned.

# %%
a = optics.calibration()
print("n·A =", (torch.tensor([1.0, -1, 1, -1], dtype=a.dtype) @ a).tolist())
print("pseudo-inverse =", torch.linalg.pinv(a).numpy().round(6) + 0, sep="\n")

# %% [markdown]
# The thesis's eq. 3.2 prints $(1, 0, 1, 0)$ as the first row. That is also a left inverse, so the claim holds for it,
# but it wastes two measurements. We use it only in scores that are set beside the thesis's.
#
# ## The nearest point of the cone
#
# Write $r = \|(s_1, s_2)\|$. The nearest point of the cone is
#
# $$
# \Pi(s) = \begin{cases}
# s & \text{if } r \le s_0, \\
# 0 & \text{if } r \le -s_0, \\
# \frac{s_0 + r}{2} \big(1, \, s_1 / r, \, s_2 / r\big) & \text{otherwise.}
# \end{cases}
# $$ (polar-projection)
#
# The thesis's eq. 3.15 lacks the middle case, and would send those points to a negative intensity.

# %% mystnb={"image": {"alt": "A section of the cone, with arrows from outside points to their projections."}}
points = torch.randn(60, 3) * torch.tensor([1.0, 1.3, 0])
moves = optics.project_cone(points) - points
_, (axis,) = plots.panels(1, 3.2)
axis.fill([-3, 0, 3], [3, 0, 3], color=plots.SKY, alpha=0.3, label="admissible")
axis.quiver(*points[:, [1, 0]].T, *moves[:, [1, 0]].T, angles="xy", scale_units="xy", scale=1, width=0.004)
axis.scatter(*points[:, [1, 0]].T, s=8)
axis.set(xlabel="$s_1$", ylabel="$s_0$", aspect="equal", xlim=(-3, 3), ylim=(-2.5, 2.5))
_ = axis.legend(loc="upper center")

# %% [markdown]
# ## Files hold integers
#
# A pixel can be admissible until the moment that it is saved. Here are fully polarised pixels, rounded plainly and by
# `quantise`, which rounds $s_0$, $I_0$ and $I_{45}$, subtracts for the other two, and steps inwards when it must.
# `residual` is $\|y - A A^\dagger y\| / (\|y\| + \|A A^\dagger y\|)$, as in the thesis's table 3.2. The other columns
# are the shares of pixels that break $\mathcal{C}_1$, $\mathcal{C}_2$ and $\mathcal{C}_3$.

# %%
s0, turn = 255 * torch.rand(100_000, dtype=torch.float64), 2 * torch.pi * torch.rand(100_000, dtype=torch.float64)
y = optics.to_intensities(torch.stack([s0, s0 * turn.cos(), s0 * turn.sin()], -1))
pixels = {
    "before rounding": y,
    "rounded": y.round(),
    "quantise": optics.quantise(y),
    "the frame above": torch.tensor(polar),
}
broken = {name: optics.violations(values, printed=True) for name, values in pixels.items()}
pd.DataFrame(broken).T.round(4)

# %% [markdown]
# Plain rounding puts about half of them outside the cone. A sensor's own frames break $\mathcal{C}_1$ at most pixels
# too, by a little, because each intensity has its own noise.
#
# ## A flip is not just a flip
#
# Mirror a scene, and light that leaned right leans left: $I_{45}$ and $I_{135}$ trade places. A quarter turn
# trades $I_0$ with $I_{90}$ as well. The usual image augmentation moves the pixels only, and so teaches a network false
# physics, while breaking no constraint that could warn us.

# %% mystnb={"image": {"alt": "A frame mirrored with and without swapping two channels. The sky's angle differs."}}
mirrored = optics.mirror(torch.tensor(polar)).numpy()
_ = show_frames({"pixels only": polar[:, ::-1], "optics.mirror": mirrored})

# %% tags=["hide-input"]
assert broken["rounded"]["outside_cone"] > 0.4 and not any(broken["quantise"].values()), broken
run.finish(broken)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: polar-three
# A camera has polarisers at 0°, 60° and 120°. What becomes of $\mathcal{C}_1$?
# ```
#
# ```{solution} polar-three
# :class: dropdown
# $A$ is then square and invertible, so $A A^\dagger = I$ and every $y$ is calibrated. Such a camera cannot notice its
# own noise. The cone still applies. Try `optics.violations(y, angles=(0, 60, 120))`.
# ```
#
# ```{exercise}
# :label: polar-orders
# Someone has shuffled the four channels of a perfect frame. For how many of the 24 orders do all three
# constraints still hold?
# ```
#
# ```{solution} polar-orders
# :class: dropdown
# Eight. The pairs $\{0°, 90°\}$ and $\{45°, 135°\}$ must stay opposite, but each can be reversed and the two can be
# swapped, which only changes the signs or the order of $s_1$ and $s_2$. This is why `read_polar` asks for a mosaic's
# layout, and does not try to work it out.
# ```
