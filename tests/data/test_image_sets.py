import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gancond.data.image_sets import load_images

IMAGES, LABELS = np.arange(10 * 4 * 8).astype(np.uint8).reshape(10, 4, 8), np.arange(10, dtype=np.uint8)


def write_idx(folder, split):
    folder.mkdir(parents=True, exist_ok=True)
    for kind, array in (("images-idx3", IMAGES), ("labels-idx1", LABELS)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (folder / f"{split}-{kind}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))


def test_the_digits_are_shuffled_and_split():
    digits = load_images("digits")
    assert (digits.train.shape, digits.test.shape) == ((4000, 28, 28, 1), (1000, 28, 28, 1))
    assert np.bincount(digits.test_labels).min() > 70


def test_idx_files_by_name_and_a_lone_test_file_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("GANCOND_DATA", str(tmp_path))
    write_idx(folder := tmp_path / "classification/mnist", "t10k")
    alone = load_images("mnist")
    assert "test file alone" in alone.source and not set(alone.train_labels) & set(alone.test_labels)
    np.testing.assert_array_equal(alone.test[..., 0], IMAGES[alone.test_labels])
    write_idx(folder, "train")
    assert len(load_images("mnist").train) == 10
    (folder / "train-images-idx3-ubyte.gz").write_text("<html>Not found</html>")
    with pytest.raises(ValueError, match="train-images.*damaged"):
        load_images("mnist")


def test_celeba_gives_the_central_square_at_128(tmp_path, monkeypatch):
    monkeypatch.setenv("GANCOND_DATA", str(tmp_path))
    (folder := tmp_path / "classification/celeba/img_align_celeba").mkdir(parents=True)
    portrait = np.zeros((218, 178, 3), np.uint8)
    portrait[12:-12, :, 0] = 250
    for index in range(10):
        Image.fromarray(portrait).save(folder / f"{index:06}.jpg", quality=95)
    faces = load_images("celeba")
    assert faces.train.shape == (8, 128, 128, 3) and faces.train[..., 0].min() > 230


def test_a_folder_takes_its_classes_from_subfolders(tmp_path):
    for index in range(10):
        (folder := tmp_path / ("dark", "light")[index % 2]).mkdir(exist_ok=True)
        Image.new("L", (20 + index, 30), 200 * (index % 2)).save(folder / f"{index}.PNG")
    data = load_images(tmp_path, 16)
    assert data.train.shape == (8, 16, 16, 1) and (data.train[:, 0, 0, 0] == 200 * data.train_labels).all()


@pytest.mark.parametrize(("name", "shape"), [("fashion_mnist", (8000, 28, 28, 1)), ("cifar10", (6000, 32, 32, 3))])
def test_real_sets(real_data, name, shape):
    data = load_images(name)
    assert data.train.shape == shape and set(data.test_labels) == set(range(10))


def test_an_error_page_in_place_of_a_download_leaves_the_cache_clean(tmp_path, monkeypatch):
    monkeypatch.delenv("GANCOND_DATA", raising=False)
    monkeypatch.setattr("torch.hub.get_dir", lambda: tmp_path)
    monkeypatch.setattr("torchvision.datasets.utils._get_redirect_url", lambda url, **_: url)
    monkeypatch.setattr("torchvision.datasets.utils._urlretrieve", lambda _, path: Path(path).write_text("<html>"))
    with pytest.raises(ValueError, match="download of cifar10 failed.*corrupted"):
        load_images("cifar10")
    assert not list((tmp_path / "datasets").iterdir())
