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
# # Normalising flows
#
# The [VAE](ch1_vae.ipynb) could only bound its likelihood, because many codes may give one image. If the network is
# *invertible*, exactly one does, and the likelihood is exact. The art is to build an invertible network that can
# still learn something. See section 1.1.2 of {cite:t}`ruffino`.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import math

import pandas as pd
import torch
from sklearn.datasets import make_moons
from torch import nn
from torch.distributions import MultivariateNormal, Normal
from torch.nn.functional import avg_pool2d, pixel_shuffle, pixel_unshuffle, silu

from gancond.generative.figures import diagram, digit_rows, points, slider
from gancond.generative.lesson import Lesson
from gancond.nets.small import mlp
from gancond.training import Minimise

lesson = Lesson("ch1_flows", globals())

# %% [markdown]
# ## Change of variables
#
# Let $z = f(x)$ be standard normal. Probability is conserved, so where $f$ stretches space, $x$ must be dense:
#
# $$
# \log p(x) = \log \mathcal{N}\big(f(x)\big) + \log \left| \det \frac{\partial f}{\partial x} \right| .
# $$ (flows-change)
#
# The log-determinants of a chain of layers add up. A general one costs $O(d^3)$, so RealNVP {cite:p}`dinh2017` uses
# *couplings*: half of the values pass through unchanged, and decide how the other half is scaled and shifted.
#
# $$
# y_1 = x_1, \qquad y_2 = x_2 \, e^{s(x_1)} + t(x_1) .
# $$ (flows-coupling)
#
# The Jacobian is triangular, so its log-determinant is $\sum s$. And $s$ and $t$ can be any network, since undoing
# the layer only runs them forwards.

# %% mystnb={"image": {"alt": "A coupling layer: one half sets the scale and shift of the other."}}
_ = diagram(
    {"x₁": (0, 0), "x₂": (0, 2), "[s and t]": (1, 1), "scale and shift": (2, 2), "y₁": (3, 0), "y₂": (3, 2)},
    "x₁ > y₁, x₁ > s and t > scale and shift, x₂ > scale and shift > y₂",
)


# %%
class Coupling(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x, *given):
        kept, moved = x.chunk(2, 1)
        s, t = self.network(kept, *given).float().chunk(2, 1)
        # The halves trade places, so that the next layer moves the other.
        return torch.cat([moved * s.tanh().exp() + t, kept], 1), s.tanh().flatten(1).sum(1)

    def inverse(self, y, *given):
        moved, kept = y.chunk(2, 1)
        s, t = self.network(kept, *given).chunk(2, 1)
        return torch.cat([kept, (moved - t) / s.tanh().exp()], 1)


class Flow(nn.ModuleList):
    def forward(self, x, *given):
        total = 0
        for layer in self:
            x, log_det = layer(x, *given)
            total = total + log_det
        return x, total

    def log_prob(self, x, *given):
        z, log_det = self(x, *given)
        return Normal(0, 1).log_prob(z).flatten(1).sum(1) + log_det

    def inverse(self, z, *given):
        for layer in reversed(self):
            z = layer.inverse(z, *given)
        return z


moons = torch.tensor(make_moons(12_000, noise=0.06, random_state=0)[0]).float()
moons, moons_test = (1.6 * (moons - moons.mean(0))).split(10_000)
realnvp = Flow(Coupling(mlp(1, 48, 48, 2)) for _ in range(8))
lesson.train(Minimise(realnvp, lambda x: {"nll": -realnvp.log_prob(x).mean()}, moons, batch=256, lr=3e-3), 2000)

stages = [torch.randn(1500, 2)]
for layer in reversed(realnvp):
    stages.append(layer.inverse(stages[-1]))
labels = ["noise", *(f"after {k} of 8 layers" for k in range(1, 9))]
slider(lambda axis, k: points(axis, stages[k].flip(1) if k % 2 else stages[k]), labels, "Noise on its way to two moons")

# %% [markdown]
# Each layer moves the points along one axis only, and eight of them fold a Gaussian into two moons. A few points are
# stranded between the moons: a continuous, invertible map cannot tear one blob into two.
#
# ## Glow's two layers
#
# For images, Glow {cite:p}`kingma2018` puts two layers before each coupling. *Actnorm* scales and shifts each channel,
# starting from values that standardise the first batch. An invertible *1 × 1 convolution* mixes the channels by a
# matrix $W$, so that the couplings do not always split them alike. Both do the same thing at every position, which
# multiplies their log-determinants by the number of positions.


# %%
class ActNorm(nn.Module):
    def __init__(self, example):
        super().__init__()
        self.shift = nn.Parameter(example.mean((0, 2, 3), keepdim=True))
        self.log_scale = nn.Parameter(-example.std((0, 2, 3), keepdim=True).log())

    def forward(self, x, *_):
        return (x - self.shift) * self.log_scale.exp(), self.log_scale.sum() * x[0, 0].numel()

    def inverse(self, y, *_):
        return y / self.log_scale.exp() + self.shift


