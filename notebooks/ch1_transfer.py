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
# # From one kind of image to another
#
# A [label](ch1_conditioning.ipynb) is a small condition. A whole image is a large one: a sketch to turn into a
# photograph, or a day into a night. How we train depends on whether we have *pairs*. This page follows section 1.2.3
# of {cite:t}`ruffino`, on **synthetic** streets, with the networks and the CycleGAN that [chapter
# 3](ch3_cyclegan.ipynb) uses.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch
from matplotlib.colors import to_rgb
from torch.nn.functional import l1_loss

from gancond import plots
from gancond.adversarial import GAN, CycleGAN, least_squares_loss
from gancond.adversarial.losses import judged
from gancond.data.image_sets import as_images, as_tensor
from gancond.data.patches import WholeImages
from gancond.data.street_layout import GLASS, SKY
from gancond.data.streets import render_street
from gancond.generative.figures import diagram
from gancond.generative.lesson import Lesson
from gancond.nets.blocks import bound
from gancond.nets.discriminators import ScaleDiscriminator
from gancond.nets.translation import GuidedUNet

lesson = Lesson("ch1_transfer", globals())
scenes = [render_street(k, 64, 96) for k in range(20 + 2 * min(250, lesson.steps(250)))]
day, material = (
    as_tensor(np.stack([s.rgb for s in scenes])),
    torch.tensor(np.stack([s.material for s in scenes])).long(),
)


def show(rows):
    plots.image_grid({name: as_images(images[:5]) for name, images in rows.items()}, vmin=0, vmax=255)


# %% [markdown]
# ## With pairs: Pix2Pix
#
# Pix2Pix {cite:p}`isola2017` is a CGAN whose condition $y$ is an image, plus the distance to the true answer:
#
# $$
# \min_G \max_D \; L_\text{CGAN} + \lambda \, \mathbb{E}_{x, y} \| x - G(y) \|_1 .
# $$ (transfer-pix2pix)
#
# The distance fixes the layout. It cannot supply what $y$ does not determine, because the best guess at an unknown
# texture is a flat average. That is left to $D$, which judges small patches. Our $y$ is a map of materials, and $G$
# is a {term}`U-Net`.


# %% mystnb={"image": {"alt": "Maps of materials, two networks' streets, and the true streets."}}
def generator():
    return GuidedUNet(3, 3, (32, 48, 48))


def discriminator(channels):
    return bound(ScaleDiscriminator(2, channels, (32, 32, 48), 4))


class Pix2Pix(GAN):
    weight = 1.0

    def generate(self, batch):
        return self.g(batch["y"])

    def discriminator_terms(self, batch):
        real, fake = (torch.cat([images, batch["y"]], 1) for images in (batch["x"], self.fake(batch).detach()))
        return {"judge": judged(self.d, real, fake)}

    def generator_terms(self, batch):
        fooled = least_squares_loss(self.d(torch.cat([self.fake(batch), batch["y"]], 1)), 1)
        return {"fool": self.weight * fooled, "distance": 5 * l1_loss(self.fake(batch), batch["x"])}


colours = [plots.SKY, "dimgrey", plots.ORANGE, "black", plots.YELLOW, plots.VERMILION, plots.GREEN]
maps = (2 * torch.tensor([to_rgb(colour) for colour in colours]) - 1)[material].movedim(-1, 1)
drawn = {}
for name, weight in (("distance alone", 0.0), ("Pix2Pix", 1.0)):
    task = Pix2Pix(
        generator(), discriminator(6), day[20:], 1, labels=maps[20:], batch=2, lr=(2e-3, 2e-3), orthogonal=True
    )
    task.weight = weight
    lesson.train(task, 1200)
    drawn[name] = task.g(maps[:20])
show({"map": maps} | drawn | {"truth": day})


# %%
def colourfulness(images):
    """How much the walls' colour differs from place to place."""
    return (images - images.mean(1, keepdim=True)).movedim(1, -1)[material[:20] == 2].std(0).mean().item()


candidates = {"mean street": day[20:].mean(0).expand(20, -1, -1, -1)} | drawn | {"truth": day[:20]}
paired = pd.DataFrame(
    {k: {"error": l1_loss(v, day[:20]).item(), "wall colours": colourfulness(v)} for k, v in candidates.items()}
).T
paired.round(3)

