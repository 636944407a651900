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
# # Asking more of a GAN
#
# The theme of {cite:t}`ruffino` is that a GAN can be given extra work. Its section 1.3.3 collects earlier examples:
# learn the way back from image to noise, keep class and style apart, judge samples in packs, and stay smooth. Each is
# a few lines on top of [the plain GAN](ch1_gan.ipynb).

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, normalize, one_hot

from gancond import plots
from gancond.adversarial import GAN, discriminator_loss, generator_loss
from gancond.generative.figures import diagram, digit_rows, points
from gancond.generative.lesson import Lesson
from gancond.generative.toys import grid_of_25, players
from gancond.nets.small import ImageGenerator, ImageReader, mlp
from gancond.runs.sweeps import grid

lesson = Lesson("ch1_objectives", globals())
x, y, x_test, y_test = lesson.digits()
judge = lesson.judge()
quick = {"batch": 32, "lr": (1e-2, 1e-2), "orthogonal": True}
gentle = quick | {"lr": (5e-3, 1e-2)}  # An inference network outruns D at the full rate.

# %% [markdown]
# ## The way back: ALI and BiGAN
#
# A GAN cannot say which $z$ would draw a given image. ALI and BiGAN {cite:p}`donahue2017` add an inference network
# $I$, and show the discriminator pairs:
#
# $$
# \min_{G, I} \max_D \; \mathbb{E}_x \log D\big(x, I(x)\big) + \mathbb{E}_z \log\big(1 - D(G(z), z)\big) .
# $$ (objectives-bigan)
#
# If the two kinds of pair cannot be told apart, every $(x, I(x))$ is also a $(G(z), z)$, so $G(I(x)) = x$. No term
# asks for that directly.

# %% mystnb={"image": {"alt": "Pairs of an image and a code go to one discriminator."}}
_ = diagram(
    {
        "x": (0, 0),
        "[I]": (1, 0),
        "x with I(x)": (2, 0),
        "z": (0, 1),
        "[G]": (1, 1),
        "G(z) with z": (2, 1),
        "[D]": (3, 0.5),
    },
    "x > I > x with I(x) > D, z > G > G(z) with z > D",
)


