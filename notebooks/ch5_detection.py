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
# # Detection, and the trouble with context
#
# A detector must say where an object is, as well as what. Slide [a Compositional Net](ch5_compositional.ipynb) across
# a scene, and each window gets a score for each class. But a window holds background too, and the model learns that
# as part of the class. Once the object is half hidden, the background outvotes it. The lecture of {cite:t}`yuille`
# points to the remedy of {cite:t}`wang2020`: model the context apart, and choose how much it counts.
#
# The scenes are **synthetic**. Each has one animal of about the same size, somewhere in its habitat.

# %% tags=["parameters"]
backbone = "resnet18.a1_in1k"  # one of timm's VGGs or ResNets, such as vgg16.tv_in1k
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch
from matplotlib.patches import Rectangle
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import avg_pool2d, normalize, pad
from torchvision.ops import masks_to_boxes

from gancond import plots
from gancond.compositional.backbone import Backbone
from gancond.compositional.net import KAPPA, PRIOR_LOG_ODDS, group_poses
from gancond.compositional.occluders import TRAINING_OCCLUDERS, any_test_occluder, occlude
from gancond.compositional.parameters import BackboneParameters
from gancond.compositional.pictures import portrait
from gancond.compositional.vmf import fit_kernels
from gancond.data.animals.body import SPECIES
from gancond.metrics.detection import average_precision
from gancond.runs import Run

p = BackboneParameters.from_notebook(globals())
run, rng = Run.begin("ch5_detection", p), np.random.default_rng(p.seed)
torch.manual_seed(p.seed)
side, trained, tested, count = {
    "smoke": (64, 10, 5, 16),
    "laptop": (224, 250, 75, 512),
    "thesis": (224, 1000, 500, 512),
}[p.preset]
network, classes = Backbone(p.backbone, p.device), list(SPECIES)

# %% [markdown]
# ## Scenes and features
#
# A detector needs to be precise, so it reads the backbone's earlier stages, with a cell for each 16 pixels. A window is
# 11 cells a side.


# %%
def scenes(total, displaced=False):
    labels = np.arange(total) % len(classes)
    framing = {"crop": 1.7, "width": 2 * side}
    drawn = [
        portrait(
            label,
            *rng.uniform(0, (2 * np.pi, 0.3)),
            side,
            rng.integers(2**31, size=1),
            (label + displaced * rng.integers(1, len(classes))) % len(classes),
            shift=side * rng.uniform(-1, 1, 2) * (0.55, 0.08),
            **framing,
        )
        for label in labels
    ]
    images, masks = map(np.stack, zip(*drawn, strict=True))
    return images, masks, masks_to_boxes(torch.from_numpy(masks)), torch.from_numpy(labels)


def read(images):
    return torch.cat([look.middle.cpu() for look in network.looks(images)]).movedim(1, -1)


reach = round(side / 45)
window = 2 * reach + 1
images, _, boxes, labels = scenes(trained)
raw = read(images)
centre, scale = raw.mean((0, 1, 2)), raw.std((0, 1, 2)) + 0.05
features = normalize((raw - centre) / scale, dim=-1)
places = ((boxes[:, :2] + boxes[:, 2:]) / 32).long()


def windows(maps):
    """From (n, rows, columns, ...) maps, the window around each training box."""
    padded = pad(maps.movedim(-1, 1), [reach] * 4, mode="replicate").movedim(1, -1)
    return torch.stack([m[y : y + window, x : x + window] for m, (x, y) in zip(padded, places, strict=True)])


# %% [markdown]
# ## Object and context
#
# We have boxes, but no masks. Features outside the boxes are context for certain, so we cluster them into a few centres
# for each class. A feature inside a box that is near one of those centres is context too. Each mixture then gets two
# tables, $\mathcal A$ from the object's features and $\chi$ from the context's, and a weight $\omega$ blends them:
#
# $$
# \alpha^m_{p,y} = 2\, \big[ (1 - \omega)\, \mathcal A^m_{p,y} + \omega\, \chi^m_{p,y} \big] .
# $$ (detection-context)
#
# The two tables sum to 1 together, not each alone. So with $\omega = 0.5$ it is the plain Compositional Net. With
# $\omega = 0$ the background counts for nothing, and the object double, which also makes an occluder less likely.


