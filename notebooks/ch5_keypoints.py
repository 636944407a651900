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
# # You only annotate once
#
# A child who has played with one toy horse can point to the knees of a real one. The lecture of {cite:t}`yuille` turns
# that into a recipe {cite:p}`mu2020`. Mark the joints of one 3-D model. Render it in thousands of poses and coats, each
# with free labels. Then let the network that learned from those teach itself on unlabelled images of the real thing.
#
# The renderer is a generative model $P(I \mid S)$ with a prior on poses, and the network learns to invert it. This
# notebook climbs the lecture's ladder one rung at a time. By default the target is **synthetic** too, so that the truth
# is known. Real sets in [COCO's format](../book/recognition.md) go in by parameter:
#
# ```bash
# papermill notebooks/ch5_keypoints.ipynb out.ipynb -p target train.json -p test test.json
# ```

# %% tags=["parameters"]
species = "horse"  # horse, tiger, giraffe, elephant or pig
target = None  # a COCO keypoint file to adapt to; None renders clips
test = None  # another, for the test
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import shutil

import numpy as np
import pandas as pd
import torch

from gancond import plots
from gancond.keypoints import AdversarialTask, HeatmapNet, HeatmapTask, read_animals, render, self_train
from gancond.keypoints.domains import SIDE
from gancond.keypoints.figures import skeletons
from gancond.keypoints.network import peaks
from gancond.keypoints.parameters import BUDGETS, LadderParameters
from gancond.keypoints.self_training import consensus, flows, follow
from gancond.keypoints.tasks import LATER_RATE
from gancond.metrics.poses import pck
from gancond.runs import Run
from gancond.runs.sweeps import grid, local_executor, sweep
from gancond.training import fit

p = LadderParameters.from_notebook(globals())
run, budget = Run.begin("ch5_keypoints", p), BUDGETS[p.preset]

# %% [markdown]
# ## One model, three looks
#
# The model is about thirty ellipsoids on a skeleton, with 17 keypoints. The *plain* source shows it as it comes. The
# *randomised* source cuts its coat and its background from photographs. The target differs from both: its animals walk,
# have proportions of their own, wear stripes or spots, and stand before a fence whose posts look like legs. These
# domains were fixed before any network was trained.

# %% mystnb={"image": {"alt": "Rendered horses: plain with their keypoints, with random textures, and in a field."}}
with local_executor(p) as executor:
    jobs = [executor.submit(render, look, budget.renders, species=p.species) for look in ("plain", "randomised")]
    if p.target is None:
        frames = budget.frames
        wild = render("field", budget.clips, "unlabelled", p.species, frames)
        unseen = render("field", budget.tests, "test", p.species)
    else:
        frames, wild, unseen = 1, read_animals(p.target), read_animals(p.test)
    plain, randomised = (job.result() for job in jobs)

rows = {"plain": (plain.images[:7], plain.keypoints), "randomised": (randomised.images[:7], None)}
_ = skeletons(rows | {"target": (wild.images[::frames][:7], None)})

# %% [markdown]
# Left legs are blue and right legs red.
#
# ## Better data
#
# For keypoint $k$, a small U-Net gives a distribution $h_k$ over places. With $g_k$ a narrow Gaussian at the true
# place,
#
# $$
# \mathcal L = -\frac1K \sum_k \sum_p g_{k,p} \log h_{k,p} .
# $$ (keypoints-loss)
#
# The score is **PCK@0.05**: the percentage of visible keypoints found within 0.05 of the crop's side. Every crop is 1.5
# times as wide as its keypoints' box, as in {cite:t}`mu2020`. No run is validated: each keeps its last weights, so no
# target label chooses a checkpoint. The settings were chosen on 200 other labelled images of the target.
#
# The first three rungs change only the data. Augmentation warps and mirrors each image, mixes its colours, and adds
# noise.

