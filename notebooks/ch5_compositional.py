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
# # Compositional Nets
#
# An ordinary classifier averages its features over the image, so whatever stands in front of the object gets a vote.
# A Compositional Net {cite:p}`kortylewski2020` asks at each position which explains the features better: the object,
# or an occluder. It is [the outlier model of the last page](ch5_bayes.ipynb), built on a frozen network's features.
#
# This notebook builds one, as the lecture of {cite:t}`yuille` does. The default pictures are **synthetic** animals, and
# the only download is the backbone. For your own, give a folder with a subfolder for each class:
#
# ```bash
# papermill notebooks/ch5_compositional.ipynb out.ipynb -p train_dir photos/train -p test_dir photos/test
# ```

# %% tags=["parameters"]
train_dir = None  # a folder with a subfolder of pictures for each class; None renders five species
test_dir = None  # another, for the test; None holds out a fifth
backbone = "resnet18.a1_in1k"  # one of timm's VGGs or ResNets, such as vgg16.tv_in1k
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]

import numpy as np
import pandas as pd
import torch

from gancond import plots
from gancond.compositional.experiments import localisation
from gancond.compositional.figures import verdict_grid
from gancond.compositional.judging import judge_all
from gancond.compositional.net import CompositionalNet
from gancond.compositional.occluders import any_test_occluder, occlude
from gancond.compositional.study import LECTURE, SECOND_LOOK, Study

study = Study("ch5_compositional", globals())
train, test = study.train, study.test

# %% [markdown]
# ## A generative model of features
#
# The backbone turns an image into a vector $f_p$ for each position $p$ of a 7 × 7 grid. We centre these and keep only
# their directions. The Gaussian of directions is the von Mises-Fisher distribution:
#
# $$
# p(f_p \mid \mu_k) = \frac{e^{\kappa\, \mu_k^\top f_p}}{Z(\kappa)}, \quad \lVert f_p \rVert = \lVert \mu_k \rVert = 1 .
# $$ (comp-vmf)
#
# All classes share 512 *kernels* $\mu_k$, with $\kappa = 30$. A class $y$ has four *mixtures* $m$, and each says how
# often each kernel appears at each position:
#
# $$
# p(F \mid y) = \max_m \prod_p \sum_k \alpha^m_{p,k,y}\; p(f_p \mid \mu_k) .
# $$ (comp-class)
#
# An outlier model has weights $\beta_k$ that are the same everywhere, learned from pictures of no class. With a prior
# probability $\pi_p$ of occlusion, each position takes the likelier explanation:
#
# $$
# p(F \mid y, m) = \prod_p \max\Big\{ (1 - \pi_p) \sum_k \alpha^m_{p,k,y}\, p(f_p \mid \mu_k),\;\;
# \pi_p \sum_k \beta_k\, p(f_p \mid \mu_k) \Big\} .
# $$ (comp-outlier)
#
# In the lecture $\pi_p$ is a constant, here 0.6. Every step is a product, a sum or a maximum, so this is a feed-forward
# network, and it has gradients.
#
# The code differs in two details. It has five outlier models, and takes the best at each position. And in place of
# the sum of the logarithms it takes a mean in which longer features count for more, or background would outvote a
# small object.
#
# ## Learning
#
# EM finds the kernels. Spectral clustering sorts each class's images into mixtures, by which kernels answer where. Then
# gradient descent refines both, with four terms:
#
# $$
# \mathcal L = \mathcal L_\text{class} + \gamma_1 \mathcal L_\text{weight} + \gamma_2 \mathcal L_\text{vmf}
# + \gamma_3 \mathcal L_\text{mix} .
# $$ (comp-loss)
#
# The first is a cross-entropy. The second holds back one linear layer on the features. The last two keep the model
# generative: each feature should lie near a kernel, and each image should be likely under its best mixture.

# %% tags=["hide-input"]
plots.listing(CompositionalNet.terms)

# %%
lecture = study.model(LECTURE)
history = pd.DataFrame(lecture.history).set_index("step").drop(columns="chosen")
history.iloc[[0, -1]].rename(columns=lambda name: name.removeprefix("model/")).round(3)

# %% [markdown]
# ## Kernels as part detectors
#
# For a few classes we take the kernel that the object uses most, and show where it answers most strongly. Each patch
# comes from a different training image.

