import numpy as np
import pytest
import tifffile
from PIL import Image

from gancond.io import Grid, read_grid, read_wells, write_ensemble, write_grid

FIELD = np.arange(6.0).reshape(2, 3)
BODY = "0\n1\n2\n3\n4\n5\n"


def saved(tmp_path, text, name="grid.gslib"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("text", "origin", "spacing"),
    [
        ("3 2 1\n1\nfacies\n" + BODY, (0, 0), (1, 1)),
        ("3 2 1 10 20 1\n1\nfacies\n" + BODY, (0, 0), (10, 20)),
        ("3 2 1 10 20 1 500.5 6233181.2 0\n1\nfacies\n" + BODY, (500.5, 6233181.2), (10, 20)),
        ("my grid (3x2x1)\n1\nfacies\n" + BODY, (0, 0), (1, 1)),
        ("title\n1 3 2 1 105 210 0.5 10 20 1 1\nfacies\n" + BODY, (100, 200), (10, 20)),
        (
            "\ufeff3 2 1 \r\n1\r\nrock type\r\n" + "".join(f"  {k}.0e+000 \r\n" for k in range(6)) + "\r\n",
            (0, 0),
            (1, 1),
        ),
    ],
)
def test_gslib_dialects(tmp_path, text, origin, spacing):
    grid = read_grid(saved(tmp_path, text, "GRID.SGEMS"))
    assert (grid.values.tolist(), grid.origin, grid.spacing) == ([[0, 1, 2], [3, 4, 5]], origin, spacing)


def test_a_free_title_needs_a_size(tmp_path):
    path = saved(tmp_path, "2019 survey\n1\nfacies\n" + BODY)
    with pytest.raises(ValueError, match="grid.gslib: .*give size"):
        read_grid(path)
    assert np.array_equal(read_grid(path, size=(3, 2)).values, FIELD)


def test_several_variables_are_chosen_by_name(tmp_path):
    path = saved(tmp_path, "3 2 1\n2\nPorosity\nrock type\n" + "".join(f"0.5 {k}\n" for k in range(6)))
    with pytest.raises(ValueError, match="set variable to one of 'Porosity', 'rock type'"):
        read_grid(path)
    assert np.array_equal(read_grid(path, variable="Rock Type").values, FIELD)


@pytest.mark.parametrize("marker", ["NaN", "-999", "-9999", "-997799", "-9966699", "-9999999", "1e21", "-1.0e+021"])
def test_missing_values_are_counted(tmp_path, marker):
    grid = read_grid(saved(tmp_path, f"3 2 1\n1\nv\n{marker}\n" + BODY[2:]))
    assert grid.missing == 1 and np.isnan(grid.values[0, 0])


@pytest.mark.parametrize("name", ["a.gslib", "a.TIF", "a.NPY"])
@pytest.mark.parametrize("shape", [(2, 3), (4, 5, 3)])
def test_writing_then_reading_is_the_identity(tmp_path, name, shape):
    values = np.random.default_rng(0).normal(size=shape)
    values.flat[1] = np.nan
    grid = Grid(values, (563000.5, 6233181.25, -40), (25, 50, 2))
    write_grid(tmp_path / name, grid)
    back = read_grid(tmp_path / name)
    np.testing.assert_array_equal(back.values, values)
    assert name == "a.NPY" or (back.origin, back.spacing) == (grid.origin, grid.spacing)


def test_an_ensemble_is_one_gslib_variable_each(tmp_path):
    fields = np.stack([FIELD, 10 * FIELD]).astype(np.int16)
    write_ensemble(tmp_path / "e.gslib", fields, Grid(FIELD))
    assert np.array_equal(read_grid(tmp_path / "e.gslib", variable="real00001").values, fields[1])
    with pytest.raises(ValueError, match="extension"):
        write_ensemble(tmp_path / "e.xlsx", fields, Grid(FIELD))


def test_every_format_puts_the_south_west_in_one_cell(tmp_path):
    picture = Image.fromarray(FIELD[::-1].astype(np.uint8))
    picture.save(tmp_path / "a.png")
    picture.save(tmp_path / "a.tif")
    picture.save(tmp_path / "lzw.tif", compression="tiff_lzw")
    np.save(tmp_path / "a.npy", FIELD)
    saved(tmp_path, "3 2 1\n1\nv\n" + BODY)
    saved(tmp_path, "3;4;5,0\n0;1;2\n", "sheet.csv")
    saved(tmp_path, "X,Y,v\n" + "".join(f"{k % 3 + 0.5},{k // 3 + 0.5},{k}\n" for k in (5, 0, 1, 4, 3, 2)), "xy.csv")
    grids = [read_grid(path) for path in tmp_path.iterdir()]
    wells = saved(tmp_path, "x,y,v\n0.5,0.5,0\n", "wells.csv")
    for grid in grids:
        assert np.array_equal(grid.values, FIELD)
        assert np.argwhere(read_wells(wells, grid) == grid.values).tolist() == [[0, 0]]


