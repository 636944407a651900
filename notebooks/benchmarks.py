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
# # Performance
#
# This page times each feature beside a peer or a plain baseline, in one run, at two sizes. All inputs are
# **synthetic**. To time your own machine, install the `benchmark` extra and run it while nothing else does:
#
# ```bash
# papermill notebooks/benchmarks.ipynb timings.ipynb -p only GSLIB
# ```
#
# | Column | Meaning |
# |---|---|
# | `size` | Of the small input. The large one is ten times that |
# | `ms` | gancond's time on the small input: the best of up to six runs, or one that takes over 1.5 s |
# | `growth` | The time on the large input, over `ms` |
# | `MB` | The most memory that the large input added, in all processes. Reusing freed memory adds none |
# | `× small`, `× large` | The baseline's time over gancond's, so above 1 is faster |
#
# A very slow baseline runs only on the small input. Where both sides compute the same thing, the notebook checks that
# they agree. Races that take longer than a notebook may, and those on real data, are on [the measurements
# page](../book/measurements.md).

# %% tags=["parameters"]
only = ""  # time only the rows whose names hold this text
preset = None  # smoke, laptop or thesis; None takes GANCOND_PRESET, then laptop
seed = 0
device = None  # cpu, cuda or mps; None takes the fastest
out_dir = None  # None makes a folder under runs/, named after the parameters

# %% tags=["hide-input"]
import contextlib
import json
import platform
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import scipy
import skimage
import tifffile
import timm
import torch
from PIL import Image
from pycocotools.coco import COCO
from sklearn.metrics import jaccard_score
from sklearn.neighbors import KernelDensity

from gancond import io, optics
from gancond.cli import NOTEBOOKS
from gancond.compositional import CompositionalClassifier, classifier
from gancond.compositional.backbone import DEFAULT_BACKBONE, Backbone
from gancond.compositional.features import TrainingFeatures
from gancond.compositional.pictures import rendered_animals
from gancond.data.channels import channel_field
from gancond.data.image_sets import as_tensor
from gancond.data.patches import constraint_maps, draw_windows
from gancond.data.streets import render_street
from gancond.io.labels import Labels
from gancond.io.polar import write_polar
from gancond.keypoints import HeatmapNet
from gancond.metrics import detection, ensembles, frechet, polarisation, poses, reconstruction, samples, spatial
from gancond.nets.thesis import GENERATORS
from gancond.nets.translation import ResNet9
from gancond.polarimetry import STREET_MODEL, Translator, translate_dataset
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor
from gancond.reconstruction.rivals.deesse import deesse
from gancond.runs import Parameters, Run
from gancond.runs.sweeps import grid, sweep
from gancond.runs.timing import best_time, first_run
from gancond.training import Minimise, fit


class BenchmarkParameters(Parameters):
    only: str


p = BenchmarkParameters.from_notebook(globals())
run = Run.begin("benchmarks", p)
rng, scratch, rows, smoke = np.random.default_rng(p.seed), tempfile.TemporaryDirectory(), [], p.preset == "smoke"
threads = torch.get_num_threads()
print(
    f"{platform.system()} {platform.machine()}, {threads} threads, {torch.backends.cpu.get_cpu_capability()}", end=", "
)
print(f"torch {torch.__version__}")


