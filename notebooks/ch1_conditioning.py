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
# # Asking for a class
#
# A plain [GAN](ch1_gan.ipynb) draws whatever it likes. To ask for a 7, we give the generator a label $y$. The
# difficulty is to make it *listen*. Section 1.2.2 of {cite:t}`ruffino` gives three ways, and the last two are the
# first *auxiliary tasks* of this book: a second loss that measures the condition directly.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot

from gancond.adversarial import GAN
from gancond.generative.figures import diagram, digit_rows
from gancond.generative.lesson import Lesson
from gancond.nets.small import ImageGenerator, ImageReader
from gancond.training import Minimise

lesson = Lesson("ch1_conditioning", globals())
x, y, x_test, y_test = lesson.digits()

# %% mystnb={"image": {"alt": "G's image goes to D, and to a classifier that must recover the label."}}
_ = diagram(
    {
        "label y": (0, 0),
        "noise z": (0, 1),
        "[G]": (1, 0.5),
        "image": (2, 0.5),
        "[D]": (3, 0),
        "[classifier]": (3, 1),
        "real?": (4, 0),
        "y again?": (4, 1),
    },
    "label y > G > image > D > real?, noise z > G, image > classifier > y again?",
)

# %% [markdown]
# ## CGAN: show the discriminator the label
#
# The conditional GAN {cite:p}`mirza2014` plays the usual game on pairs:
#
# $$
# \min_G \max_D \; \mathbb{E}_{x, y} \log D(x, y) + \mathbb{E}_{y, z} \log\big(1 - D(G(y, z), y)\big) .
# $$ (conditioning-cgan)
#
# A fine 3 that is labelled 7 is not a real pair, so $D$ can reject it. Our $D$ has one logit for all images and one
# for each class, and adds the first to the label's own. A learned vector for each class is added to $G$'s first maps
# as well.


# %%
class LabelledGenerator(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.hint = ImageGenerator(16 + 10), nn.Parameter(torch.zeros(10, 7 * 7 * 16))

    def forward(self, z, y):
        return self.body(torch.cat([z, 4 * one_hot(y, 10)], 1), self.hint[y].view(-1, 7, 7, 16).movedim(-1, 1))


class Labelled(GAN):
    def generate(self, batch):
        return self.g(batch["z"], batch["y"])


class CGAN(Labelled):
    def judge(self, images, batch):
        logits = self.d(images)
        return logits[:, :1] + 3 * logits[:, 1:].gather(1, batch["y"][:, None])


# %% [markdown]
# ## ACGAN: make the discriminator name the class
#
# Here $D$ is not told the label. It has a second head $C$, which learns to classify real images, and $G$ is charged
# when its own are misread:
#
# $$
# L_D = L_D^\text{GAN} - \mathbb{E}_{x, y} \log C_y(x), \qquad L_G
# = L_G^\text{GAN} - \mathbb{E}_{y, z} \log C_y\big(G(y, z)\big) .
# $$ (conditioning-acgan)
#
# Both players *minimise* the cross-entropy; the thesis's eq. 1.15 and 1.16 lack the logarithm and have a sign reversed.


# %%
class ACGAN(Labelled):
    def judge(self, images, batch):
        return self.d(images)[:, :1]

    def misread(self, images, batch):
        return {"class": cross_entropy(3 * self.d(images)[:, 1:], batch["y"])}

    def discriminator_terms(self, batch):
        return super().discriminator_terms(batch) | self.misread(batch["x"], batch)

    def generator_terms(self, batch):
        return super().generator_terms(batch) | self.misread(self.fake(batch), batch)


# %% [markdown]
# ## TripleGAN: a third network
#
# One network with two jobs must compromise. TripleGAN gives the classifying to a separate network. We add the class
# term of the thesis's eq. 1.17, with that classifier trained first and then frozen. Unlike there, $D$ sees pairs, as
# the CGAN's does.


# %%
class TripleGAN(CGAN):
    def generator_terms(self, batch):
        return super().generator_terms(batch) | {"class": cross_entropy(self.classifier(self.fake(batch)), batch["y"])}


classifier = ImageReader(outputs=10, bounded=False)
rows = torch.cat([x.flatten(1), y[:, None]], 1)


def misreading(rows):
    images = rows[:, :-1].view(-1, 1, 28, 28)
    return {"class": cross_entropy(classifier(images + 0.3 * torch.randn_like(images)), rows[:, -1].long())}


lesson.train(Minimise(classifier, misreading, rows, lr=5e-3, orthogonal=True), 500)

generators = {}
for kind in (CGAN, ACGAN, TripleGAN):
    task = kind(
        LabelledGenerator(), ImageReader(outputs=11), x, 16, labels=y, batch=32, lr=(1e-2, 1e-2), orthogonal=True
    )
    task.classifier = classifier
    lesson.train(task, 2500)
    generators[kind.__name__] = task.g

# %% mystnb={"image": {"alt": "For each method, rows of the digits 0 to 9."}}
z = torch.randn(6, 16).repeat_interleave(10, 0)
_ = digit_rows({name: g(z, torch.arange(60) % 10) for name, g in generators.items()})

# %% [markdown]
# Each run of ten shares one $z$, and tends to share a slant and a thickness: with the class given, the noise is left
# to carry the style.
#
# ## Did they listen?
#
# The judge is a fourth network, of another design, which took no part in training. `variety` is the pixels' deviation
# within a class, over that of real digits. `frechet` is [a distance from real digits](ch1_evaluation.ipynb).

# %%
judge, wanted = lesson.judge(), torch.arange(2000) % 10


def variety(images, labels):
    return torch.stack([images[labels == k].var(0).mean() for k in range(10)]).mean().sqrt().item()


sets = {"real digits": (x[:2000], y[:2000])} | {
    name: (g(torch.randn(2000, 16), wanted), wanted) for name, g in generators.items()
}
table = pd.DataFrame(
    [
        (judge.accuracy(*pair), judge.distance(x_test, pair[0]), variety(*pair) / variety(x, y))
        for pair in sets.values()
    ],
    list(sets),
    ["accuracy", "frechet", "variety"],
)
table.loc["real digits", "accuracy"] = judge.accuracy(x_test, y_test)
table.round(3)

# %% [markdown]
# All three listen. The auxiliary tasks are no gain here, because ten well-separated classes are easy for the CGAN;
# they earn their keep when the condition is [a few pixels](ch2_images.ipynb). There is a cost, too. Every generator
# is less varied than real handwriting, and two are read correctly more often than real digits are: they keep to the
# typical.

# %% tags=["hide-input"]
lesson.finish(
    {"scores": table.to_dict("index"), "frechet_extractor": judge.name, "frechet_samples": len(x_test)},
    lambda: {
        f"{name} is 95 % right, and varied": table.accuracy[name] >= 0.95 and table.variety[name] > 0.7
        for name in generators
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: conditioning-too-good
# A generator's digits are read correctly more often than real ones. Is that good?
# ```
#
# ```{solution} conditioning-too-good
# :class: dropdown
# It means that the generator avoids ambiguous digits, which real people do write, so it is not matching the data. A
# classification term can push that way, though here the CGAN does it unaided. It is the trade between realism and the
# condition that $\lambda$ controls in [chapter 2](ch2_images.ipynb).
# ```
#
# ```{exercise}
# :label: conditioning-judge
# Why not measure TripleGAN's accuracy with its own classifier?
# ```
#
# ```{solution} conditioning-judge
# :class: dropdown
# $G$ was trained on that network's gradients, so it may have learned to please it in ways that no reader would
# accept. Try `classifier(samples).argmax(1)`.
# ```
