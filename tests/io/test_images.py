import numpy as np
import pytest
from PIL import Image

from gancond.io import images
from gancond.io.atomic import atomic_path
from gancond.io.images import read_image, read_photograph

COLOURS = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [255, 255, 255], [255, 255, 0]]], np.uint8)


@pytest.mark.parametrize(("mode", "name"), [("RGB", "a.PNG"), ("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.tif")])
def test_colour_modes(tmp_path, mode, name):
    Image.fromarray(COLOURS).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), COLOURS)
    np.testing.assert_array_equal(read_photograph(tmp_path / name), COLOURS, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_a_grey_photograph_has_three_equal_channels_of_its_high_bytes(tmp_path, name):
    for grey in (np.uint8([[0, 102, 255]]), np.uint16([[7, 102 * 256 + 9, 65535]])):
        Image.fromarray(grey).save(tmp_path / name)
        assert read_photograph(tmp_path / name).tolist() == [[[0] * 3, [102] * 3, [255] * 3]]


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535)])
def test_grey_keeps_its_range(tmp_path, dtype, top):
    grey = np.array([[0, 7, top]], dtype)
    Image.fromarray(grey).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png"), grey)


@pytest.mark.parametrize(
    ("tag", "stored"),
    list(
        enumerate(
            [
                COLOURS[:, ::-1],
                COLOURS[::-1, ::-1],
                COLOURS[::-1],
                COLOURS.swapaxes(0, 1),
                np.rot90(COLOURS),
                COLOURS[::-1, ::-1].swapaxes(0, 1),
                np.rot90(COLOURS, -1),
            ],
            2,
        )
    ),
)
def test_exif_rotation(tmp_path, tag, stored):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    for read in (read_image, read_photograph):
        assert np.array_equal(read(tmp_path / "a.png"), COLOURS)


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    Image.new("RGB", (16, 16), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.jpg", quality=95)
    np.testing.assert_allclose(read_photograph(tmp_path / "a.jpg")[8, 8], [200, 40, 90], atol=3)


def test_transparent_pixels_are_missing(tmp_path):
    Image.fromarray(np.dstack([COLOURS, np.uint8([[0, 255, 255], [255, 255, 255]])])).save(tmp_path / "a.png")
    assert np.argwhere(np.isnan(read_image(tmp_path / "a.png")).all(-1)).tolist() == [[0, 0]]


def test_damaged_and_oversized_files_are_named(tmp_path, monkeypatch):
    path = tmp_path / "a.png"
    Image.fromarray(np.random.default_rng(0).integers(255, size=(50, 50), dtype=np.uint8)).save(path)
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="limit of 100 pixels"):
        patch.setattr(images, "MAX_CELLS", 100)
        read_image(path)
    for damaged in (path.read_bytes()[:900], b"<html>"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="a.png is damaged"):
            read_image(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a") as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