# %% mystnb={"image": {"alt": "Training scenes, with the cells that were taken for context darkened."}}
def clustered(vectors, total):
    sample = vectors[torch.randint(len(vectors), (40 * total,))]
    return fit_kernels(sample, sample[:total], 2 * KAPPA)[0]


rows, columns = (16 * torch.arange(size) + 8 for size in features.shape[1:3])
left, top, right, bottom = boxes.T[..., None]
inside = ((rows > top - 8) & (rows < bottom + 8))[:, :, None] & ((columns > left - 8) & (columns < right + 8))[:, None]
context = ~inside
for label in range(len(classes)):
    mine = labels == label
    nearness = (features[mine] @ clustered(features[mine][~inside[mine]], 5).T).amax(-1)
    context[mine] |= nearness > nearness[~inside[mine]].quantile(0.05)

shade = (1 - 0.7 * context[:5].float()).repeat_interleave(16, 1).repeat_interleave(16, 2)
_ = plots.image_grid({"scene": images[:5], "object": images[:5] * shade[..., None].numpy()})

# %% [markdown]
# Kernels, mixtures and the outlier model come from clustering, as before. A window's score sums the logarithms of
# {eq}`comp-outlier`'s terms, each divided by the outlier's, and its box is the mean box of the mixture that wins. The
# ordinary detector is logistic regression on the window's mean feature, with a class for windows that miss.