# %% mystnb={"image": {"alt": "Unseen digits, BiGAN's reconstructions of them, and its samples."}}
class JointJudge(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.reader, self.joint = ImageReader(), mlp(64 + size, 128, 1)

    def forward(self, images, codes):
        return self.joint(torch.cat([self.reader.features(images), codes], 1))


def inference(size):
    """Its outputs are standardised, as the noise is."""
    return nn.Sequential(ImageReader(outputs=size, bounded=False), nn.BatchNorm1d(size, affine=False))


class BiGAN(GAN):
    def generate(self, batch):
        batch["code"] = self.g["infer"](batch["x"])
        return self.g["draw"](batch["z"])

    def discriminator_terms(self, batch):
        fake = self.d(self.fake(batch).detach(), batch["z"])
        return {"d": discriminator_loss([self.d(batch["x"], batch["code"].detach())], [fake])}

    def generator_terms(self, batch):  # Each kind of pair tries to pass for the other.
        return {"g": discriminator_loss([self.d(self.fake(batch), batch["z"])], [self.d(batch["x"], batch["code"])])}


bigan = nn.ModuleDict({"draw": ImageGenerator(12), "infer": inference(12)})
lesson.train(BiGAN(bigan, JointJudge(12), x, 12, **gentle), 3500)
rebuilt = bigan["draw"](bigan["infer"](x_test))
_ = digit_rows({"unseen": x_test[:20], "rebuilt": rebuilt[:20], "sampled": bigan["draw"](torch.randn(40, 12))})
bigan_scores = {"error": mse_loss(rebuilt, x_test).item(), "unrelated": mse_loss(rebuilt.roll(1, 0), x_test).item()}
print("squared error {error:.2f}, against {unrelated:.2f} for an unrelated digit".format(**bigan_scores))
print(f"{judge.accuracy(rebuilt, y_test):.0%} keep their class")

# %% [markdown]
# A reconstruction keeps the slant and the weight of the stroke, and usually the digit. When it fails it gives a
# *different* sharp digit, where [the VAE](ch1_vae.ipynb) gave a blur: nothing here measures the distance between
# pixels.
#
# ## Class and style apart: Structured GAN
#
# Structured GAN gives $G$ a label and noise, and has both an inference network $I$ for the noise and a classifier $C$
# for the label. It needs few labels, because $C$ labels the rest. There are four terms (the thesis's eq. 1.30): a
# game on pairs $(x, y)$, a game on pairs $(x, z)$, a cross-entropy for $C$, and a term that keeps the class out of
# the style. For the last we ask that $I$ recover $z$ whatever the label, which implies the thesis's
# $I(G(y_1, z)) = I(G(y_2, z))$.
#
# Only 300 of the 4,000 digits show their labels here.


# %% mystnb={"image": {"alt": "Unseen digits, and under each the ten classes drawn in its style."}}
class PairJudge(nn.Module):
    """A logit for the image, one for the code, and one for how well they match."""

    def __init__(self, size):
        super().__init__()
        self.reader, self.code = ImageReader(outputs=1 + size), mlp(size, 64, 1)

    def forward(self, images, codes):
        read = self.reader(images)
        return read[:, :1] + self.code(codes) + (read[:, 1:] * codes).sum(1, keepdim=True)


class Structured(GAN):
    def batch(self, rng):
        batch = super().batch(rng)
        few = torch.randint(300, (self.count,), generator=rng, device=rng.device)
        return batch | {"few_x": self.data[few], "y": self.labels[few]}  # No other label is read.

    def generate(self, batch):
        batch["code"] = self.g["infer"](batch["x"])
        return self.g["draw"](torch.cat([batch["z"], 4 * one_hot(batch["y"], 10)], 1))

    def discriminator_terms(self, batch):
        fake, guess = self.fake(batch).detach(), self.g["classify"](batch["x"]).argmax(1)
        with_label = (
            self.d["y"](batch["x"], one_hot(guess, 10).float()),
            self.d["y"](fake, one_hot(batch["y"], 10).float()),
        )
        with_code = self.d["z"](batch["x"], batch["code"].detach()), self.d["z"](fake, batch["z"])
        return {"d": discriminator_loss(*zip(with_label, with_code, strict=True))}

    def generator_terms(self, batch):
        fake, classify = self.fake(batch), self.g["classify"]
        jittered = batch["few_x"].roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3)) + 0.3 * torch.randn_like(fake)
        return {
            "x, y": generator_loss([self.d["y"](fake, one_hot(batch["y"], 10).float())]),
            "x, z": discriminator_loss([self.d["z"](fake, batch["z"])], [self.d["z"](batch["x"], batch["code"])]),
            "y": cross_entropy(classify(jittered), batch["y"]) + 0.1 * cross_entropy(classify(fake), batch["y"]),
            "z": mse_loss(self.g["infer"](fake), batch["z"]),
        }


torch.manual_seed(lesson.parameters.seed)
structured = nn.ModuleDict(
    {"draw": ImageGenerator(16), "infer": inference(6), "classify": ImageReader(outputs=10, bounded=False)}
)
lesson.train(
    Structured(structured, nn.ModuleDict({"y": PairJudge(10), "z": PairJudge(6)}), x, 6, labels=y, **gentle), 2500
)

styles, wanted = structured["infer"](x_test[:100]).repeat(10, 1), torch.arange(10).repeat_interleave(100)
restyled = structured["draw"](torch.cat([styles, 4 * one_hot(wanted, 10)], 1))
_ = digit_rows({"style of": x_test[:20], "each class": restyled.unflatten(0, (10, 100))[:, :20].flatten(0, 1)})
ink = torch.corrcoef(torch.stack([x_test[:100].mean((1, 2, 3)), restyled.view(10, 100, -1).mean((0, 2))]))[0, 1].item()
obeyed = judge.accuracy(restyled, wanted)
print(f"{obeyed:.0%} show the class asked for; their amount of ink follows the style's with a correlation of {ink:.2f}")

# %% [markdown]
# Each row is one class, and each column borrows its style from the digit at the top. The class is nearly always
# right. The style carries over in part: a thin pen gives a thin column.
#
# ## Judging in packs: PacGAN
#
# One sample from a collapsed generator looks perfect. Several together look suspiciously alike. PacGAN
# {cite:p}`lin2018` changes nothing but that $D$ sees $m$ samples at once, all real or all generated. If $G$ covers a
# share $c$ of the modes, a real pack of $m$ stays within them with probability $c^m$, so a gap that was easy to
# overlook becomes glaring. [Chapter 2](ch2_texture.ipynb) uses this.