def timed(name, size, unit, baseline, *, needs=None, agree=False, slow_baseline=False, slow=False):
    """Time the two calls that the decorated function makes for an input of each size."""

    def measure(prepare):
        if p.only not in name or (smoke and (slow or needs)):
            return
        if needs and not find_spec(needs):
            print(f"left out, since {needs} is not installed: {name}")
            return
        row = {"work": name, "size": f"{size:,} {unit}" if unit else "", "baseline": baseline}
        sizes = (
            {"small": max(1, size // 10)} if smoke else {"small": size, "large": 10 * size} if unit else {"small": 1}
        )
        for label, count in sizes.items():
            ours, theirs = prepare(count)
            answer, seconds, row["MB"] = first_run(ours)
            seconds = seconds if smoke else best_time(ours, seconds)
            row |= {"ms": 1000 * seconds} if label == "small" else {"growth": 1000 * seconds / row["ms"]}
            if label == "small" or not slow_baseline:
                expected, first, _ = first_run(theirs)
                row[f"× {label}"] = (first if smoke else best_time(theirs, first)) / seconds
                if agree:
                    np.testing.assert_allclose(answer, expected, rtol=0.02, atol=1e-4, err_msg=name)
        rows.append(row)

    return measure


def section(start):
    columns = ["work", "size", "ms", "growth", "MB", "baseline", "× small", "× large"]
    table = pd.DataFrame(rows[start:], columns=columns).set_index("work").rename_axis(None).round({"MB": 0})
    return table.map(
        lambda v: v if isinstance(v, str) else "" if np.isnan(v) else f"{v:,.0f}" if v > 20 else f"{v:.2g}"
    )


def fresh(name=""):
    return Path(tempfile.mkdtemp(dir=scratch.name), name)


def field(cells):
    return channel_field((round(cells**0.5),) * 2, seed=5)


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


# %% [markdown]
# ## Starting

# %% tags=["hide-input"]
for module, peer in (("gancond", "torch"), ("gancond.io", "geone"), ("gancond.reconstruction", "torch")):

    @timed(f"import {module}", 1, None, f"import {peer}", needs=peer)
    def _(_, module=module, peer=peer):
        return python("-c", f"import {module}"), python("-c", f"import {peer}")


@timed("papermill and its kernel", 1, None, "import torch", slow=True)
def _(_):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("")]), empty := fresh("empty.ipynb"))
    return python("-m", "papermill", "-k", "python3", "-l", "python", empty, empty), python("-c", "import torch")


section(0)

# %% [markdown]
# ## Training
#
# The first row is table C.9's generator on 80 × 80 patches, for twelve steps of a plain misfit. `fit` also keeps an
# average of the weights, and its set-up is counted. The other rows are whole calls, set-up included, against the same
# call with the thesis's networks at their full width. So short a run on facies is nearly all set-up, which includes
# drawing trial ensembles.

# %% tags=["hide-input"]
start, texture, channels = len(rows), skimage.data.gravel(), field(500_000)
streets = [render_street(seed) for seed in range(60_000, 60_004)]
quiet = {"preset": "laptop", "device": p.device, "progress": False}
thesis = {"architecture": "unet_res", "widths": (64, 64, 64), "optimiser": "adam"}


@timed("training table C.9", 1 if p.device == "cpu" else 4, "a batch", "a plain float32 loop", slow=True)
def _(batch):
    x, steps = torch.randn(batch, 1, 80, 80, device=p.device), 12 if p.device == "cpu" else 200
    plain, fitted = (GENERATORS["unet_res"](1, 64, False).to(p.device) for _ in range(2))
    z, mask = torch.randn(batch, *plain.noise_shape((80, 80)), device=p.device), (x > 2.5).float()

    def loop():
        optimiser = torch.optim.Adam(plain.parameters(), 1e-5)
        for _ in range(steps):
            optimiser.zero_grad()
            (loss := (plain(x, mask, z) - x).square().mean()).backward()
            optimiser.step()
        return loss.item()

    task = Minimise(fitted, lambda x: {"misfit": (fitted(x, mask, z) - x).square().mean()}, x, batch, 1e-5)
    return partial(fit, task, steps, epochs=1, device=p.device, progress=False), loop


def train_texture(steps, **settings):
    return Reconstructor.fit(texture, steps=steps, **quiet, **settings)


def train_translator(steps, **settings):
    return Translator.fit([s.rgb for s in streets], [s.polar for s in streets], steps=steps, **quiet, **settings)


@timed("training a texture", 8, "steps", "table C.9", slow_baseline=True, slow=True)
def _(steps):
    return partial(train_texture, steps, estimate_steps=1), partial(train_texture, steps, **thesis)