# %% [markdown]
# The distance alone has the lowest error and the dullest picture: one grey for every wall, and no cloud. The
# discriminator gives each wall a colour and invents clouds, at the price of a higher error, since an invented detail is
# rarely the true one. After under a minute of training, both are rough around small objects. `wall colours` is how much
# colour varies over the walls; the mean street scores only because other things blur into them.
#
# ## Without pairs: CycleGAN
#
# Nobody photographs a street twice with every car in the same place. With two unrelated sets, a discriminator can
# still say "that is not dusk", but nothing says "that is not the same street". CycleGAN {cite:p}`zhu2017` trains the
# way back as well, and asks that the round trip change nothing:
#
# $$
# L_\text{GAN}(G_{XY}, D_Y) + L_\text{GAN}(G_{YX}, D_X) + \lambda \, \mathbb{E}_x \| G_{YX}(G_{XY}(x))
# - x \|_1 + \lambda \, \mathbb{E}_y \| G_{XY}(G_{YX}(y)) - y \|_1 .
# $$ (transfer-cycle)
#
# Each generator faces the discriminator of the domain that it *writes*; the thesis's algorithm 2 has them crossed.

# %% mystnb={"image": {"alt": "An image goes through one generator, and comes back through the other."}}
_ = diagram(
    {"day x": (0, 0), "[G_XY]": (1, 0), "dusk?": (2, 0), "[D_Y]": (2, 1), "[G_YX]": (3, 0), "x again?": (4, 0)},
    "day x > G_XY > dusk? > G_YX > x again?, dusk? > D_Y",
)

# %% [markdown]
# We make dusk by a rule that the networks are not told: the sky turns orange, windows light up, and all else darkens.
# Training sees day in half of the streets and dusk in the other half. The rule gives us the truth for the test.


# %% mystnb={"image": {"alt": "Streets by day, their translations to dusk, the true dusk, and the round trip."}}
def tint(*rgb):
    return torch.tensor(rgb).view(3, 1, 1)


light = (day + 1) / 2
dusk = torch.where(
    (material == SKY)[:, None], light.mean(1, keepdim=True) * tint(1.1, 0.65, 0.4), light * tint(0.5, 0.5, 0.7)
)
dusk = 2 * torch.where((material == GLASS)[:, None], 0.3 * light + tint(0.7, 0.6, 0.2), dusk).clamp(0, 1) - 1

sets = [WholeImages((127.5 * (images + 1)).round().byte()) for images in (day[20::2], dusk[21::2])]
cycle = CycleGAN(
    (generator(), generator()), (discriminator(3), discriminator(3)), sets, batch=2, lam=4.0, lr=2e-3, orthogonal=True
)
lesson.train(cycle, 1800)
translated = cycle.g["xy"](day[:20])
back = cycle.g["yx"](translated)
show({"day": day, "translated": translated, "true dusk": dusk, "and back": back})

# %%
(mean_x, mean_y), (deviation_x, deviation_y) = (
    [f(v, (0, 2, 3), keepdim=True) for v in (day[20::2], dusk[21::2])] for f in (torch.mean, torch.std)
)
guesses = {
    "unchanged": day[:20],
    "colours matched": (day[:20] - mean_x) / deviation_x * deviation_y + mean_y,
    "CycleGAN": translated,
}
unpaired = pd.Series({name: l1_loss(guess, dusk[:20]).item() for name, guess in guesses.items()})
unpaired.to_frame("error against the true dusk").round(3)

# %% [markdown]
# Without one pair, it has learned the orange sky and the dark road, and it beats matching each channel's mean and
# deviation. Look at the houses, though. It often lights the *walls* and leaves the windows dark. That pattern pleases
# the discriminator and survives the round trip, so nothing in {eq}`transfer-cycle` calls it wrong. Chapter 3 meets
# the same trap.

# %% tags=["hide-input"]
lesson.finish(
    {"paired": paired.to_dict("index"), "unpaired": unpaired.to_dict()},
    lambda: {
        "Pix2Pix beats the mean street": paired.error["Pix2Pix"] < paired.error["mean street"],
        "the discriminator adds colour": paired["wall colours"]["Pix2Pix"] > paired["wall colours"]["distance alone"],
        "CycleGAN beats matching the colours": unpaired.idxmin() == "CycleGAN",
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: transfer-mirror
# Suppose that $G_{XY}$ also mirrored the street, and $G_{YX}$ mirrored it back. Which term of {eq}`transfer-cycle`
# would object?
# ```
#
# ```{solution} transfer-mirror
# :class: dropdown
# None: mirrored streets are plausible, and the round trip is perfect. Only the network's locality prevents it. When
# labels must carry over, as in chapter 3, it is safer to build the wanted property in.
# ```
#
# ```{exercise}
# :label: transfer-median
# A wall is red in 60 % of streets and blue in the rest, and the map does not say which. What does the distance alone
# draw? What would a squared distance draw?
# ```
#
# ```{solution} transfer-median
# :class: dropdown
# The absolute distance gives each channel's median, so always red. The squared one gives the mean, a purple that no
# wall has.
# ```