# %% mystnb={"image": {"alt": "Samples (blue) on the grid of 25 modes (orange), for packs of 1, 2 and 4."}}
target = grid_of_25()
data = target.sample((20_000,))


def packed(folder, pack, seed):
    torch.manual_seed(seed)
    g, d = players(pack=pack)
    lesson.train(GAN(g, d, data, 2, batch=128 * pack, lr=(2e-3, 5e-3), momentum=0.0), 3000, seed=seed)
    torch.save(samples := g(torch.randn(5000, 2)), folder / "samples.pt")
    return target.coverage(samples)


runs = lesson.sweep(packed, grid(pack=[1, 2, 4], seed=lesson.seeds))
packs = runs.groupby("pack")[["modes", "quality"]].median()
for axis, (folder, pack) in zip(plots.panels(3, 2.9)[1], runs[runs.seed == lesson.seeds[0]].pack.items(), strict=True):
    points(axis, torch.load(folder / "samples.pt"), data, f"packs of {pack}")
packs.round(2)

# %% [markdown]
# These are medians of three seeds, with the same number of packs in each step. Coverage grows with the pack, at some
# cost in sharpness. It does not reach the 25 that [a bounded critic](ch1_divergences.ipynb) did.
#
# ## A smooth discriminator: spectral normalisation
#
# A layer $W$ stretches its input by at most its largest singular value $\sigma(W)$. Divide every layer by its own,
# and the network's slope is at most 1 {cite:p}`miyato2018`. An SVD at each step would be slow, but multiplying a
# vector by $W^\top W$ again and again turns it towards the direction that is stretched most. Since $W$ changes
# little, one multiplication a step keeps up.


# %%
def largest_singular_value(w, steps=200):
    u = torch.randn(w.shape[1])
    for _ in range(steps):
        u = normalize(w.T @ (w @ u), dim=0)
    return (w @ u).norm()


w = torch.randn(30, 20)
torch.testing.assert_close(largest_singular_value(w), torch.linalg.svdvals(w)[0], rtol=1e-3, atol=0)

smooth = {}
for name, bounded in (("free", False), ("spectrally normalised", True)):
    task = GAN(ImageGenerator(24), ImageReader(bounded=bounded), x, 24, **quick)
    loss = lesson.train(task, 1200)[-1]["discriminator/discrimination"]
    slope = torch.autograd.functional.jacobian(lambda v, d=task.d: d(v).sum(), x_test).flatten(1).norm(dim=1).mean()
    smooth[name] = {
        "D's slope": slope.item(),
        "D's loss": loss,
        "frechet": judge.distance(x_test, task.g(torch.randn(1000, 24))),
    }
smooth = pd.DataFrame(smooth).T
smooth.round(2)

# %% [markdown]
# The normalised discriminator is less than half as steep, and further from winning. The two Fréchet distances are too
# close to rank from one seed. The gain is in safety, since such a $D$ cannot run away, and so this book's small
# discriminators have it by default.

# %% tags=["hide-input"]
lesson.finish(
    {
        "bigan": bigan_scores,
        "structured": {"accuracy": obeyed, "ink": ink},
        "packs": packs.to_dict(),
        "spectral": smooth.to_dict(),
        "frechet_extractor": judge.name,
        "frechet_samples": 1000,
    },
    lambda: {
        "BiGAN inverts its generator": bigan_scores["error"] < 0.7 * bigan_scores["unrelated"],
        "Structured GAN keeps class and style": obeyed > 0.8 and ink > 0.5,
        "packing covers more modes": packs.modes[4] > packs.modes[1],
        "normalising flattens D": smooth["D's slope"].idxmin() == "spectrally normalised",
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: objectives-pack
# $G$ covers 20 of the 25 modes perfectly. How often can the best $D$ be sure that a real pack is real, for $m = 1$
# and $m = 4$?
# ```
#
# ```{solution} objectives-pack
# :class: dropdown
# Whenever the pack holds a missing mode: $1 - 0.8^m$, which is 20 % and 59 %.
# ```
#
# ```{exercise}
# :label: objectives-convolution
# PyTorch normalises a convolution by the singular value of its kernel, flattened to a matrix. Is the layer's slope
# then at most 1?
# ```
#
# ```{solution} objectives-convolution
# :class: dropdown
# Not quite. Windows overlap, so a pixel is used up to 9 times by a 3 × 3 kernel, and the slope can reach 3. It is
# still bounded, which is what matters. Our last layer is left free as well.
# ```