# %%
paints = [paint(images.shape[1:3], rng) for paint in TRAINING_OCCLUDERS.values() for _ in range(1 + trained // 30)]
clutter = normalize((read(np.stack(paints)) - centre) / scale, dim=-1).flatten(0, 2)
kernels = torch.cat(
    [clustered(features[~context], count), clustered(torch.cat([features[context], clutter]), count // 2)]
)


def shares(features):
    return (KAPPA * features @ kernels.T).softmax(-1)


beta = (shares(clutter).mean(0) + 1 / len(kernels)) / 2
seen, is_context = windows(shares(features)), windows(context[..., None].float())
offsets = boxes - 16 * places.repeat(1, 2)
mixtures = []
for label in range(len(classes)):
    mine = torch.where(labels == label)[0]
    poses = group_poses((seen * (1 - is_context))[mine], 4, p.seed)
    for members in (mine[poses == pose] for pose in poses.unique()):
        tables = [(seen[members] * part[members]).mean(0) for part in (1 - is_context, is_context)]
        # Few images fill a table, so each position borrows from its neighbours.
        smooth = [avg_pool2d(table.movedim(-1, 0), 3, 1, 1, count_include_pad=False).flatten(1) for table in tables]
        mixtures.append((*smooth, offsets[members].mean(0), torch.tensor(label)))
objects, contexts, shapes, owners = map(torch.stack, zip(*mixtures, strict=True))


def compositional(features, omega):
    answers = shares(features)
    alphas = 2 * ((1 - omega) * objects + omega * contexts)
    ratios = torch.einsum("yxk,mkp->mpyx", answers / (answers @ beta)[..., None], alphas)
    gains = pad((ratios.clamp_min(1e-20).log() - PRIOR_LOG_ODDS).relu(), [reach] * 4)
    height, width = features.shape[:2]
    votes = [gains[:, k, y : y + height, x : x + width] for k, (y, x) in enumerate(np.ndindex(window, window))]
    return sum(votes), shapes, owners


def pooled(features):
    return avg_pool2d(features.movedim(-1, -3), window, 1, reach).movedim(-3, -1)


means, cells = pooled(features), torch.stack(torch.meshgrid(columns // 16, rows // 16, indexing="xy"), -1)
apart = (cells - places[:, None, None]).abs().amax(-1)
used = (apart == 0) | ((apart > 1) & (torch.rand(apart.shape) < 0.05))
targets = torch.where(apart == 0, labels[:, None, None], len(classes))
head = LogisticRegression(C=1000, max_iter=1000, class_weight="balanced").fit(means[used], targets[used])


def ordinary(features):
    scores = torch.tensor(head.predict_log_proba(pooled(features).flatten(0, 1))[:, :-1].T).unflatten(
        1, features.shape[:2]
    )
    return scores, torch.stack([offsets[labels == k].mean(0) for k in range(len(classes))]), torch.arange(len(classes))


def detect(detector, features):
    """The best window of a scene."""
    scores, shapes, owners = detector(features)
    m, y, x = np.unravel_index(scores.argmax().item(), scores.shape)
    return {
        "boxes": shapes[m, None] + 16 * torch.tensor([x, y, x, y]),
        "labels": owners[m, None],
        "scores": scores.max()[None],
    }


# %% [markdown]
# ## Results
#
# The score is the mean average precision at an overlap of 0.5, against the box of the whole animal, hidden or not. The
# occluders are the test's four kinds, mixed. *Displaced* animals stand in another species' habitat.

# %%
detectors = {"ordinary": ordinary} | {f"ω = {w}": lambda f, w=w: compositional(f, w) for w in (0.5, 0.2, 0)}
scores = {}
for habitat in ("own", "displaced"):
    clean, masks, true_boxes, true_labels = scenes(tested, habitat == "displaced")
    truth = [{"boxes": box[None], "labels": label[None]} for box, label in zip(true_boxes, true_labels, strict=True)]
    for level in ("L0", "L1", "L3", "L2"):
        covered = clean if level == "L0" else occlude(clean, level, any_test_occluder, p.seed, masks)[0]
        tests = normalize((read(covered) - centre) / scale, dim=-1)
        found = {name: [detect(detector, scene) for scene in tests] for name, detector in detectors.items()}
        scores[habitat, level] = {name: average_precision(f, truth, len(classes)).mean() for name, f in found.items()}
table = pd.DataFrame(scores).sort_index(axis=1, level=[0, 1], ascending=[False, True])
table.round(2)

# %% mystnb={"image": {"alt": "Half-hidden animals in the wrong habitats, with each detector's box and class."}}
_, axes = plots.image_grid(dict.fromkeys(found, covered[:4]), classes[:4])
for line, name in zip(axes, found, strict=False):
    for axis, answer in zip(line, found[name], strict=False):
        corner, opposite = answer["boxes"][0].view(2, 2).numpy()
        axis.add_patch(Rectangle(corner, *(opposite - corner), fill=False, color=plots.YELLOW, linewidth=2))
        axis.text(6, side - 10, classes[answer["labels"][0]], size=8, bbox={"facecolor": "white", "pad": 1.5})

# %% [markdown]
# In its own habitat an animal is found best with a little context. With too much, $\omega = 0.5$, the model falls
# below the ordinary detector once half the animal is hidden, because any stretch of the right habitat scores well. In
# the wrong habitat the order is plain: the less context, the better. So $\omega$ is a bet on whether the world will
# stay as it was in training.
#
# Two things make this easier than real detection. Each scene has one animal, and the occluders lie only on it, so they
# hint at where it is.

# %% tags=["hide-input"]
assert table.stack().stack().between(0, 1).all()
own, displaced = (table[habitat].mean(axis=1) for habitat in ("own", "displaced"))
run.check(
    lambda: {
        "with a little context it beats the ordinary detector": own["ω = 0.2"] > own["ordinary"],
        "the less context, the better for displaced animals": displaced.is_monotonic_increasing,
    }
)
run.finish({habitat: table[habitat].to_dict("index") for habitat in ("own", "displaced")})

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: detection-half
# Show that $\omega = 0.5$ gives the plain Compositional Net, whichever features were called context.
# ```
#
# ```{solution} detection-half
# :class: dropdown
# Each feature adds its responsibilities to exactly one of the two tables, and neither is normalised alone. Their sum is
# therefore the table of all the features, and twice their mean is that sum.
# ```
#
# ```{exercise}
# :label: detection-scale
# These animals all have one size. What would you change to find them at any size?
# ```
#
# ```{solution} detection-scale
# :class: dropdown
# Run the detector on a pyramid of resized scenes, and keep the best window. A window always has the same number of
# cells, so scores at different scales can be compared as they are.
# ```