@timed("training facies", 4, "steps", "table C.9", slow_baseline=True, slow=True)
def _(steps):
    train = partial(Reconstructor.fit, channels, categorical=True, steps=steps, patch=128, batch=2, **quiet)
    return partial(train, estimate_steps=1), partial(train, **thesis)


@timed("training a translator", 4, "steps", "ResNet-9", slow_baseline=True, slow=True)
def _(steps):
    resnet = {"architecture": "resnet9", "constraint": "relaxed", "widths": (64,) * 4, "patch": 128}
    return partial(train_translator, steps), partial(train_translator, steps, **resnet)


section(start)

# %% [markdown]
# ## Using a model
#
# Facies maps have 0.5 % of their cells as wells, and DeeSse has as many threads as we do. Photographs to translate are
# 1242 × 375, as KITTI's are.

# %% tags=["hide-input"]
start, simulator, translator = (
    len(rows),
    Reconstructor.load(CHANNEL_MODEL, p.device),
    Translator.load(STREET_MODEL, p.device),
)
photograph = np.array(Image.fromarray(streets[0].rgb).resize((1242, 375)))


def wells(cells):
    return constraint_maps(field(cells)[None], 0.005)[0]


def photographs(count):
    folder = fresh()
    for index in range(count):
        Image.fromarray(np.roll(photograph, index, 1)).save(folder / f"{index}.jpg")
    return folder


@timed("160 × 160 facies maps", 4, "maps", "DeeSse standard", needs="geone", slow_baseline=True)
def _(n):
    known = wells(160**2)
    return partial(simulator.sample, known, n), partial(deesse, channel_field(), known, n, 0, threads=threads)


@timed("one large facies map", 1_600_000, "cells", "without exact wells")
def _(cells):
    known = wells(cells)
    return partial(simulator.sample, known), partial(simulator.sample, known, exact=False)


@timed("128 × 128 textures", 12, "images", "table C.9", slow_baseline=True, slow=True)
def _(n):
    known = constraint_maps(texture[None, :128, :128], 0.005)[0]
    return [partial(train_texture(1, estimate_steps=0, **s).sample, known, n) for s in ({}, thesis)]


@timed("Stokes maps from a mosaic", 501_350, "pixels", "polanalyser", needs="polanalyser", agree=True)
def _(pixels):
    peer, shape = import_module("polanalyser"), [2 * round(n * (pixels / 2048 / 2448) ** 0.5 / 2) for n in (2048, 2448)]
    raw, some = rng.integers(0, 256, shape, np.uint8), np.s_[9:-9:99, 9:-9:99, 0]
    return (
        lambda: optics.to_stokes(optics.demosaic(torch.from_numpy(raw), "IMX250MZR")).numpy()[some],
        lambda: peer.calcLinearStokes(peer.demosaicing(raw, peer.COLOR_PolarMono), np.deg2rad(optics.ANGLES))[some],
    )


@timed("translate", 1, "photograph", "ResNet-9", slow_baseline=True, slow=True)
def _(n):
    stack, resnet = np.stack([photograph] * n), ResNet9(3, 4).requires_grad_(False).to(p.device)
    return partial(translator.translate, stack), lambda: resnet(as_tensor(stack).contiguous().to(p.device)).cpu()


@timed("translate_dataset", 10, "photographs", "a loop of translate")
def _(n):
    source = photographs(n)

    def loop():
        for path in source.iterdir():
            write_polar(fresh("frame.tif"), translator.translate(io.read_photograph(path)))

    return lambda: translate_dataset(translator, source, fresh(), progress=False), loop


@timed("classify under occlusion", 8, "photographs", "one pass of timm's ResNet-18", slow=True)
def _(n):
    animals, brief = rendered_animals(10, 224, "example"), classifier.Settings(steps=1, finder_steps=20)
    model = CompositionalClassifier.from_features(TrainingFeatures(Backbone(device=p.device), animals, least=8), brief)
    images, plain = animals.images[np.arange(n) % 10], timm.create_model(DEFAULT_BACKBONE).eval().requires_grad_(False)
    return partial(model.predict, images), lambda: [plain(x) for x in as_tensor(images).contiguous().split(8)]


