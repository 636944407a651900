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
# # Do translated images help a detector?
#
# Translation is a means. The end is a detector that works on real polarimetric frames when few of them are labelled.
# This notebook runs the experiment of figure 3.7 and table 3.3 of {cite:t}`ruffino`: pre-train RetinaNet
# {cite:p}`lin2017` on a large labelled colour set or on a translation of it, fine-tune it on a few true frames, and
# test on others.
#
# At `laptop` every scene is **synthetic** and the RetinaNet is small. Real folders, with KITTI, BDD100K, COCO or YOLO
# labels, go in by parameter:
#
# ```bash
# papermill notebooks/ch3_detection.ipynb out.ipynb -p rgb_dir kitti -p polar_dir polar/train -p test_dir polar/test
# ```

# %% tags=["parameters"]
rgb_dir = None  # labelled photographs; None renders all three sets
polar_dir = None  # labelled polarimetric frames, for the translators and for fine-tuning
test_dir = None  # other labelled frames, for the test
layout = None  # for raw mosaics: IMX250MZR, or four angles such as "45 0 / 90 135"
constraint = "exact"  # the constrained translator
labelled = None  # how many frames fine-tuning may use; None takes 20 rendered ones, or all of polar_dir
seeds = 3  # detectors for each kind of pre-training
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from gancond import plots
from gancond.data.street_layout import CLASSES
from gancond.metrics.detection import average_precision
from gancond.polarimetry import Translator
from gancond.polarimetry.detection import LabelledSet, build_detector, detect, train_detector
from gancond.polarimetry.labelled import labelled_folder, labelled_streets
from gancond.polarimetry.parameters import DetectionParameters
from gancond.runs import Run
from gancond.runs.sweeps import grid, local_executor, sweep

p = DetectionParameters.from_notebook(globals())
run = Run.begin("ch3_detection", p)

size, width, lr, count, translator_steps, pre_steps, fine_steps = {
    "smoke": ((32, 48), 8, 5e-3, 4, 2, 2, 2),
    "laptop": ((128, 192), 32, 6e-3, 500, 1300, 1200, 200),
    "thesis": ((512, 768), None, 1e-4, 7481, None, 40_000, 20_000),
}[p.preset]

# %% [markdown]
# ## The three sets
#
# The translators learn from the photographs and the frames, unpaired and without labels. Only a few of the frames
# then lend their labels to fine-tuning. No test frame is seen before the test.

