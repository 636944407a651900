"""Whatever befalls a file, its reader gives an answer or a ValueError that names it."""

import json

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

from gancond.data.image_sets import load_images
from gancond.io import Grid, read_grid, read_image, read_photograph, read_polar, read_wells, write_grid
from gancond.io.keypoints import read_keypoints
from gancond.io.labels import Labels
from gancond.io.polar import write_polar
from gancond.keypoints import HeatmapNet
from gancond.training.checkpoint import load_checkpoint, save_checkpoint

PIXELS = np.random.default_rng(0).integers(0, 200, (6, 7, 4), np.uint8)
GRID = Grid(PIXELS[..., 0] % 3.0)
COCO = {
    "images": [{"id": 1, "file_name": "picture.png", "height": 6, "width": 7}],
    "annotations": [{"image_id": 1, "category_id": 2, "bbox": [1, 1, 3, 3], "keypoints": [1, 1, 2, 4, 2, 2, 3, 5, 1]}],
    "categories": [{"id": 2, "name": "car", "keypoints": ["nose", "left_eye", "right_eye"]}],
}
BDD = [{"name": "picture.png", "labels": [{"category": "car", "box2d": {"x1": 1, "x2": 3, "y1": 0, "y2": 4}}]}]
BY_LINES = (".gslib", ".csv", ".dat", ".txt", ".yaml")  # The first lines of these may be a whole file.
WORDS = [b"null", b"nan", b"-1", b"1e999", b"99999999999", b"[]", b'"x"', b"\xff\xfe", b"\0", b"\n", b",", b";", b'"']


def text(content):
    return lambda path: path.write_text(content if isinstance(content, str) else json.dumps(content))


def picture(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PIXELS[..., :3]).save(path, exif=exif)


def grid(path):
    write_grid(path, GRID)


def volume(path):
    write_grid(path, Grid(PIXELS.T % 3.0))


def idx(path):
    (path.parent / "t10k-labels-idx1-ubyte").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 6, *range(6)]))
    path.write_bytes(bytes([0, 0, 8, 3]) + np.array(PIXELS.shape, ">u4").tobytes() + PIXELS.tobytes())


def archive(path):
    np.savez_compressed(path, x_train=PIXELS, x_test=PIXELS, y_train=np.arange(6), y_test=np.arange(6))


def values(path):
    return read_grid(path).values


def wells(path):
    return read_wells(path, GRID, codes=(0, 1, 2))


def boxes(path):
    return Labels(path.parent, ["car"]).boxes(path.with_name("picture.png"), (6, 7))[0]


FILES = {
    "grid.gslib": (grid, values),
    "grid.tif": (grid, values),
    "volume.tif": (volume, values),
    "grid.npy": (grid, values),
    "grid.png": (picture, values),
    "grid.csv": (text("x,y,v\n0,0,1\n1,0,2\n0,1,3\n1,1,4\n"), values),
    "bare.csv": (text("1;2,5;3\n4;5;6\n"), values),
    "wells.csv": (text("Site A\nx;y;facies\n0,5;1,5;1\n3;2;0\n"), wells),
    "wells.dat": (text("wells\n3\nx\ny\nfacies\n0.5 1.5 1\n3 2 0\n"), wells),
    "photograph.jpg": (picture, read_photograph),
    "photograph.ppm": (picture, read_photograph),
    "texture.png": (picture, read_image),
    "frame.tif": (lambda path: write_polar(path, PIXELS), read_polar),
    "frame.npy": (lambda path: np.save(path, PIXELS), read_polar),
    "mosaic.tif": (lambda path: tifffile.imwrite(path, PIXELS[..., 0]), lambda path: read_polar(path, "IMX250MZR")),
    "coco.json": (text(COCO), boxes),
    "bdd.json": (text(BDD), boxes),
    "picture.txt": (text("Car 0 0 0 1 1 3 3 1 1 1 1 1 1 0\n2 0.5 0.5 0.2 0.2\n"), boxes),
    "data.yaml": (text("path: .\nnames: [car, person]\n"), boxes),
    "keypoints.json": (text(COCO), lambda path: read_keypoints(path, ["nose"], 8, 1.5)[1]),
    "t10k-images-idx3-ubyte": (idx, lambda path: load_images(path.parent).train),
    "set.npz": (archive, lambda path: load_images(path).train),
    "model.safetensors": (lambda path: HeatmapNet(2).save(path), lambda path: HeatmapNet.load(path).parts.conv.bias),
    "checkpoint.pt": (
        lambda path: save_checkpoint(path, {"w": torch.ones(3)}),
        lambda path: len(load_checkpoint(path)),
    ),
}


def damaged(whole, rng):
    # Headers hold the structure, so most of the damage goes there.
    at = int(rng.integers(min(len(whole), rng.choice([300, len(whole)]))))
    middle = [rng.bytes(1), rng.bytes(4), b"", WORDS[rng.integers(len(WORDS))]][rng.integers(4)]
    return whole[:at] + middle + whole[at + rng.choice([len(middle), 1, 3]) :]


@pytest.fixture(params=FILES)
def file(request, tmp_path):
    write, read = FILES[request.param]
    Image.fromarray(PIXELS[..., :3]).save(tmp_path / "picture.png")
    write(path := tmp_path / request.param)
    return path, path.read_bytes(), read, read(path)


def attempt(path, read):
    try:
        return read(path)
    except ValueError as error:
        assert str(path.parent) in str(error), error
        return None


@pytest.mark.filterwarnings("ignore")
def test_damage_gives_only_clear_errors(file):
    path, whole, read, _ = file
    rng, refused = np.random.default_rng(0), 0
    for _ in range(80):
        path.write_bytes(damaged(whole, rng))
        refused += attempt(path, read) is None
    assert refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file", [name for name in FILES if not name.endswith(BY_LINES)], indirect=True)
def test_a_file_cut_short_never_gives_another_answer(file):
    path, whole, read, expected = file
    for length in np.linspace(0, len(whole) - 1, 40, dtype=int):
        path.write_bytes(whole[:length])
        if (found := attempt(path, read)) is not None:
            np.testing.assert_array_equal(found, expected)
