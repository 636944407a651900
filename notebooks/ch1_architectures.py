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
# # Architectures and tricks
#
# The loss says what a GAN should learn. Whether it does depends at least as much on the networks, and on keeping the
# two players evenly matched. This page builds the four designs of section 1.3.2 of {cite:t}`ruffino`, and tests its
# tricks one at a time, on real handwritten digits.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import torch
from torch import nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, softplus

from gancond.adversarial import GAN
from gancond.generative.figures import diagram, digit_rows
from gancond.generative.lesson import Lesson
from gancond.nets.blocks import bound, channels_last
from gancond.nets.small import mlp
from gancond.runs.sweeps import grid

lesson = Lesson("ch1_architectures", globals())
x, _, x_test, _ = lesson.digits()

# %% [markdown]
# ## DCGAN
#
# DCGAN {cite:p}`radford2016` grows a small map with {term}`transposed convolutions <Transposed convolution>`, with
# {term}`batch normalisation <Batch normalisation>` between them. Its discriminator shrinks the image with strided
# convolutions and leaky ReLUs.


# %%
def stage(layer, width, normalise=True):
    return nn.Sequential(layer, nn.BatchNorm2d(width) if normalise else nn.Identity(), nn.LeakyReLU(0.2))


def seed_map(normalise=True):  # noise to 16 × 7 × 7
    return stage(nn.Sequential(mlp(24, 64, 16 * 49), nn.Unflatten(1, (16, 7, 7))), 16, normalise)


def dcgan_generator(normalise=True, attention=False):
    middle = [stage(nn.Conv2d(16, 32, 3, padding=1), 32, normalise), SelfAttention(32) if attention else nn.Identity()]
    up = stage(nn.ConvTranspose2d(32, 16, 2, 2), 16, normalise)
    return nn.Sequential(seed_map(normalise), *middle, up, nn.ConvTranspose2d(16, 1, 4, 2, 1), nn.Tanh())


def halve(inputs, outputs):
    return stage(nn.Conv2d(inputs, outputs, 4, 2, 1), outputs, normalise=False)


def verdict(dropout=0.0):  # 32 × 7 × 7 to a logit
    return nn.Sequential(halve(32, 32), nn.Flatten(), nn.Dropout(dropout), mlp(32 * 9, 64, 1))


def dcgan_discriminator(dropout=0.0, attention=False):
    return nn.Sequential(halve(1, 8), halve(8, 32), SelfAttention(32) if attention else nn.Identity(), verdict(dropout))


# %% [markdown]
# ## Holding the discriminator back
#
# A discriminator that wins outright stops teaching. *Label smoothing* aims it at 0.9 for real images, not 1.
# *Instance noise* blurs both distributions until they overlap. *Dropout* keeps it from leaning on any one feature.
# And the *two time-scale rule* gives each player a rate of its own, which [the GAN page](ch1_gan.ipynb) tried.


# %%
class Tricks(GAN):
    target, noise = 1.0, 0.0

    def judge(self, images, batch):
        return self.d(channels_last(images + self.noise * torch.randn_like(images))).float()

    def discriminator_terms(self, batch):
        real, fake = self.judge(torch.cat([batch["x"], self.fake(batch).detach()]), batch).chunk(2)
        return {"d": binary_cross_entropy_with_logits(real, torch.full_like(real, self.target)) + softplus(fake).mean()}


def train(g, d, data=x, steps=1400, kind=Tricks, labels=None, **tricks):
    task = kind(g, d, data, 24, labels=labels, batch=32, lr=(1e-2, 6e-3), orthogonal=True)
    vars(task).update(tricks)
    return task.g, lesson.train(task, steps)[-1]["discriminator/d"]


# %% [markdown]
# ## LAPGAN: one GAN for each scale
#
# A small image is easy to draw, and so is the detail that turns a small image into a larger one. LAPGAN trains a GAN
# for each. With $u$ for enlarging,
#
# $$
# x_0 = G_0(z_0), \qquad x_k = u(x_{k-1}) + G_k\big(u(x_{k-1}), z_k\big) .
# $$ (architectures-lapgan)
#
# Each level is a [CGAN](ch1_conditioning.ipynb) that learns from real images at its own two sizes, apart from the
# others. Ours has two levels, of 14 and 28 pixels.