def test_geotiff_no_data(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[255, 1]]), extratags=[(42113, "s", 0, "255")])
    assert read_grid(tmp_path / "a.tif").missing == 1


def test_equally_bright_colours_are_distinct_facies(tmp_path):
    indices = np.uint8([[0, 1, 2], [2, 1, 0]])
    picture = Image.fromarray(indices)
    picture.putpalette([255, 0, 0, 0, 130, 0, 76, 76, 76])
    assert len(np.unique(picture.convert("L"))) == 1
    picture.save(tmp_path / "palette.png")
    picture.convert("RGB").save(tmp_path / "rgb.png")
    assert np.array_equal(read_grid(tmp_path / "palette.png").values, indices[::-1])
    rgb = read_grid(tmp_path / "rgb.png")
    assert [rgb.colours[code] for code in rgb.values[1]] == ["#ff0000", "#008200", "#4c4c4c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2 1\n1\nv\n0\n1\n", "holds 2 values.* need 6"),
        ("3 2 1\n1\nv\n0\nsand\n", "sand"),
        ("90000 90000 1\n1\nv\n0\n", "limit"),
        ("<html>", "not a GSLIB grid"),
    ],
)
def test_bad_gslib_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"grid.gslib: .*{message}"):
        read_grid(saved(tmp_path, text))


@pytest.mark.parametrize("name", ["a.gslib", "a.tif", "a.npy"])
def test_a_truncated_file_is_named(tmp_path, name):
    path = tmp_path / name
    write_grid(path, Grid(np.arange(600.0).reshape(20, 30)))
    whole = path.read_bytes()
    for length in np.random.default_rng(0).integers(len(whole) * 0.9, size=25):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=name):
            read_grid(path)


@pytest.mark.parametrize(
    ("name", "shape", "top"),
    [
        ("dunes_3facies.SGEMS", (114, 114), 2),
        ("ti_stonewall.sgems", (200, 200), 255),
        ("TI1_3D.SGEMS", (30, 60, 50), 1),
    ],
)
def test_real_training_images(real_data, name, shape, top):
    values = read_grid(real_data / "geostat/gaia" / name).values
    assert (values.shape, values.min(), values.max()) == (shape, 0, top)


def test_pages_that_were_appended_are_layers(tmp_path):
    for layer in (FIELD, FIELD + 10):
        tifffile.imwrite(tmp_path / "a.tif", layer[::-1], append=True, compression="lzw")
    np.testing.assert_array_equal(read_grid(tmp_path / "a.tif").values, [FIELD, FIELD + 10])


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.csv"])
def test_markers_are_missing_in_every_format(tmp_path, name):
    values = np.array([[-999, -9999, 1], [-997799, -9966699, 2], [-9999999, 1e21, -1e21]])
    savers = {"a.npy": np.save, "a.tif": tifffile.imwrite, "a.csv": lambda path, v: np.savetxt(path, v, "%.1f", ",")}
    savers[name](tmp_path / name, values)
    assert read_grid(tmp_path / name).missing == 7


def test_several_columns_or_bands_are_never_guessed(tmp_path):
    path = saved(tmp_path, "x,y,sand,clay\n0,0,1,5\n1,0,2,6\n", "a.csv")
    assert read_grid(path, variable="clay").values.tolist() == [[5, 6]]
    with pytest.raises(ValueError, match="sand.*clay"):
        read_grid(path)
    tifffile.imwrite(tmp_path / "a.tif", np.ones((5, 6, 2)), photometric="minisblack", planarconfig="contig")
    with pytest.raises(ValueError, match="several bands"):
        read_grid(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.gslib"])
def test_a_grid_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    write_grid(tmp_path / name, Grid(FIELD))
    monkeypatch.setattr("gancond.io.grid.MAX_CELLS", 5)
    with pytest.raises(ValueError, match="limit of 1 to 5"):
        read_grid(tmp_path / name)


@pytest.mark.parametrize("dtype", ["i2", "u1", "f4", ">f8"])
def test_gslib_text_holds_each_value(tmp_path, dtype):
    fields = (200 * np.random.default_rng(0).random((3, 40, 50)) ** 9).astype(dtype)
    write_ensemble(tmp_path / "a.gslib", fields, Grid(fields[0]))
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.gslib", dtype, skiprows=5).T, fields.reshape(3, -1))


@pytest.mark.parametrize("other", [FIELD.astype("i2"), np.stack([FIELD.astype("u1")] * 2)])
def test_an_appended_page_is_never_dropped(tmp_path, other):
    for part in (FIELD.astype("u1"), other):
        tifffile.imwrite(tmp_path / "a.tif", part, append=True, photometric="minisblack")
    with pytest.raises(ValueError, match="save them as one stack"):
        read_grid(tmp_path / "a.tif")


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("gancond.io.tables.MAX_BYTES", 5)
    with pytest.raises(ValueError, match="limit of 5 bytes"):
        read_grid(saved(tmp_path, "1,2\n3,4\n", "a.csv"))