# %%
loop = {"seed": p.seed, "device": p.device, "progress": False}


def scored(network, folder):
    network.save(folder / "model.safetensors")
    return {"PCK": np.nanmean(pck(network.predict(unseen.images)[0], unseen.keypoints, SIDE))}


def from_scratch(folder, rung):
    torch.manual_seed(p.seed)
    network, augment = HeatmapNet(budget.width), rung == "augmented"
    task = HeatmapTask(network, [plain if rung == "plain" else randomised], augment)
    fit(task, budget.steps, checkpoint=folder / "last.pt", **loop)
    return scored(network, folder)


with local_executor(p) as executor:
    first = sweep(from_scratch, grid(rung=["augmented", "randomised", "plain"]), run.out_dir / "first", executor)
models = {rung: folder / "model.safetensors" for folder, rung in first.rung.items()}
first.set_index("rung")[::-1].round(1)

# %% [markdown]
# Random textures make all the difference, since they leave shape as the only cue. Augmentation adds nothing here,
# unlike in the lecture. Our crops are centred exactly, the coats are already random, and the run is short.
#
# ## Which of its own answers can a network trust?
#
# Self-training takes the network's answers on the target as labels. Three consistencies improve them.
#
# - **Invariance.** A change of colour $c$ moves no keypoint.
# - **Equivariance.** A warp $T$ moves them all with it. So we average five answers, each warped back:
#
# $$
# \bar h(I) = \frac15 \sum_{j=1}^5 T_j^{-1} \, h\big(c_j(T_j I)\big) .
# $$ (keypoints-consensus)
#
# - **Time.** In a clip, a keypoint moves with the optical flow. Where its confidence falls below 0.9 of the last
#   frame's, the last frame's keypoint is carried along instead.
#
# Only the most confident share of each kind of keypoint is kept. The figure uses the target's true labels to see how
# good the kept ones are. Training never sees this figure.

# %% mystnb={"image": {"alt": "The share of pseudo-labels that are right falls as more are kept."}}
teacher, some = HeatmapNet.load(models["augmented"], p.device), wild.images[: 50 * frames]
agreed = peaks(consensus(teacher, some)[0]).numpy()
answers = {
    "one answer": teacher.predict(some)[0],
    "five views": agreed,
    "and time": follow(agreed, frames, flows(some)),
}
shares, kept_pck = np.linspace(0.2, 1, 5), {}
_, (axis,) = plots.panels(1, 2.8)
for name, found in answers.items():
    right, sure = pck(found, wild.keypoints[: len(some)], SIDE), found[..., 2]
    kept_pck[name] = [np.nanmean(right[sure >= np.quantile(sure, 1 - share, axis=0)]) for share in shares]
    axis.plot(100 * shares, kept_pck[name], marker=".", label=name)
axis.set(xlabel="share kept (%)", ylabel="PCK of the kept labels")
_ = axis.legend()

# %% [markdown]
# Confidence is a good guide, and five views beat one at every share. Time does not help here. On thin, striped legs the
# optical flow is no more reliable than the network.
#
# ## Better training
#
# Every later rung starts from the augmented network, and gets the same number of further steps.
#
# | Rung | What the further steps do |
# |---|---|
# | augmented, longer | More of the same. It is the fair baseline |
# | adversarial | A discriminator tells the heatmaps of the source from those of the target, and the network fools it |
# | self-training | Four rounds of labelling and training, which keep 20, 40, 60 and 80 % of the labels |
# | self-training, borrowed coats | The same, but the source wears coats and scenery cut from the target |
# | target labels | The target's true labels in place of pseudo-labels. It is a ceiling, not a method |
#
# Borrowing is the book's own step. The network labels [parts](ch5_parts.ipynb) too, and a coat is cut from where it
# finds a torso. Scenery is cut from a crop's margins. The source keeps its exact labels.