@timed("keypoints and parts", 32, "crops", "one pass of its network")
def _(n):
    network, crops = HeatmapNet().requires_grad_(False), rng.integers(0, 256, (n, 96, 96, 3), np.uint8)
    return partial(network.predict, crops), lambda: network(as_tensor(crops))


@timed("a sweep of short trainings", 4, "runs", "a loop", slow=True)
def _(n):
    def job(folder, seed):
        return Reconstructor.fit(texture, method="map", steps=20, seed=seed, **quiet).history[-1]

    return lambda: sweep(job, grid(seed=range(n)), fresh()), lambda: [job(None, seed) for seed in range(n)]


section(start)

# %% [markdown]
# ## Files
#
# Where no peer reads a format as a grid or as wells, the baseline is the bare decoder. That is a floor: it checks
# nothing, finds no missing values and places nothing.

# %% tags=["hide-input"]
start = len(rows)


def saved(cells, name, reals=False):
    values = field(cells) * (rng.random(field(cells).shape).round(4) if reals else 1)
    io.write_grid(path := fresh(name), io.Grid(values))
    return path


def geone_image(values):
    return import_module("geone").img.Img(*values.shape[::-1], 1, nv=1, val=values.astype(float), varname="value")


for kind in ("facies", "reals"):

    @timed(f"read GSLIB {kind}", 1_000_000, "cells", "geone", needs="geone", agree=True)
    def _(cells, reals=kind == "reals"):
        path, peer = saved(cells, "grid.gslib", reals), import_module("geone").img
        # geone wants the sizes alone on the first line.
        sizes, rest = path.read_bytes().split(b"\n", 1)
        path.write_bytes(b" ".join(sizes.split()[:3]) + b"\n" + rest)
        return lambda: io.read_grid(path).values[-1], lambda: peer.readImageGslib(str(path)).val[0, 0, -1]


@timed("write GSLIB facies", 300_000, "cells", "geone", needs="geone")
def _(cells):
    values, path = field(cells), fresh("grid.gslib")
    write = import_module("geone").img.writeImageGslib
    return partial(io.write_grid, path, io.Grid(values)), partial(write, geone_image(values), str(path))


for name, decoder, decode in (("TIFF", "tifffile", tifffile.imread), ("NPY", "NumPy", np.load)):

    @timed(f"read a {name} grid", 1_000_000, "cells", decoder)
    def _(cells, name=name, decode=decode):
        path = saved(cells, f"grid.{name}", reals=True)
        return partial(io.read_grid, path), partial(decode, path)


@timed("write a TIFF grid", 1_000_000, "cells", "tifffile")
def _(cells):
    values = field(cells)
    return partial(io.write_grid, fresh("a.tif"), io.Grid(values)), partial(tifffile.imwrite, fresh("b.tif"), values)


@timed("read a PNG grid", 1_000_000, "cells", "Pillow")
def _(cells):
    Image.fromarray(255 * field(cells).astype(np.uint8)).save(path := fresh("grid.png"))
    return partial(io.read_grid, path), lambda: np.asarray(Image.open(path))


@timed("read a CSV grid", 100_000, "cells", "pandas")
def _(cells):
    np.savetxt(path := fresh("grid.csv"), field(cells), "%d", ",")
    return partial(io.read_grid, path), partial(pd.read_csv, path)


@timed("read wells", 10_000, "rows", "pandas")
def _(n):
    y, x = np.divmod(rng.choice(10**6, n, replace=False), 1000)
    pd.DataFrame({"x": x + 0.25, "y": y + 0.75, "facies": x % 2}).to_csv(path := fresh("wells.csv"), index=False)
    return partial(io.read_wells, path, io.Grid(np.zeros((1000, 1000))), codes=(0, 1)), partial(pd.read_csv, path)


@timed("read a photograph", 500_000, "pixels", "Pillow")
def _(pixels):
    Image.fromarray(photograph).resize((round(pixels**0.5),) * 2).save(path := fresh("photograph.jpg"))
    return partial(io.read_photograph, path), lambda: np.asarray(Image.open(path))


