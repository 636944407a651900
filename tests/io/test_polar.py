import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from gancond.io import read_polar
from gancond.io.polar import find_polar, write_polar

FRAME = np.random.default_rng(0).integers(0, 255, (6, 7, 4), np.uint8)
FRAME[0, 0] = 12, 9, 5, 0
ANGLES = (0, 45, 90, 135)


def write_four(folder, pattern, frame=FRAME):
    for alpha, plane in zip(ANGLES, np.moveaxis(frame, 2, 0), strict=True):
        (folder / pattern.format(alpha)).write_bytes(imagecodecs.png_encode(np.ascontiguousarray(plane)))
    return folder / pattern.format(45)


def pages(path, frame):
    for plane in np.moveaxis(frame, -1, 0):
        tifffile.imwrite(path, plane, append=True)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.tif", write_polar),
        ("a.TIF", lambda path, y: tifffile.imwrite(path, y, compression="lzw")),
        ("a.tiff", lambda path, y: tifffile.imwrite(path, np.moveaxis(y, -1, 0), photometric="minisblack")),
        ("a.tiff", pages),
        ("a.npy", np.save),
        ("a.npy", lambda path, y: np.save(path, np.moveaxis(y, -1, 0))),
        ("a.png", lambda path, y: Image.fromarray(y).save(path)),
    ],
)
def test_four_angles_in_one_file(tmp_path, name, write):
    write(tmp_path / name, FRAME)
    np.testing.assert_array_equal(read_polar(tmp_path / name), FRAME, strict=True)


@pytest.mark.parametrize("pattern", ["a_I{}.png", "45_{}.png", "{}.png", "I{}_90.PNG", "pol{:03}deg.png"])
def test_four_files(tmp_path, pattern):
    np.testing.assert_array_equal(read_polar(write_four(tmp_path, pattern)), FRAME)
    np.testing.assert_array_equal(read_polar(tmp_path), FRAME)


def test_numbered_frames_are_not_taken_for_angles(tmp_path):
    for folder in ("whole", "raw", "sets"):
        (tmp_path / folder).mkdir()
    for number in ANGLES:
        write_polar(tmp_path / f"whole/{number}.tif", FRAME)
        write_four(tmp_path / "sets", f"I{{}}_{number}.png", FRAME // (number + 1))
    write_four(tmp_path / "raw", "{}.png")
    assert len(find_polar(tmp_path / "whole")) == len(find_polar(tmp_path / "raw", "IMX250MZR")) == 4
    for path, number in zip(find_polar(tmp_path / "sets"), (0, 135, 45, 90), strict=True):
        np.testing.assert_array_equal(read_polar(path), FRAME // (number + 1))


def test_sixteen_bit_colour_angles_become_luminance(tmp_path):
    colour = FRAME[..., None].astype(np.uint16) * np.array([16, 8, 40], np.uint16)
    expected = FRAME * (0.299 * 16 + 0.587 * 8 + 0.114 * 40)
    np.save(tmp_path / "stack.npy", np.moveaxis(colour, 2, 0))
    np.testing.assert_allclose(read_polar(tmp_path / "stack.npy"), expected, atol=0.501)
    np.testing.assert_allclose(read_polar(write_four(tmp_path, "a_{}.png", colour)), expected, atol=0.501)


@pytest.mark.parametrize(("order", "shift"), [("<", 0), (">", 0), ("<", 4), (">", 4)])
def test_a_twelve_bit_mosaic_keeps_its_units(tmp_path, order, shift):
    cell = np.array([[450, 1], [900, 1350]], np.uint16) << shift
    tifffile.imwrite(tmp_path / "raw.tiff", np.tile(cell, (3, 4)), byteorder=order)
    frame = read_polar(tmp_path / "raw.tiff", layout="45 0 / 90 135")
    assert (
        frame.dtype == np.uint16
        and frame.shape == (6, 8, 4)
        and (frame == np.array([1, 450, 900, 1350]) << shift).all()
    )


def test_ambiguous_and_damaged_files_name_the_cause(tmp_path):
    path = write_four(tmp_path, "a_I{}.png")
    (tmp_path / "a_I90.png").unlink()
    with pytest.raises(ValueError, match="a_I45.png.*four files.*layout"):
        read_polar(path)
    with pytest.raises(ValueError, match="PolarCam cameras differ"):
        read_polar(path, layout="PolarCam")
    Image.fromarray(FRAME[..., :3]).convert("RGBA").save(tmp_path / "photo.png")
    with pytest.raises(ValueError, match="does not hold four angles"):
        read_polar(tmp_path / "photo.png")
    write_polar(tmp_path / "cut.tif", FRAME)
    (tmp_path / "cut.tif").write_bytes((tmp_path / "cut.tif").read_bytes()[:-20])
    with pytest.raises(ValueError, match="cut.tif is damaged"):
        read_polar(tmp_path / "cut.tif")


def test_sonys_layout_and_the_other_byte_order(tmp_path):
    np.save(tmp_path / "raw.npy", np.tile(np.array([[900, 450], [1350, 1]]), (2, 3)).astype(">u2"))
    frame = read_polar(tmp_path / "raw.npy", layout="IMX250MZR")
    assert frame.dtype == np.uint16 and (frame == [1, 450, 900, 1350]).all()


@pytest.mark.parametrize("level", [0, 255])
def test_black_and_saturated_frames(tmp_path, level):
    write_polar(tmp_path / "a.tif", np.full_like(FRAME, level))
    np.testing.assert_array_equal(read_polar(tmp_path / "a.tif"), np.full_like(FRAME, level))


@pytest.mark.parametrize(("name", "write"), [("raw.npy", np.save), ("raw.tif", tifffile.imwrite)])
def test_a_mosaic_past_the_limit_is_refused(tmp_path, monkeypatch, name, write):
    monkeypatch.setattr("gancond.io.polar.MAX_CELLS", 41)
    write(tmp_path / name, FRAME[..., 0])
    with pytest.raises(ValueError, match="limit of 41 pixels"):
        read_polar(tmp_path / name, "IMX250MZR")


def test_the_polarcam_layout_reproduces_the_published_angles(real_data):
    raw = read_polar(real_data / "polar/blin/file_1000x1000_001002.tiff", layout="45 0 / 90 135")
    published = read_polar(real_data / "polar/blin/file_1000x1000_001002_I90.png")
    for index, (row, column) in enumerate([(0, 1), (0, 0), (1, 0), (1, 1)]):
        assert np.corrcoef(raw[row::2, column::2, index].ravel(), published[..., index].ravel())[0, 1] > 0.9995