# %%
def further(folder, rung):
    torch.manual_seed(p.seed)
    network = HeatmapNet.load(models["augmented"], p.device)
    if rung.startswith("self-training"):
        self_train(network, randomised, wild.images, budget.later_steps, frames, borrow="borrowed" in rung, **loop)
    elif rung == "adversarial":
        fit(AdversarialTask(network, randomised, wild.images), budget.later_steps, **loop)
    else:
        sets = [randomised, wild] if rung == "target labels" else [randomised]
        fit(HeatmapTask(network, sets, lr=LATER_RATE), budget.later_steps, **loop)
    return scored(network, folder)


best = "self-training, borrowed coats"
rungs = ["augmented, longer", "adversarial", "self-training", best, "target labels"]
with local_executor(p) as executor:
    later = sweep(further, grid(rung=[*rungs[2:], *rungs[:2]]), run.out_dir / "later", executor)
models |= {rung: folder / "model.safetensors" for folder, rung in later.rung.items()}
shutil.copyfile(models[best], run.out_dir / "model.safetensors")

ladder = pd.concat([first, later]).set_index("rung").PCK[["plain", "randomised", "augmented", *rungs]]
lecture = {
    "randomised": 25.33,
    "augmented": 60.84,
    "adversarial": 62.33,
    "self-training": 70.77,
    "target labels": 82.43,
}
pd.DataFrame({"PCK here": ladder, "the lecture's, on real horses": lecture}, ladder.index).round(1).astype(
    object
).fillna("")

# %% [markdown]
# Training for longer on the source gains little. The adversary gains a few, and self-training a few more. It cannot
# go far alone, because a network that teaches itself also learns its own mistakes. Borrowed coats bring what
# pseudo-labels cannot: *true* labels on images that look like the target. With them, self-training closes about three
# quarters of the gap between the best source-only network and the ceiling.
#
# Each rung is one run, so gaps of a point or two mean little. The lecture's figures are for photographs, which are far
# harder. Its top rung also trained on real labels beside the renders.

# %% mystnb={"image": {"alt": "Keypoints on unseen target images: the truth, and what three networks find."}}
shown = unseen.images[:7]
names = {"plain": "plain", "augmented": "augmented, longer", "self-trained": best}
found = {label: (shown, HeatmapNet.load(models[rung], p.device).predict(shown)[0]) for label, rung in names.items()}
_ = skeletons({"truth": (shown, unseen.keypoints)} | found)

# %% [markdown]
# The plain network loses the legs altogether. The augmented one finds the body, and errs where legs cross.
# Self-training mends most of that.

# %% tags=["hide-input"]
assert ladder.between(0, 100).all()
baseline = ladder[["randomised", "augmented", "augmented, longer"]].max()
if (p.target, p.species) == (None, "horse"):
    run.check(
        lambda: {
            "random textures help": ladder.randomised > ladder.plain + 20,
            "confident labels are better": kept_pck["five views"][0] > kept_pck["five views"][-1] + 5,
            "self-training with borrowed coats gains 8 points": ladder[best] >= baseline + 8,
            "it reaches 70": ladder[best] >= 70,
        }
    )
run.finish({"ladder": ladder.to_dict(), "kept_pck": kept_pck})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: keypoints-mirror
# $T$ is a mirror. What must $T^{-1}$ in {eq}`keypoints-consensus` do besides mirroring the heatmaps? What happens if
# it does not?
# ```
#
# ```{solution} keypoints-mirror
# :class: dropdown
# It must swap the maps of left and right keypoints. Otherwise each paw's average has two peaks, one on each leg, and
# the confidence of every paired keypoint halves.
# ```
#
# ```{exercise}
# :label: keypoints-share
# Why is the share taken for each kind of keypoint, and not over all keypoints at once?
# ```
#
# ```{solution} keypoints-share
# :class: dropdown
# Eyes and noses are easy, so they would fill the share, and the legs would get no labels where they are needed most.
# ```