@timed("write and read a polarimetric frame", 500_000, "pixels", "tifffile")
def _(pixels):
    frame, path = rng.integers(0, 4096, (500, pixels // 500, 4), np.uint16), fresh("frame.tif")
    return (
        lambda: (write_polar(path, frame), io.read_polar(path)),
        lambda: (tifffile.imwrite(path, frame), tifffile.imread(path)),
    )


@timed("read COCO labels", 10_000, "boxes", "pycocotools")
def _(n):
    notes = [{"id": k, "image_id": k // 10, "category_id": 1, "bbox": [k % 99, 2.5, 10, 20]} for k in range(n)]
    images = [{"id": k, "file_name": f"{k}.jpg"} for k in range(n // 10)]
    content = {"images": images, "annotations": notes, "categories": [{"id": 1, "name": "car"}]}
    (path := fresh("labels.json")).write_text(json.dumps(content))

    def peer():
        with contextlib.redirect_stdout(None):
            return COCO(path)

    return partial(Labels, path.parent, ["car"]), peer


section(start)

# %% [markdown]
# ## Measures

# %% tags=["hide-input"]
start, LAGS = len(rows), range(1, 65)


def two_point(values, kind):
    peer, lags = import_module("geone").geosclassicinterface, {"hx_min": LAGS[0], "hx_max": LAGS[-1]}
    image = geone_image(values) if kind == "variogram" else peer.imgGeobodyImage(geone_image(values))
    lags |= dict.fromkeys(("hy_min", "hy_max", "hz_min", "hz_max"), 0)
    return peer.imgTwoPointStatisticsImage(image, **lags, stat_type=kind, nthreads=threads).val.ravel()


def windows(n, seed=0):
    return draw_windows(channels.astype(float), (128, 128), n, seed).astype(np.uint8)


def features(n, dims):
    return torch.from_numpy(rng.standard_normal((2, n, dims)) * rng.random((2, 1, dims))).float()


@timed("connectivity, 64 lags", 100_000, "cells", "geone", needs="geone", agree=True)
def _(cells):
    values = field(cells)
    return lambda: spatial.connectivity(values[None] == 1, 1, LAGS), partial(two_point, values, "connectivity_func2")


@timed("variogram, 64 lags", 100_000, "cells", "geone", needs="geone", agree=True)
def _(cells):
    values = field(cells)
    return partial(spatial.variogram, values[None], 1, LAGS), partial(two_point, values, "variogram")


@timed("variogram, every lag", 100_000, "cells", "gstools", needs="gstools", agree=True)
def _(cells):
    values, peer = field(cells), import_module("gstools")
    return partial(spatial.variogram, values[None], 1, range(1, len(values))), lambda: peer.vario_estimate_axis(
        1.0 * values, 1
    )[1:]


@timed("pattern distance", 10, "maps", "sliding windows", agree=True)
def _(n):
    def plain(maps, step):
        patterns = np.lib.stride_tricks.sliding_window_view(maps, (2 * step + 1,) * 2, (1, 2))[..., ::step, ::step]
        return np.bincount(patterns.reshape(-1, 9) @ 2 ** np.arange(9), minlength=512)

    a, b, distance = windows(n), windows(n, 1), scipy.spatial.distance.jensenshannon
    return partial(spatial.pattern_distance, a, b, 2), lambda: np.mean(
        [distance(plain(a, s), plain(b, s), 2) ** 2 for s in (1, 3, 9)]
    )


@timed("HOG and LBP distances", 5, "maps", "scikit-image's descriptors")
def _(n):
    maps, hog, lbp = windows(2 * n), skimage.feature.hog, skimage.feature.local_binary_pattern
    return (
        partial(spatial.descriptor_distances, maps[:n], maps[n:]),
        lambda: [(hog(m), lbp(m, 8, 1, "uniform"), lbp(m, 16, 2, "uniform")) for m in maps],
    )


@timed("the check for copying", 2, "windows", "scikit-image's match_template")
def _(n):
    cuts = windows(n)[:, :64, :64]
    return partial(spatial.best_matches, channels, cuts, 2), lambda: [
        skimage.feature.match_template(channels, c).max() for c in cuts
    ]


@timed("probability and entropy", 100, "maps", "SciPy", agree=True)
def _(n):
    maps = windows(n)
    return lambda: ensembles.entropy(ensembles.probabilities(maps, 2)), lambda: scipy.stats.entropy(
        np.eye(2)[maps].mean(0), base=2, axis=-1
    )


@timed("ensemble scores", 5, "cases", "drawing the ensemble")
def _(n):
    truth, pairs = windows(n), windows(2 * n, 1).reshape(n, 2, 128, 128)
    known = constraint_maps(truth, 0.005)
    return partial(ensembles.ensemble_scores, truth, known, pairs, truth, 2), lambda: [
        simulator.sample(k, 2) for k in known
    ]


@timed("texture scores", 10, "cases", "scikit-image's SSIM")
def _(n):
    truth, *draws = (draw_windows(texture.astype(float), (128, 128), n, seed) for seed in range(3))
    ssim = partial(skimage.metrics.structural_similarity, data_range=255)
    return (
        partial(reconstruction.reconstruction_scores, truth, constraint_maps(truth, 0.005), np.stack(draws, 1), 1),
        lambda: [ssim(a, b) for draw in draws for a, b in zip(truth, draw, strict=True)],
    )


@timed("Fréchet, 2,048 features", 500, "samples", "SciPy's sqrtm", agree=True, slow=True)
def _(n):
    first, second = features(n, 2048).double().numpy()

    def by_sqrtm():
        a, b = np.cov(first.T), np.cov(second.T)
        with warnings.catch_warnings(action="ignore"):  # With fewer samples than features, the product is singular.
            return np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * scipy.linalg.sqrtm(a @ b).real)

    return partial(frechet.frechet_distance, first, second), by_sqrtm


@timed("KID, 2,048 features", 200, "samples", "torchmetrics", needs="torchmetrics", agree=True)
def _(n):
    pair = features(n, 2048)
    return partial(samples.kernel_distance, *pair), partial(import_module("torchmetrics.image.kid").poly_mmd, *pair)


@timed("Inception score", 1000, "samples", "SciPy", agree=True)
def _(n):
    chances = features(n, 1000)[0].softmax(1)
    return partial(samples.inception_score, chances), lambda: np.exp(
        scipy.special.rel_entr(chances.numpy(), chances.numpy().mean(0)).sum(1).mean()
    )


@timed("sliced Wasserstein", 1000, "samples", "SciPy")
def _(n):
    pair, lines = features(n, 64), torch.randn(64, 256)
    return partial(samples.sliced_wasserstein, *pair), lambda: list(
        map(scipy.stats.wasserstein_distance, *(pair @ lines).mT.numpy())
    )


@timed("Parzen likelihood", 300, "samples", "scikit-learn", agree=True)
def _(n):
    a, b = features(n, 64)
    return partial(samples.parzen_log_likelihood, a, b, 1), lambda: KernelDensity().fit(b.numpy()).score(a.numpy()) / n


@timed("all polarisation scores", 10, "frames", "polanalyser's maps", needs="polanalyser")
def _(n):
    made, true, rgb = [streets[0].polar] * n, [streets[1].polar] * n, [streets[0].rgb] * n
    peer, m = import_module("polanalyser"), polarisation

    def maps(frame):
        stokes = peer.calcLinearStokes(np.moveaxis(frame, -1, 0), np.deg2rad(optics.ANGLES))
        return peer.cvtStokesToDoLP(stokes), peer.cvtStokesToAoLP(stokes)

    return (
        lambda: (
            m.constraint_scores(made),
            m.paired_errors(made, true),
            m.dolp_gap(made, true),
            m.structure(made, rgb),
        ),
        lambda: list(map(maps, made + true)),
    )


@timed("average precision", 50, "images", "torchmetrics", needs="torchmetrics")
def _(n):
    truth = [{"boxes": 50 * torch.rand(8, 2, 2).cumsum(1).flatten(1), "labels": torch.arange(8) % 2} for _ in range(n)]
    found = [image | {"boxes": image["boxes"] + 2, "scores": torch.rand(8)} for image in truth]
    peer = partial(import_module("torchmetrics.detection").MeanAveragePrecision, iou_thresholds=[0.5])
    return partial(detection.average_precision, found, truth, 2), lambda: peer()(found, truth)


@timed("PCK and part overlaps", 50, "crops", "scikit-learn's overlaps", agree=True)
def _(n):
    points, (found, truth) = rng.random((2, n, 17, 3)), rng.integers(0, 5, (2, n * 96 * 96), np.uint8)
    return (
        lambda: (poses.pck(*points, 96), poses.overlaps(found, truth, 5))[1],
        lambda: 100 * jaccard_score(truth, found, average=None),
    )


section(start)

# %% [markdown]
# ## Through papermill
#
# A notebook does the same work as a call from Python, and also starts a kernel, imports torch, and draws its report.
# The baseline here is that call alone, so the ratios are the price of the report.

# %% tags=["hide-input"]
start = len(rows)


def notebook(name, **parameters):
    def call():
        paths = {"out_dir": str(fresh())} | ({"target": str(fresh())} if "source" in parameters else {})
        options = json.dumps(parameters | paths | {"preset": "laptop", "device": p.device})
        python("-m", "papermill", NOTEBOOKS / f"{name}.ipynb", fresh("out.ipynb"), "-y", options)()

    return call


@timed("ch2_texture", 20, "steps", "Reconstructor.fit", slow=True)
def _(steps):
    return notebook("ch2_texture", method="map", steps=steps, comparison_steps=0), partial(
        train_texture, steps, method="map"
    )


@timed("ch2_subsurface", 100, "maps", "sample", slow=True)
def _(n):
    return notebook("ch2_subsurface", model="channels", realisations=n), partial(simulator.sample, wells(160**2), n)


@timed("ch3_cyclegan", 10, "steps", "Translator.fit", slow=True)
def _(steps):
    folders = {"rgb_dir": str(photographs(4)), "polar_dir": str(fresh())}
    for index, street in enumerate(streets):
        write_polar(Path(folders["polar_dir"], f"{index}.tif"), street.polar)
    return notebook("ch3_cyclegan", steps=steps, **folders), partial(
        Translator.fit, *folders.values(), steps=steps, **quiet
    )


@timed("ch3_translate", 10, "photographs", "translate_dataset", slow=True)
def _(n):
    source = photographs(n)
    return notebook("ch3_translate", model="streets", source=str(source)), lambda: translate_dataset(
        translator, source, fresh(), progress=False
    )


section(start)

# %% [markdown]
# ## What the tables show
#
# - **Against peers**, every timed size goes at least twice as fast as with DeeSse, geone, gstools and SciPy's
#   `sqrtm`, and Stokes maps are faster than polanalyser's.
# - **Table C.9's network** trains about as fast in `fit` as in a plain loop, since its time goes in
#   convolutions that neither loop changes. `fit` uses bfloat16 where the hardware has it, which has not been
#   timed. The large gains come from the compact networks.
# - **Most ratios under 1** are against a baseline that does less: a bare decoder, or one pass of a network. The worst
#   is the reader of wells, which keeps every cell's text so that an error can name its line.
# - **Growth** is near 10 for most rows. Parzen, KID and Fréchet compare pairs or factorise matrices, so they can grow
#   faster. A facies map past about 2 million cells is drawn in tiles that overlap.
# - **Starting** costs a notebook or a sweep 10 to 20 seconds, so for many small jobs call the package from Python.
#
# Nothing here has run on a GPU. [One script](../book/scaling.md#gpus) repeats the training rows there.

# %% tags=["hide-input"]
if not rows:
    raise ValueError(f"no row's name holds {p.only!r}")
scratch.cleanup()
pd.DataFrame(rows).to_csv(run.out_dir / "timings.csv", index=False, float_format="%.4g")
run.finish({row["work"]: row for row in rows})
