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
# # Five ways to obey optics
#
# {cite:t}`ruffino` compares a plain CycleGAN with one under relaxed constraints (table 3.2), and leaves algorithms 6
# and 7 as future work. Here all four meet [this book's `exact` generator](ch3_cyclegan.ipynb), with the same compact
# network and the same number of steps. A step of `exact` is cheaper, so it takes three frames where the others take
# one. A sixth run adds the task-consistency term of section 3.3.2.
#
# The scenes are **synthetic**, each method has one seed, and the runs are short: about two minutes each, where the
# thesis trains for 400 epochs. Read the table as what each method gives for a small budget.

# %% tags=["parameters"]
steps = None  # training steps for each method; None takes the preset's
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from gancond import optics, plots
from gancond.data.street_layout import MATERIALS
from gancond.data.streets import render_split
from gancond.metrics.frechet import frechet_distance
from gancond.metrics.polarisation import block_stokes, constraint_scores, paired_errors
from gancond.nets.translation import GuidedUNet
from gancond.polarimetry import Translator
from gancond.polarimetry.detection import LabelledSet, build_detector, detector_features, train_detector
from gancond.polarimetry.figures import show_frames
from gancond.polarimetry.parameters import ComparisonParameters
from gancond.runs import Run
from gancond.runs.sweeps import local_executor, sweep
from gancond.training import Minimise, fit

p = ComparisonParameters.from_notebook(globals())
run = Run.begin("ch3_constraints", p)
torch.manual_seed(p.seed)

count, steps, helper_steps = {"smoke": (4, 2, 2), "laptop": (250, 1300, 400), "thesis": (2485, None, 5000)}[p.preset]
photographed, measured = render_split("photographs", count), render_split("frames", count)
test = render_split("test", min(count, 150))
rgb, polar = [scene.rgb for scene in photographed], [scene.polar for scene in measured]
truth = [scene.polar for scene in test]

# %% [markdown]
# ## A task to be consistent with
#
# CyCADA and TD-GAN keep a translation honest with a network that was trained beforehand: it must read the same
# things in the translation as in the source. Ours labels each pixel of a photograph with its material.

# %%
images = torch.tensor(np.stack(rgb)).movedim(-1, 1).to(p.device)
materials = torch.tensor(np.stack([scene.material for scene in photographed])).to(p.device)
segmenter = GuidedUNet(3, len(MATERIALS), (16, 24, 32))


def mislabelling(index):
    x = images[index] / 255
    x = torch.cat([x[:1], x[1:].mean(1, keepdim=True).expand(-1, 3, -1, -1)])  # It will be shown grey images too.
    return {"cross-entropy": cross_entropy(segmenter(x), materials[index].long())}


task = Minimise(segmenter, mislabelling, torch.arange(count), batch=2, lr=3e-3, orthogonal=True)
history = fit(task, helper_steps, seed=p.seed, device=p.device, progress=False)
print(f"cross-entropy {history[0]['model/cross-entropy']:.2f}, falling to {history[-1]['model/cross-entropy']:.2f}")

# %% [markdown]
# ## Six runs


# %%
def train(folder, constraint, consistent):
    common = {"steps": p.steps or steps, "checkpoints": folder, **p.model_dump(include={"preset", "seed", "device"})}
    guide = segmenter if consistent else None
    model = Translator.fit(rgb, polar, constraint=constraint, task_network=guide, progress=False, **common)
    model.save(folder / "model.safetensors")
    return {"name": constraint + " + task" * consistent}


points = [{"constraint": name, "consistent": False} for name in ("none", "relaxed", "projected", "proximal", "exact")]
points.insert(2, {"constraint": "relaxed", "consistent": True})
with local_executor(p) as executor:
    runs = sweep(train, points, run.out_dir / "sweep", executor)
models = {name: Translator.load(folder / "model.safetensors", p.device) for folder, name in runs["name"].items()}
made = {name: [model.translate(scene.rgb) for scene in test] for name, model in models.items()}

# %% mystnb={"image": {"alt": "One test street as each method translates it, above the truth."}}
figure = show_frames({name: frames[0] for name, frames in made.items()} | {"truth": truth[0]})
figure.set_size_inches(0.72 * figure.get_size_inches())

# %% [markdown]
# ## Table 3.2, with the errors that it could not have
#
# `residual` and `outside_cone` are [the measures of the two constraints](ch3_polarimetry.ipynb). As in the thesis,
# `frechet` compares the features of a RetinaNet that was trained on true frames; ours is small, so the values are not
# on the thesis's scale. The row `other true frames` is the floor for that distance.


# %%
def labelled(frames, scenes):
    return LabelledSet.of(frames, [(scene.boxes, scene.labels) for scene in scenes], (128, 192))


detector = build_detector((128, 192), 32)
detector = train_detector(detector, labelled(polar, measured), helper_steps, 5e-3, seed=p.seed, device=p.device)


def features(frames):
    return detector_features(detector, labelled(frames, test).images)


