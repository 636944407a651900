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
# # How much can be hidden?
#
# The lecture of {cite:t}`yuille` claims that a generative model copes with occluders that it has never met, where an
# ordinary network fails and augmentation helps only in part. This notebook tests that with four classifiers on one
# frozen backbone. It runs on **synthetic** animals, or on your own folder, and ends with the same study on
# photographs.
#
# | Model | Learns from |
# |---|---|
# | ordinary head | Clean images. It is logistic regression on the mean of the top features |
# | augmented head | Those, and occluded copies |
# | lecture's net | Clean images, and clutter for its outlier model |
# | Compositional Net | The augmented head's images, for [its second look](ch5_compositional.ipynb) |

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
from PIL import Image

from gancond import plots
from gancond.compositional.experiments import FALSE_ALARMS, occlusion_study, recorded
from gancond.compositional.judging import judge_all
from gancond.compositional.occluders import LEVELS, TEST_OCCLUDERS, occlude, occlude_for_training
from gancond.compositional.pictures import rendered_animals
from gancond.compositional.study import AUGMENTED, HEAD, LECTURE, SECOND_LOOK, Study

study = Study("ch5_occlusion", globals())
p, train, test = study.parameters, study.train, study.test

# %% [markdown]
# ## The occluders
#
# Levels L1, L2 and L3 hide 20 to 40, 40 to 60 and 60 to 80 % of the object, and L0 hides none. A folder has no masks,
# so there the whole image counts as the object. The test has four kinds of occluder. Training never sees pure white,
# noise in single pixels, or any of the test's photographs, and its shapes are polygons, of any size.

# %% mystnb={"image": {"alt": "A horse at three levels of occlusion, behind the test's occluders and training's."}}
one, rng = test[:1], np.random.default_rng(0)
rows = {
    level: [occlude(one.images, level, paint, 1, one.regions)[0][0] for paint in TEST_OCCLUDERS.values()]
    + [occlude_for_training(one.images[0], train.images, rng)[0] for _ in range(3)]
    for level in LEVELS
}
_ = plots.image_grid(rows, [*TEST_OCCLUDERS, *["training"] * 3])

# %% [markdown]
# ## Accuracy
#
# Each figure from L1 on is a mean over the four kinds.

# %%
models = {name: study.model(name) for name in (HEAD, AUGMENTED, LECTURE, SECOND_LOOK)}
results = occlusion_study(models, test, p.seed)


def summary(results):
    table = results.pivot_table("accuracy", "model", "level", sort=False)
    kinds = results.query("level == 'L3'").pivot_table("accuracy", "model", "occluder", sort=False)
    return table.join(kinds.add_prefix("L3 ")).assign(AUC=results.groupby("model").auc.mean())


table = summary(results)
table.round(2)

# %% [markdown]
# On these animals the lecture's claim holds. Its net has never seen an occluded image, yet at L3 it matches the
# augmented head, and is far above the ordinary one. Objects are the worst occluders, since they bring features that
# look like some class. With the second look, almost nothing is lost.
#
# ## Finding the occluder
#
# An ROC curve sweeps a threshold over the occlusion map. It counts the pixels of the object in every test image,
# whether the class was right or not. These curves are means over the three levels. The heads have no map, so their
# AUC is 0.5.

# %% mystnb={"image": {"alt": "ROC curves for locating each kind of occluder, for both Compositional Nets."}}
_, axes = plots.panels(2, 3.2)
for axis, name in zip(axes, (LECTURE, SECOND_LOOK), strict=True):
    for kind, group in results.query("model == @name and level != 'L0'").groupby("occluder", sort=False):
        axis.plot(FALSE_ALARMS, np.mean(group.roc.tolist(), 0), label=f"{kind}, AUC {group.auc.mean():.2f}")
    axis.plot([0, 1], [0, 1], ":", color="grey")
    axis.set(title=name, xlabel="visible pixels called hidden", ylabel="hidden pixels found")
    axis.legend(fontsize=8, loc="lower right")