# %%
if p.rgb_dir is None:
    photographs = labelled_streets("photographs", count)
    frames, unseen = labelled_streets("frames", max(4, count // 2)), labelled_streets("test", max(4, count // 2))
else:
    photographs = labelled_folder(p.rgb_dir, size, count)
    frames, unseen = (labelled_folder(folder, size, count, True, p.layout) for folder in (p.polar_dir, p.test_dir))
few = p.labelled or (20 if p.rgb_dir is None else count)
white = max(frame.max() for frame in frames.pictures)
fine = LabelledSet.of(frames.pictures[:few], frames.labels[:few], size, white)
test = LabelledSet.of(unseen.pictures, unseen.labels, size, white)

sets = {"pre-training": photographs.labels, "fine-tuning": frames.labels[:few], "test": unseen.labels}
counts = {
    name: [len(labels), *np.bincount(np.concatenate([kinds for _, kinds in labels]), minlength=len(CLASSES))]
    for name, labels in sets.items()
}
pd.DataFrame(counts, ["images", *CLASSES]).T

# %% [markdown]
# ## Translate, pre-train, fine-tune
#
# A photograph has three channels, so it gets its mean as a fourth. One row skips pre-training, and spends those
# steps on the few frames. Mirrored frames swap $I_{45}$ and $I_{135}$, [as they must](ch3_polarimetry.ipynb).

# %%
areas = size[0] ** 2 * np.array([0, 0.004, 0.008, 0.016, 0.032])


def translate(folder, constraint):
    common = {"checkpoints": folder, "progress": False, **p.model_dump(include={"preset", "seed", "device"})}
    model = Translator.fit(
        photographs.pictures, frames.pictures, constraint=constraint, steps=translator_steps, **common
    )
    model.save(folder / "model.safetensors")
    return {}


def evaluate(folder, pre_training, seed):
    torch.manual_seed(seed)
    if pre_training in translators:
        model = Translator.load(translators[pre_training], p.device)
        first = LabelledSet.of(map(model.translate, photographs.pictures), photographs.labels, size, model.white)
    else:
        first = LabelledSet.of(photographs.pictures, photographs.labels, size) if pre_training == "colour" else fine
    loop = {"seed": seed, "device": p.device}
    early = train_detector(build_detector(size, width), first, pre_steps, lr, checkpoint=folder / "pre.pt", **loop)
    late = train_detector(early, fine, fine_steps, lr / 5, checkpoint=folder / "fine.pt", **loop)
    before, after = (
        average_precision(detect(d, test.images), test.targets, len(CLASSES), areas) for d in (early, late)
    )
    return dict(zip(CLASSES, after[:, 0], strict=True)) | {"before": before[:, 0].mean(), "by_area": after.tolist()}


with local_executor(p) as executor:
    trained = sweep(translate, grid(constraint=["none", p.constraint]), run.out_dir / "translators", executor)
    translators = {f"translated, {name}": folder / "model.safetensors" for folder, name in trained.constraint.items()}
    points = grid(pre_training=["nothing", "colour", *translators], seed=range(p.seed, p.seed + p.seeds))
    runs = sweep(evaluate, points, run.out_dir / "detectors", executor)

# %% [markdown]
# ## Table 3.3
#
# AP is the average precision at an overlap of 0.5. The thesis's *error rate evolution* is the change in what is
# missed, against pre-training on colour, so below zero is better:
#
# $$
# \mathrm{ER} = \frac{(1 - \mathrm{AP}) - (1 - \mathrm{AP}^\text{colour})}{1 - \mathrm{AP}^\text{colour}} .
# $$ (detection-er)
#
# Each figure is a mean over the detectors' seeds. Each translator was trained once.

# %%
runs["mAP"] = runs[list(CLASSES)].mean(axis=1)
groups = runs.groupby("pre_training", sort=False)
ap = groups[[*CLASSES, "mAP"]].mean()
er = (ap.loc["colour"] - ap) / (1 - ap.loc["colour"])
table = ap.join(er.add_prefix("ER ")).assign(
    **{"mAP range": groups.mAP.agg(np.ptp), "mAP before fine-tuning": groups.before.mean()}
)
table.round(3)

# %% [markdown]
# The thesis's own figures, with KITTI, RetinaNet-50 and 3,861 real frames:
#
# | Thesis, table 3.3 | car | person | mAP | ER of mAP |
# |---|---|---|---|---|
# | colour | 0.785 | 0.663 | 0.724 | |
# | translated, no constraints | 0.786 | 0.673 | 0.730 | −0.02 |
# | translated, relaxed | 0.794 | 0.704 | 0.749 | −0.09 |
#
# **The order is the one that the thesis found on KITTI:** constrained translations, then unconstrained ones, then
# colour. The gaps are wider than the range over seeds. Our constrained model is `exact` and not `relaxed`, so this
# shows that better translations help, and not that the constraints alone do. Three cautions go with that.
#
# - Colour is a weak baseline here, below no pre-training at all. Its channels mean something else, and 200 steps do
#   not undo that.
# - The 20 labelled frames add little. The detector that has seen only `exact` translations is no worse before
#   fine-tuning than after.
# - The translator saw 250 true frames, without their labels, and rendered streets are far easier to translate than
#   real ones.
#
# ## Small objects
#
# On BDD100K the thesis's translations helped with cars only when they were large, which it puts down to poorly drawn
# small objects. As in its figure 3.9, we raise the least area that a box needs in order to count.

# %% mystnb={"image": {"alt": "Average precision against the least box area, for cars and for people."}}
_, axes = plots.panels(len(CLASSES), 2.8)
for index, (axis, kind) in enumerate(zip(axes, CLASSES, strict=True)):
    for name, group in groups:
        axis.plot(areas, np.mean(group.by_area.tolist(), 0)[index], marker=".", label=name)
    axis.set(title=kind, xlabel="least box area (pixels)", ylabel="AP")
_ = axes[0].legend(fontsize=8)

# %% [markdown]
# With `exact`, the gain is there for the smallest boxes too. We did not see the crossing that the thesis found.

# %% tags=["hide-input"]
assert ap.mAP.between(0, 1).all()
if (p.preset, p.rgb_dir, p.labelled, p.constraint) == ("laptop", None, None, "exact"):
    assert ap.mAP["translated, exact"] > ap.mAP["nothing"], table
run.finish({"table": table.to_dict("index"), "runs": runs.to_dict("records"), "least_areas": areas.tolist()})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: detection-er-exercise
# One method lifts AP from 0.50 to 0.55, and another from 0.90 to 0.91. Compare their ER.
# ```
#
# ```{solution} detection-er-exercise
# :class: dropdown
# Both are −0.10. Near an AP of 1, ER magnifies small changes, and the noise between seeds with them. Read it beside the
# range over seeds.
# ```
#
# ```{exercise}
# :label: detection-labels
# Predict how the gaps between the rows change with `-p labelled 250`. Then run it.
# ```
#
# ```{solution} detection-labels
# :class: dropdown
# They should narrow. Pre-training stands in for labels, so it is worth most where they are scarce.
# ```