# %%
def enlarge(images):
    return interpolate(images, scale_factor=2, mode="bilinear")


class Detail(nn.Module):
    def __init__(self):
        super().__init__()
        self.noise = nn.Linear(24, 16)
        self.read, self.write = (
            nn.Conv2d(1, 16, 3, padding=1),
            nn.Sequential(nn.LeakyReLU(0.2), nn.ConvTranspose2d(16, 1, 4, 2, 1)),
        )

    def forward(self, coarse, z):
        return (enlarge(coarse) + self.write(self.read(coarse) + 0.1 * self.noise(z)[..., None, None])).clamp(-1, 1)


class Level(Tricks):
    def generate(self, batch):
        return self.g(batch["y"], batch["z"])

    def judge(self, images, batch):
        return super().judge(
            torch.cat([images, enlarge(batch["y"]).repeat(len(images) // len(batch["y"]), 1, 1, 1)], 1), batch
        )


def lapgan():
    small = nn.Sequential(
        seed_map(), stage(nn.Conv2d(16, 32, 3, padding=1), 32), nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Tanh()
    )
    first, loss = train(small, nn.Sequential(halve(1, 32), verdict()), avg_pool2d(x, 2), noise=0.3)
    patches = bound(nn.Sequential(halve(2, 8), halve(8, 16), nn.Conv2d(16, 1, 1)))
    second, _ = train(Detail(), patches, steps=400, kind=Level, labels=avg_pool2d(x, 2), noise=0.1)
    return lambda z: second(first(z), torch.randn_like(z)), loss


# %% [markdown]
# ## Progressive growing: one GAN that gains scales
#
# Progressive GAN {cite:p}`karras2018` keeps a single pair of networks, starts them small, and adds a layer to each. A
# new layer is *faded in*: its output is blended with the old one's, enlarged, by a weight $\alpha$ that rises from 0
# to 1, so that it cannot wreck what has been learned.

# %% mystnb={"image": {"alt": "In the generator, the old output is enlarged and blended with the new layer's."}}
_ = diagram(
    {
        "[trained layers]": (0, 0.5),
        "14 × 14 image": (1.4, 0),
        "enlarge": (2.7, 0),
        "[new layer]": (1.4, 1),
        "28 × 28 image": (2.7, 1),
        "blend by α": (4, 0.5),
    },
    "trained layers > 14 × 14 image > enlarge > blend by α, trained layers > new layer > 28 × 28 image > blend by α",
)


# %%
class Growing(nn.Module):
    """``old`` and ``new`` are two paths of one shape, between layers that they share."""

    def __init__(self, before, old, new, after):
        super().__init__()
        self.before, self.old, self.new, self.after = before, old, new, after
        self.register_buffer("alpha", torch.zeros(()))

    def forward(self, v):
        v, alpha = self.before(v), self.alpha.item()
        return self.after(sum(w * path(v) for w, path in ((1 - alpha, self.old), (alpha, self.new)) if w > 0))


class Progressive(Tricks):
    done = 0

    def batch(self, rng):
        self.done += 1
        alpha = min(1, max(0, 5 * self.done / lesson.steps(1400) - 1.5))  # It rises between 30 % and 50 % of the run.
        for network in (self.g, self.d):
            network.alpha.fill_(alpha)
        batch = super().batch(rng)
        return batch | {"x": torch.lerp(interpolate(avg_pool2d(batch["x"], 2), scale_factor=2), batch["x"], alpha)}


def progressive():
    *trunk, last, tanh = dcgan_generator()
    g = Growing(nn.Sequential(*trunk), nn.Sequential(nn.Conv2d(16, 1, 1), nn.Upsample(scale_factor=2)), last, tanh)
    first, *rest = dcgan_discriminator()
    d = Growing(
        nn.Identity(),
        nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(1, 8, 1), nn.LeakyReLU(0.2)),
        first,
        nn.Sequential(*rest),
    )
    return train(g, d, kind=Progressive, noise=0.3)


# %% [markdown]
# ## Self-attention: let distant places confer
#
# A convolution sees only its neighbours. SAGAN adds an {term}`attention <Attention>` layer, in which each position
# $i$ gathers from every position $j$, as much as its query matches their key:
#
# $$
# o_i = v_i + \gamma \sum_j \operatorname{softmax}_j(q_i \cdot k_j) \, h_j .
# $$ (architectures-attention)
#
# The gain $\gamma$ starts at 0, so the network begins as a DCGAN, and takes on as much attention as it finds useful.


# %%
class SelfAttention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.project, self.gain = nn.Linear(width, 8 + 8 + width), nn.Parameter(torch.zeros(1))

    def forward(self, v):
        q, k, h = self.project(v.flatten(2).mT).tensor_split([8, 16], -1)
        return v + self.gain * ((q @ k.mT).softmax(-1) @ h).mT.reshape(v.shape)


# %% [markdown]
# ## Side by side
#
# Each runs once, in under a minute, for the same number of steps but for LAPGAN's second level. The last three designs
# all use instance noise. `frechet` is [the distance from real digits](ch1_evaluation.ipynb), and `D's loss` is 1.39 for
# a discriminator that can only guess.

# %%
designs = {
    "DCGAN": lambda: train(dcgan_generator(), dcgan_discriminator()),
    "without batch norm": lambda: train(dcgan_generator(normalise=False), dcgan_discriminator()),
    "+ label smoothing": lambda: train(dcgan_generator(), dcgan_discriminator(), target=0.9),
    "+ dropout": lambda: train(dcgan_generator(), dcgan_discriminator(dropout=0.5)),
    "+ instance noise": lambda: train(dcgan_generator(), dcgan_discriminator(), noise=0.3),
    "LAPGAN": lapgan,
    "progressive": progressive,
    "self-attention": lambda: train(dcgan_generator(attention=True), dcgan_discriminator(attention=True), noise=0.3),
}
judge = lesson.judge()


def experiment(folder, design):
    torch.manual_seed(lesson.parameters.seed)
    g, loss = designs[design]()
    samples = g(torch.randn(1000, 24))
    torch.save(samples[:40].clone(), folder / "samples.pt")
    return {"frechet": judge.distance(x_test, samples), "D's loss": loss}


runs = lesson.sweep(experiment, grid(design=designs))
table = runs.set_index("design")
baselines = {
    "real digits": x[:1000],
    "pixels shuffled among digits": x.gather(0, torch.randint(len(x), (1000, 1, 28, 28))),
}
for name, images in baselines.items():
    table.loc[name, "frechet"] = judge.distance(x_test, images)
table.round(2)

# %% mystnb={"image": {"alt": "Two rows of digits from each of five designs."}}
shown = runs[~runs.design.isin(list(designs)[1:4])]
_ = digit_rows({design: torch.load(folder / "samples.pt") for folder, design in shown.design.items()})

# %% [markdown]
# All of them draw digits, some malformed, and none beats the plain DCGAN. That is the lesson. The tricks do weaken the
# discriminator, whose loss rises towards 1.39, but this one was not winning to begin with. Two changes clearly hurt.
# Dropout weakens $D$ too much, and without batch normalisation $G$ falls behind and $D$'s loss drops. The three later
# designs answer problems of large images, which 28 pixels do not pose. With one seed each, gaps of 2 or 3 mean little.

# %% tags=["hide-input"]
bar = table.frechet["pixels shuffled among digits"] / 4
lesson.finish(
    {"frechet": table.frechet.to_dict(), "frechet_extractor": judge.name, "frechet_samples": 1000},
    lambda: {f"{name} learns digits": table.frechet[name] < bar for name in designs},
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: architectures-smoothing
# With real labels smoothed to 0.9, what is the optimal discriminator? Why are the labels of generated images left at 0?
# ```
#
# ```{solution} architectures-smoothing
# :class: dropdown
# It is $0.9 \, p / (p + q)$: the same shape, scaled. With a label $\beta > 0$ for generated images it would be
# $(0.9 \, p + \beta q) / (p + q)$, whose logit levels off where $p \ll q$, so that stray samples have no reason to
# move. With $\beta = 0$ the logit still follows $\log(p / q)$ there, and points towards the data.
# ```
#
# ```{exercise}
# :label: architectures-cost
# How many weights does the softmax of {eq}`architectures-attention` compute for our 7 × 7 map? For a 256 × 256 one?
# ```
#
# ```{solution} architectures-cost
# :class: dropdown
# $49^2 = 2401$, against $65536^2$, over four thousand million. That is why attention is put at the coarse levels.
# ```