# %% [markdown]
# ## A misleading background
#
# In training, each species has a habitat of its own, so the background alone gives the answer away. We mislead the
# models in two ways. *Displaced* animals stand in another species' habitat. A *framed* picture is shrunk, and laid on
# a picture of another class.

# %% mystnb={"image": {"alt": "Animals in the wrong habitats, and small pictures laid on pictures of others."}}
side = test.images.shape[1]
small, edge = 5 * side // 8, 3 * side // 16
framed = np.stack([train.images[rng.choice(np.flatnonzero(train.labels != label))] for label in test.labels])
framed[:, edge:-edge, edge:-edge] = [np.array(Image.fromarray(image).resize((small, small))) for image in test.images]
backgrounds = {"own": test.images, "framed": framed}
if p.train_dir is None:
    backgrounds["displaced"] = rendered_animals(len(test.labels), side, "test", displaced=True).images
plots.image_grid({name: images[:7] for name, images in backgrounds.items()})
misled = pd.DataFrame(
    {
        background: {name: (v.labels == test.labels).mean() for name, v in judge_all(models, images).items()}
        for background, images in backgrounds.items()
    }
)
misled.round(2)

# %% [markdown]
# A wrong habitat fools only the augmented head, which has learned to fall back on the background when the animal is
# hidden. Framing fools all four, and **the Compositional Net most of all**. A picture laid on another is just what
# its finder calls an occluder, so it greys out the animal and classifies the surround. Robustness to one change is a
# prior, and a prior can be wrong.
#
# ## On photographs
#
# The same study on Imagenette, ten classes of ImageNet chosen by Jeremy Howard, with 1,000 training images and 400 for
# the test. It is too long for this page, so the table is [recorded](../book/measurements.md). The backbone learned from
# ImageNet, and so has seen these classes, and most of these images, unoccluded.

# %%
imagenette = recorded("occlusion").groupby("backbone", sort=False).apply(summary)
imagenette.round(3)

# %% [markdown]
# With the second look, the Compositional Net is 20 points above the ordinary head at L3, and 2 points below it at L0.
# But **the lecture's net alone gains nothing here**, and nor does augmenting a linear head. Its mixtures expect
# objects that are cropped and aligned, as the lecture's vehicles were, and these photographs are neither. The gain
# comes from finding the occluder and keeping it out of the features.
#
# The lecture's own figures for VGG-16 on cropped vehicles fall from 97.8 % at L0 to 60.3 % at L3.

# %% tags=["hide-input"]
assert results.accuracy.between(0, 1).all() and misled.stack().between(0, 1).all()
if p.train_dir is None:
    study.run.check(
        lambda: {
            "occlusion hurts the ordinary head": table.L3[HEAD] < table.L0[HEAD] - 0.2,
            "the Compositional Net is 15 points better at L3": table.L3[SECOND_LOOK] >= table.L3[HEAD] + 0.15,
            "it finds the occluder": table.AUC[SECOND_LOOK] >= 0.85,
        }
    )
study.run.finish({"table": table.to_dict("index"), "backgrounds": misled.to_dict("index")})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: occlusion-ceiling
# Why can no model reach its L0 accuracy at L3 on Imagenette, even with a perfect map?
# ```
#
# ```{solution} occlusion-ceiling
# :class: dropdown
# The levels count pixels of the image. A golf ball or a parachute may fill a tenth of it, and is then often hidden
# whole. All that is left is its background.
# ```
#
# ```{exercise}
# :label: occlusion-fence
# The finder has seen only clumps of polygons. Predict its map for an animal behind a fence, then paint one and look.
# ```
#
# ```{solution} occlusion-fence
# :class: dropdown
# Bars thinner than its cells of 16 pixels cannot be marked one by one. With wide bars, nothing in the shape says which
# side of an edge is in front, so it must go by what fills them.
# ```