# %% mystnb={"image": {"alt": "Rows of image patches. The patches in each row show the same part of the same species."}}
net, features = lecture.net, study.features
shown = range(min(5, len(train.classes)))
cosines = torch.cat([net.kernel_likelihoods(net.directions(part)).amax(1) for part in features.clean.split(256)])
side, reach = train.images.shape[1], 40
rows, purity = {}, []
for label in shown:
    mine = np.flatnonzero(train.labels == label)[:200]
    regions = np.ones((1, side, side)) if train.regions is None else train.regions[mine]
    share = torch.nn.functional.avg_pool2d(torch.tensor(regions).float(), 32).flatten(1)[..., None]
    kernel = (net.responsibilities(features.clean[mine]).cpu() * (share.sqrt() - 0.4)).sum((0, 1)).argmax().item()
    top = cosines[:, kernel].topk(min(8, len(cosines))).indices
    places = net.kernel_likelihoods(net.directions(features.clean[top]))[..., kernel].argmax(1)
    corners = (32 * np.stack(np.divmod(places.cpu().numpy(), side // 32), 1) + 16 - reach).clip(
        0, max(0, side - 2 * reach)
    )
    pairs = zip(train.images[top.cpu().numpy()], corners, strict=True)
    rows[f"kernel {kernel}"] = [image[y : y + 2 * reach, x : x + 2 * reach] for image, (y, x) in pairs]
    purity.append((features.labels[top] == label).float().mean().item())
_ = plots.image_grid(rows)

# %% [markdown]
# Nobody labelled these parts. One kernel finds a horse's back, and another a pig's eye. Others are less tied to a
# place, and answer to a coat.
#
# ## Mixtures as poses
#
# Nobody told the model where the camera stood. Each row shows the images of the first class that one mixture wins by
# the widest margin.

# %% mystnb={"image": {"alt": "Four rows of one species. Within a row the animals face about the same way."}}
mine = np.flatnonzero(train.labels == 0)
scores = net(features.clean[mine])[0][:, 0]
leads = (scores - scores.mean(1, keepdim=True)).argsort(0, descending=True)[:7].T.cpu().numpy()
_ = plots.image_grid({f"mixture {m + 1}": train.images[mine[best]] for m, best in enumerate(leads)})

# %% [markdown]
# The mixtures sort the horses by outline: facing left, facing right, with the head low, and end on. The last mixes
# front and rear views, so they are only a rough partition of the poses.
#
# ## A second look
#
# Equation {eq}`comp-outlier` assumes that an occluder changes only the features under it. That is far from true. Each
# top feature of a ResNet sees nearly the whole image, so the occluder leaks into all of them. The book adds two steps.
#
# 1. A small *finder* reads the backbone's earlier stages, which see less, and gives $\pi_p$ for each position.
# 2. The backbone reads the image again, with the suspected occluder turned grey. Equation {eq}`comp-outlier` then
#    judges those features.
#
# The finder has to see occluders to learn. It gets polygons, filled with colours, patterns, other training images and a
# few photographs. The test's occluders have other shapes and other sources.

# %% mystnb={"image": {"alt": "Occluded animals, with each model's class and occlusion map."}}
model = study.model(SECOND_LOOK)
model.save(study.run.out_dir / "model.safetensors")
models = {LECTURE: lecture, SECOND_LOOK: model}

mixed = test[np.random.default_rng(0).permutation(len(test.labels))[:200]]
covered, hidden = occlude(mixed.images, "L2", any_test_occluder, 0, mixed.regions)
clean, verdicts = judge_all(models, test.images), judge_all(models, covered)
examples = judge_all(models, covered[:7])
truth = examples[LECTURE]._replace(
    scores=np.eye(len(test.classes))[mixed.labels[:7]], occlusion=np.zeros((len(covered[:7]), 1, 1))
)
verdict_grid({name: (covered[:7], verdict) for name, verdict in ({"truth": truth} | examples).items()}, test.classes)
table = pd.DataFrame(
    {
        name: {
            "accuracy": (clean[name].labels == test.labels).mean(),
            "accuracy, half hidden": (verdict.labels == mixed.labels).mean(),
            "AUC of the map": localisation(verdict.occlusion, hidden, mixed.regions)["auc"],
        }
        for name, verdict in verdicts.items()
    }
).T
table.round(3)

# %% [markdown]
# The top row is the input, with its true class. Below it, a pink tint marks what each model takes for an occluder:
# *lecture's net* is the model without the second look, and *Compositional Net*, from here on, the one with it. The
# lecture's net finds a good part of it from the outlier model alone, but blurred, and with false alarms in the sky. The
# finder's map follows the edges. Classifying these five species is easy for both. [The next page](ch5_occlusion.ipynb)
# has harder tests.

# %% tags=["hide-input"]
assert table.stack().between(0, 1).all()
if study.parameters.train_dir is None:
    study.run.check(
        lambda: {
            "a kernel belongs to one class": np.mean(purity) > 0.8,
            "both models know the species": table.accuracy.min() > 0.9,
            "the finder's map is the better": table["AUC of the map"].is_monotonic_increasing,
        }
    )
study.run.finish({"classes": test.classes, "table": table.to_dict("index")})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: comp-normaliser
# Why does $Z(\kappa)$ have no effect on the class that {eq}`comp-outlier` chooses? When would it?
# ```
#
# ```{solution} comp-normaliser
# :class: dropdown
# Every kernel has the same $\kappa$, so $Z$ multiplies both sides of every maximum, and every class, alike. It matters
# once kernels have concentrations of their own, or the outlier model is uniform on the sphere.
# ```
#
# ```{exercise}
# :label: comp-m-step
# Derive EM's update for $\mu_k$, given responsibilities $r_{pk}$.
# ```
#
# ```{solution} comp-m-step
# :class: dropdown
# Maximise $\kappa\, \mu_k^\top \sum_p r_{pk} f_p$ with $\lVert \mu_k \rVert = 1$. By the Cauchy-Schwarz inequality,
# $\mu_k$ is that weighted sum, scaled to length 1.
# ```
