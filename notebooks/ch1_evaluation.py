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
# # Scoring a generator, and fooling the score
#
# A GAN has no likelihood to report, so it is judged by its samples. Section 1.4 of {cite:t}`ruffino` lists five
# scores. We compute each, and then build a useless generator that it rates highly. Knowing how a score fails is most
# of knowing how to use it.

# %% tags=["parameters"]
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import pandas as pd
import torch
from sklearn.cluster import KMeans

from gancond import plots
from gancond.adversarial import GAN
from gancond.generative.figures import digit_rows, points
from gancond.generative.lesson import Lesson
from gancond.generative.toys import ring_of_8
from gancond.metrics.frechet import frechet_distance
from gancond.metrics.samples import inception_score, kernel_distance, parzen_log_likelihood, sliced_wasserstein
from gancond.nets.small import ImageGenerator, ImageReader

lesson = Lesson("ch1_evaluation", globals())
x, y, x_test, _ = lesson.digits()
judge = lesson.judge()

# %% [markdown]
# ## Five scores
#
# The first three look through a trained classifier. The usual one is Inception, trained on photographs; for digits we
# train our own, so these values cannot be set beside published ones.
#
# The **Inception Score** wants each sample to have a clear class, and all classes to appear. It runs from 1 to the
# number of classes:
#
# $$
# \mathrm{IS} = \exp \mathbb{E}_x \, \mathrm{KL}\big(p(y \mid x) \,\|\, p(y)\big) .
# $$ (evaluation-is)
#
# The **Fréchet distance** {cite:p}`heusel2017` fits a Gaussian to the features of each set, and compares the two:
#
# $$
# \mathrm{FID} = \|\mu_1 - \mu_2\|^2 + \operatorname{tr}\big(\Sigma_1 + \Sigma_2 - 2 (\Sigma_1 \Sigma_2)^{1/2}\big) .
# $$ (evaluation-fid)
#
# The **kernel distance**, KID, is the [MMD](ch1_divergences.ipynb) of those features with the kernel
# $(a \cdot b / d + 1)^3$. The **sliced Wasserstein distance** projects both sets of pixels onto random lines, where
# the best matching is found by sorting. A **Parzen window** puts a small Gaussian on each sample, and reports the
# likelihood of real test images under them all.
#
# ## One honest generator, and four cheats

# %% mystnb={"image": {"alt": "Digits from a GAN, ten repeated, the training set, and cluster centres."}}
gan = GAN(ImageGenerator(24), ImageReader(), x, 24, batch=32, lr=(1e-2, 1e-2), orthogonal=True)
lesson.train(gan, 2500)

flat = x.flatten(1)
clearest = judge.probabilities(x).argmax(0)
centres = KMeans(min(400, lesson.steps(400)), n_init=1, max_iter=20, random_state=0).fit(flat.numpy()).cluster_centers_
generators = {
    "GAN": gan.g(torch.randn(1000, 24)),
    "ten digits, repeated": x[clearest].repeat(100, 1, 1, 1),
    "the training set": x[:1000],
    "cluster centres": torch.tensor(centres).view(-1, 1, 28, 28)[torch.arange(1000) % len(centres)],
}
_ = digit_rows({name: samples[:20] for name, samples in generators.items()})

# %% [markdown]
# The fourth cheat has no digits to show. It is Gaussian noise with the mean and covariance of the real pixels.

# %%
generators["a Gaussian"] = (
    flat.mean(0) + torch.randn(1000, len(flat)) @ (flat - flat.mean(0)) / len(flat) ** 0.5
).view(-1, 1, 28, 28)
real_features, real_pixels = judge.features(x_test), x_test.flatten(1)


def scores(samples):
    features, pixels = judge.features(samples), samples.flatten(1)
    return {
        "IS ↑": inception_score(judge.probabilities(samples)),
        "FID ↓": frechet_distance(real_features.numpy(), features.numpy()),
        "KID ↓": kernel_distance(real_features, features),
        "sliced ↓": sliced_wasserstein(real_pixels, pixels),
        "Parzen ↑": parzen_log_likelihood(real_pixels, pixels, 0.4),
        "to nearest training digit": torch.cdist(pixels, flat).amin(1).mean().item(),
    }


table = pd.DataFrame({name: scores(samples) for name, samples in generators.items()}).T
print(f"a real test digit lies {torch.cdist(real_pixels, flat).amin(1).mean():.1f} from the nearest training digit")
table.round(3)

