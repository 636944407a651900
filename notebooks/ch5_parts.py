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
# # Parts, a second species and an unseen domain
#
# The recipe of [the last notebook](ch5_keypoints.ipynb) is cheap to extend, because the renderer knows everything about
# its images. The lecture of {cite:t}`yuille` extends it three ways: to a new task, to more species, and to domains that
# training never saw. We try all three, on **synthetic** images. `-p test animals.json` also scores the networks on a
# real set in [COCO's format](../book/recognition.md).

# %% tags=["parameters"]
test = None  # a COCO keypoint file of real animals
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch
from matplotlib.colors import ListedColormap

from gancond import plots
from gancond.data.animals.body import PARTS
from gancond.keypoints import HeatmapNet, HeatmapTask, read_animals, render, self_train
from gancond.keypoints.domains import SIDE
from gancond.keypoints.figures import skeletons
from gancond.keypoints.parameters import BUDGETS, PartsParameters
from gancond.metrics.poses import overlaps, pck
from gancond.runs import Run
from gancond.runs.sweeps import grid, local_executor, sweep
from gancond.training import fit

p = PartsParameters.from_notebook(globals())
run, budget = Run.begin("ch5_parts", p), BUDGETS[p.preset]
real = {} if p.test is None else {"real": read_animals(p.test)}

# %% [markdown]
# ## One more annotation, one more species
#
# Each ellipsoid of the model belongs to the head, the torso, the legs or the tail. That one table labels every pixel of
# every render. The network gets a second output, with a cross-entropy of its own, and self-training keeps the most
# confident pixels of each part.
#
# The tiger is the same skeleton with ten other proportions. Nothing else changes, and no setting was tuned on it.


# %%
def learn(folder, species):
    torch.manual_seed(p.seed)
    loop = {"seed": p.seed, "device": p.device, "progress": False}
    network, source = HeatmapNet(budget.width), render("randomised", budget.renders, species=species)
    fit(HeatmapTask(network, [source]), budget.steps, checkpoint=folder / "source.pt", **loop)
    network.save(folder / "source only.safetensors")
    clips = render("field", budget.clips, "unlabelled", species, budget.frames).images
    self_train(network, source, clips, budget.later_steps, budget.frames, **loop)
    network.save(folder / "self-trained.safetensors")
    return {"species": species}


with local_executor(p) as executor:
    trained = sweep(learn, grid(species=["horse", "tiger"]), run.out_dir / "species", executor)

tests, answers = {}, {}
for folder, species in trained.species.items():
    tests[species] = {name: render(name, budget.tests, "test", species) for name in ("field", "drawing")} | real
    for stage in ("source only", "self-trained"):
        network = HeatmapNet.load(folder / f"{stage}.safetensors", p.device)
        answers |= {(species, stage, name): network.predict(animals.images) for name, animals in tests[species].items()}

# %% [markdown]
# ## Parts
#
# The score of a part is its intersection over union with the truth, in per cent, on the target domain.

# %%
iou = pd.DataFrame(
    {
        (species, stage): overlaps(parts, tests[species][domain].parts, len(PARTS))[1:]
        for (species, stage, domain), (_, parts) in answers.items()
        if domain == "field"
    },
    PARTS[1:],
).T
iou["mean"] = iou.mean(axis=1)
iou.round(1)


# %% mystnb={"image": {"alt": "Animals, their true parts, and the parts found before and after self-training."}}
def both(pick):
    return [*pick("horse")[:4], *pick("tiger")[:3]]


rows = {"target": both(lambda s: tests[s]["field"].images), "truth": both(lambda s: tests[s]["field"].parts)}
rows |= {stage: both(lambda s, stage=stage: answers[s, stage, "field"][1]) for stage in ("source only", "self-trained")}
colours = ListedColormap(["#eeeeee", *plots.PALETTE[:4]])
_, axes = plots.image_grid(rows | {"target": rows["truth"]}, cmap=colours, vmin=0, vmax=4, interpolation="nearest")
for axis, image in zip(axes[0], rows["target"], strict=False):
    axis.imshow(image)

# %% [markdown]
# Self-training, with borrowed coats, improves every part of both species by 7 to 16 points. The head is blue, the torso
# orange, the legs green and the tail red.
#
# ## A domain that training never saw
#
# Self-training fits a network to one target. Does it lose the rest of the world, or gain it? The third domain is ink
# drawings. No network here has seen one, with labels or without.

# %%
scores = pd.Series(
    {key: np.nanmean(pck(found, tests[key[0]][key[2]].keypoints, SIDE)) for key, (found, _) in answers.items()}
).unstack(sort=False)
scores.round(1)

# %% mystnb={"image": {"alt": "Keypoints found on tigers in a field, and on drawings of horses and tigers."}}
cases = [("tiger", "field"), ("horse", "drawing"), ("tiger", "drawing"), *(("horse", name) for name in real)]
_ = skeletons({f"{s}, {d}": (tests[s][d].images[:7], answers[s, "self-trained", d][0]) for s, d in cases})

# %% [markdown]
# In the field, the tiger gains even more than the horse. On drawings all four networks do well, better than in the
# field: outlines on bare paper hide nothing. So the random textures have already taught shape, and self-training
# changes almost nothing there. The lecture found that it helped on unseen domains; ours is too easy to show that.
#
# Photographs are another matter. On real dogs these networks [find under a quarter of the
# keypoints](../book/measurements.md#keypoints-on-real-animals). They have never seen fur, a sitting animal or a real
# body's outline.

# %% tags=["hide-input"]
assert scores.stack().between(0, 100).all() and iou.stack().between(0, 100).all()
gain = scores.xs("self-trained", level=1) - scores.xs("source only", level=1)
run.check(
    lambda: {
        "self-training improves the parts": (iou["mean"][:, "self-trained"] > iou["mean"][:, "source only"]).all(),
        "it improves both species' keypoints": (gain.field > 5).all(),
    }
)
records = {"pck": scores, "iou": iou}
run.finish({name: table.reset_index(names=["species", "stage"]).to_dict("records") for name, table in records.items()})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: parts-tail
# The tail has the lowest overlap. Is it found less well than the torso, or is the score harder on it?
# ```
#
# ```{solution} parts-tail
# :class: dropdown
# Mostly the second. A tail is about three pixels wide, and the network's map has cells of two. An error of one pixel
# along each edge halves its overlap, and costs the torso a tenth.
# ```
#
# ```{exercise}
# :label: parts-giraffe
# Score the horse's network on `render("field", 200, "test", "giraffe")`. Which keypoints survive, and why?
# ```
#
# ```{solution} parts-giraffe
# :class: dropdown
# Use `np.nanmean(pck(...), axis=0)` for a score by keypoint. Expect those that local shape gives away, such as the nose
# and the paws, to outlast those that the network places from the proportions of a horse, such as the elbows.
# ```