class Mixing(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.weight = nn.Parameter(torch.linalg.qr(torch.randn(channels, channels)).Q.contiguous())

    def forward(self, x, *_):
        # A product and a sum stay in float32 under mixed precision, as an invertible layer must.
        mixed = (self.weight[..., None, None] * x[:, None]).sum(2)
        return mixed, self.weight.slogdet().logabsdet * x[0, 0].numel()

    def inverse(self, y, *_):
        return torch.einsum("ij,njhw->nihw", self.weight.inverse(), y)


class ScaleAndShift(nn.Module):
    """A coupling's network. It is also told the class, as a learned map."""

    def __init__(self, width=40):
        super().__init__()
        self.first, self.by_class = nn.Conv2d(2, width, 3, padding=1), nn.Parameter(torch.zeros(10, 7 * 7 * 4))
        self.hint, self.middle, self.last = (
            nn.Conv2d(4, width, 1),
            nn.Conv2d(width, width, 1),
            nn.Conv2d(width, 4, 3, padding=1),
        )
        nn.init.zeros_(self.last.weight)

    def forward(self, x, label):
        features = self.first(x) + self.hint(10 * self.by_class[label].view(-1, 4, 7, 7))
        return self.last(silu(self.middle(silu(features))))


# %% [markdown]
# ## Bits per dimension
#
# Pixels are integers, and a density could pile up on them without limit. So we add uniform noise to each. The mean
# log-density is then a lower bound on the log-probability of the integer image. Minus that, in base 2 and for each
# pixel, is what a compressor built on the model would need: 8 bits if it knew nothing.
#
# We use real digits at 14 × 14, and give the model each one's class. A logit spreads the values over the whole line,
# and each 2 × 2 block is folded into four channels.

# %%
x, y, x_test, y_test = lesson.digits()
x, x_test = ((127.5 * (avg_pool2d(images, 2) + 1)).round() for images in (x, x_test))
EDGE = 0.01


def to_line(pixels):
    u = EDGE + (1 - 2 * EDGE) * (pixels + torch.rand_like(pixels)) / 256
    log_det = (math.log((1 - 2 * EDGE) / 256) - u.log() - (1 - u).log()).flatten(1).sum(1)
    return pixel_unshuffle(u.logit(), 2), log_det


def bits(log_prob, pixels, *given):
    v, log_det = to_line(pixels)
    return -(log_prob(v, *given) + log_det).mean() / (196 * math.log(2))


glow, v = Flow(), to_line(x[:512])[0]
for _ in range(8):
    block = Flow([ActNorm(v), Mixing(4), Coupling(ScaleAndShift())])
    v = block(v, y[:512])[0].detach()
    glow.extend(block)

rows = torch.cat([x.flatten(1), y[:, None]], 1)
task = Minimise(
    glow, lambda r: {"bits": bits(glow.log_prob, r[:, :-1].view(-1, 1, 14, 14), r[:, -1].long())}, rows, 48, 4e-3, True
)
lesson.train(task, 2500)

flat = to_line(x)[0].flatten(1)
gaussian = MultivariateNormal(flat.mean(0), flat.T.cov())
scores = {"uniform": 8.0, "one Gaussian": bits(lambda v: gaussian.log_prob(v.flatten(1)), x_test).item()}
scores["Glow, with the cost of the class"] = bits(glow.log_prob, x_test, y_test).item() + math.log2(10) / 196
pd.Series(scores).to_frame("test bits per dimension").round(2)

# %% mystnb={"image": {"alt": "Real digits at 14 by 14, and Glow's samples of each class."}}
wanted = torch.arange(60) % 10
samples = 2 * pixel_shuffle(glow.inverse(0.75 * torch.randn(60, 4, 7, 7), wanted), 2).sigmoid() - 1
_ = digit_rows({"real": x_test[:20] / 127.5 - 1, "Glow": samples})

# %% [markdown]
# As in the Glow paper, the noise is turned down, here to 0.75, which gives cleaner and less varied samples. A flow
# spends most of its effort on exact grey levels, so its pictures are rougher than its likelihood suggests.
#
# Finally, a wrong log-determinant would train happily and report nonsense. We check ours against autograd's whole
# Jacobian.

# %%
for flow, point, given in ((realnvp, moons[:1], ()), (glow, to_line(x[:1])[0], (y[:1],))):
    jacobian = torch.autograd.functional.jacobian(lambda v, flow=flow, given=given: flow(v, *given)[0], point)
    z, log_det = flow(point, *given)
    exact = jacobian.view(point.numel(), -1).double().slogdet().logabsdet
    print(f"log-determinant {log_det.item():.3f}, by autograd {exact:.3f}")
    assert abs(log_det - exact) < 0.02 and torch.allclose(flow.inverse(z, *given), point, atol=0.02)

# %% tags=["hide-input"]
gain = (
    (realnvp.log_prob(moons_test) - MultivariateNormal(moons.mean(0), moons.T.cov()).log_prob(moons_test)).mean().item()
)
read = lesson.judge().accuracy(nn.functional.interpolate(samples, 28, mode="bilinear"), wanted)
lesson.finish(
    {"bits_per_dimension": scores, "moons_gain_over_gaussian": gain, "samples_read_correctly": read},
    lambda: {
        "RealNVP beats a Gaussian by a nat": gain > 1,
        "Glow beats a Gaussian by a bit": min(scores.values()) < scores["one Gaussian"] - 1,
        "most samples show their class": read > 0.6,
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: flows-forgot
# What would training do if the log-determinant were left out of {eq}`flows-change`?
# ```
#
# ```{solution} flows-forgot
# :class: dropdown
# It would shrink every point towards $z = 0$, where the normal density is highest. The log-determinant is the charge
# for shrinking.
# ```
#
# ```{exercise}
# :label: flows-dimension
# A VAE drew digits from ten numbers. Why can a flow not?
# ```
#
# ```{solution} flows-dimension
# :class: dropdown
# An invertible map keeps the dimension. From ten numbers the samples would lie on a surface of no volume, and would
# have no density. GANs accept exactly that, and give up the likelihood.
# ```