scores = {
    "other true frames": constraint_scores(truth)
    | {"frechet": frechet_distance(features(truth), features(polar[: len(test)]))}
}
for name, frames in made.items():
    distance = frechet_distance(features(frames), features(polar[: len(test)]))
    scores[name] = constraint_scores(frames) | {"frechet": distance} | paired_errors(frames, truth)
scores["blind guess"] = {name: scores["exact"][f"{name}_blind"] for name in ("dolp_error", "angle_error")}
table = pd.DataFrame(scores).T[["residual", "uncalibrated", "outside_cone", "frechet", "dolp_error", "angle_error"]]
table.round(4)

# %% [markdown]
# The thesis's own figures, on real road scenes:
#
# | Thesis, table 3.2 | residual | outside the cone | FID |
# |---|---|---|---|
# | real frames | 0.06 | 2.47 % | |
# | no constraints | 0.26 | 27.31 % | 6023 |
# | relaxed | 0.12 | 1.55 % | 4485 |
#
# **The thesis's claim holds.** The penalties cut the residual to about a third, clear the cone, and lower the Fréchet
# distance. Its two untested ideas work too: algorithm 7 does as well as algorithm 5, and algorithm 6 breaks no
# constraint at all.
#
# **But obeying optics is not being right.** In runs this short, all four CycleGANs are about as far from the true
# polarisation as the blind guess is. In this run the task term does harm; it watches the intensity, which they had
# right already. Only `exact` is clearly nearer, and the reason is its paired round trip, not its admissibility, which
# `projected` shares.
#
# ## Object by object
#
# The thesis's chapter 4 suggests a sharper test: compare the polarisation of one kind of object with the real
# thing. The renderer tells us what each pixel is made of. Glass and paint belong to cars and windows, and cloth
# mostly to people.

# %% mystnb={"image": {"alt": "Bars of the mean degree of polarisation for each material, true and by each method."}}
material = np.stack([scene.material[1::2, 1::2] for scene in test])
by_material = {}
for name, frames in ({"truth": truth} | made).items():
    degree = torch.stack([optics.degree(block_stokes(frame, 2)) for frame in frames]).numpy()
    by_material[name] = {kind: degree[material == index].mean() for index, kind in enumerate(MATERIALS)}
axis = pd.DataFrame(by_material).plot.bar(
    figsize=(plots.WIDTH, 2.8), rot=0, width=0.85, color=["black", *plots.PALETTE]
)
axis.set(xlabel="material", ylabel="mean degree")
_ = axis.legend(ncols=2, fontsize=8)

# %% [markdown]
# The CycleGANs polarise walls more than windows, and leaves about as much as paint. `exact` puts the materials in
# nearly the true order. It falls short on glass, because it blurs distant windows into their walls.
#
# ## The round trip
#
# Figure 3.8 of the thesis sends a real frame to colour and back.

# %% mystnb={"image": {"alt": "A true frame, and the same frame after a trip through colour with two methods."}}
colours = {name: models[name].to_colour(truth[1]) for name in ("relaxed", "exact")}
trips = {name: models[name].translate(colour) for name, colour in colours.items()}
_ = show_frames({"truth": truth[1]} | trips, [test[1].rgb, *colours.values()])

trip_errors = {
    name: paired_errors([models[name].translate(models[name].to_colour(frame)) for frame in truth], truth)
    for name in colours
}
pd.DataFrame(trip_errors).T[["dolp_error", "angle_error"]].round(3)

# %% [markdown]
# Here `relaxed` looks as good as `exact`, although it was far worse on photographs. Its colour image shows why: the
# odd tints are the polarisation, written down for the way back. So a good round trip is no evidence of a good
# translation.

# %% tags=["hide-input"]
assert not table.loc[["projected", "exact"], ["uncalibrated", "outside_cone"]].any(axis=None)
if (p.preset, p.steps) == ("laptop", None):
    assert table.residual["relaxed"] < table.residual["none"], table
    assert table.dolp_error.idxmin() == table.angle_error.idxmin() == "exact", table
run.finish(
    {
        "scores": scores,
        "degree": by_material,
        "round_trip": trip_errors,
        "frechet_extractor": "small RetinaNet",
        "frechet_samples": len(test),
    }
)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: constraints-gradient
# Take $s = (-1, 0.5, 0)$. What do the cone terms of algorithms 5 and 7 charge for it?
# ```
#
# ```{solution} constraints-gradient
# :class: dropdown
# Algorithm 5 charges $\max(0.25 - 1, 0) = 0$: squaring hides the sign of $s_0$. Algorithm 7 projects it to the origin
# and charges 1.25. The generators here write intensities from 0 to 1, so $s_0$ is never negative and the gap does not
# arise.
# ```
#
# ```{exercise}
# :label: constraints-units
# The thesis sets $\mu = \nu = 1$, and this book 100. Suppose that intensities ran from 0 to 255 in the penalties, and
# not from 0 to 1. Which $\mu$ would then match ours?
# ```
#
# ```{solution} constraints-units
# :class: dropdown
# The penalty is a square, so $100 / 255^2 \approx 0.0015$. A weight means nothing without its units.
# ```