# %% [markdown]
# Every column has a wrong winner, or nearly.
#
# - **IS** is highest for ten images. It asks that the classes vary, and nothing else.
# - **FID** and **KID** are lowest for a copy of the training set, which has learned nothing. Only the last column
#   shows it.
# - **The sliced distance** rates Gaussian noise above the GAN. In 784 dimensions nearly every projection looks
#   Gaussian.
# - **Parzen** prefers blurry cluster centres to real digits, since an average lies nearer to everything.
#
# ## Blind spots of FID and KID
#
# FID sees two moments of the features, and KID three. Take the points of the plane as their own features. A ring of
# eight modes and one wide Gaussian agree in all three.

# %% mystnb={"image": {"alt": "Eight tight clusters, and a Gaussian cloud with the same moments."}}
ring, cloud = ring_of_8().sample((3000,)), 2**0.5 * torch.randn(3000, 2)
points(plots.panels(1, 3.2)[1][0], cloud, ring, limit=4)
others = {
    "another ring": ring_of_8().sample((3000,)),
    "the Gaussian": cloud,
    "the ring, moved by 0.3": ring_of_8().sample((3000,)) + torch.tensor([0.3, 0]),
}
plane = pd.DataFrame(
    {
        name: {
            "FID": frechet_distance(ring.numpy(), v.numpy()),
            "KID": kernel_distance(ring, v),
            "sliced": sliced_wasserstein(ring, v),
        }
        for name, v in others.items()
    }
).T
plane.round(3)

# %% [markdown]
# Both prefer the shapeless cloud to a ring that is slightly out of place. They are only as good as the features that
# they are given.
#
# ## The number of samples
#
# Even between two real sets, FID is above zero, and by more when they are small. KID is unbiased.

# %% mystnb={"image": {"alt": "Between real sets, FID falls as the sample grows, while KID stays around zero."}}
features, sizes = judge.features(x), [25, 50, 100, 200, 400, 800]
halves = [features[torch.randperm(len(x))][: 2 * n].chunk(2) for n in sizes for _ in range(20)]
bias = pd.DataFrame(
    [
        {"samples": len(a), "FID": frechet_distance(a.numpy(), b.numpy()), "KID": kernel_distance(a, b)}
        for a, b in halves
    ]
).groupby("samples")
for axis, name in zip(plots.panels(2, 2.5)[1], ("FID", "KID"), strict=True):
    axis.errorbar(sizes, bias[name].mean(), bias[name].std(), marker=".")
    axis.axhline(0, color="grey", linestyle=":")
    axis.set(xscale="log", xlabel="samples in each set", ylabel=name)
    axis.set_xticks(sizes, sizes)
    axis.minorticks_off()

# %% [markdown]
# So a Fréchet distance means something only beside another from the same extractor and the same number of samples.
# This book records both with each. And always look at the pictures.

# %% tags=["hide-input"]
lesson.finish(
    {
        "digits": table.to_dict("index"),
        "plane": plane.to_dict("index"),
        "frechet_extractor": judge.name,
        "frechet_samples": 1000,
    },
    lambda: {
        "ten digits win IS": table["IS ↑"].idxmax() == "ten digits, repeated",
        "copying wins FID and KID": table["FID ↓"].idxmin() == table["KID ↓"].idxmin() == "the training set",
        "a Gaussian beats the GAN's sliced distance": table["sliced ↓"]["a Gaussian"] < table["sliced ↓"]["GAN"],
        "centres beat real digits at Parzen": table["Parzen ↑"].idxmax() == "cluster centres",
        "the cloud beats the moved ring": (plane.iloc[1, :2] < plane.iloc[2, :2]).all(),
        "FID is biased": bias.FID.mean().is_monotonic_decreasing,
    },
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: evaluation-entropy
# Show that $\log \mathrm{IS} = H(y) - H(y \mid x)$. Where do real images enter?
# ```
#
# ```{solution} evaluation-entropy
# :class: dropdown
# Split the logarithm in the KL. One part is minus the mean entropy of $p(y \mid x)$, and the other is the entropy of
# $p(y)$. Real images do not enter at all, except through the classifier's training.
# ```
#
# ```{exercise}
# :label: evaluation-conditional
# A conditional generator draws perfect digits, but ignores the class that it is asked for. Which of these scores
# notices?
# ```
#
# ```{solution} evaluation-conditional
# :class: dropdown
# None. They see the samples without their conditions. That needs its own measure, such as [a classifier's
# accuracy](ch1_conditioning.ipynb) or [the error at known pixels](ch2_texture.ipynb).
# ```
