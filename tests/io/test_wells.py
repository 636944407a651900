import numpy as np
import pytest

from gancond.io import Grid, read_wells

GRID = Grid(np.zeros((2, 3)), origin=(1000, 6233181), spacing=(10, 0.25))
UNIT = Grid(np.zeros((2, 3)))
NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, grid=UNIT, **options):
        (tmp_path / "wells.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_wells(tmp_path / "wells.csv", grid, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "x,y,facies\n1000.5,6233181.2,1\n1029.9,6233181.3,2\n",
        "\ufeffX;Y;FACIES\r\n1000,5;6233181,2;1\r\n;;\r\n\r\n1029,9;6233181,3;2\r\n",
        "The x and y survey;;\n\nEasting (m);Northing (m);Facies\n1.000,5;6.233.181,2;1\n1.029,9;6.233.181,3;2",
        'Well,Y,X,Depth,Facies,Note\n#1,"6,233,181.2",1000.5,30,1,"wet, grey"\nB,6233181.3,1029.9,41,2.0\n',
        "UTM_X\tUTM_Y\tZ\trock\n1000.5\t6 233 181.2\t0\t1\n1029.9\t6233181.3\t0\t2\n",
        "# x y v\n  1000.5   6233181.2  1  \n# checked\n1.0299e3 6233181.3 2\n",
        "My wells\n4\nUTM X\nUTM Y\nZ\nProb(valley)\n 1000.5 6233181.2 0 1\n 1029.9 6233181.3 0 2\n",
        "2\r\n3\r\nX\r\nY\r\nv\r\n1000.5 6233181.2 1 \r\n1029.9 6233181.3 2 \r\n",
        "name,x,y,v\nÅrhus,1000.5,6233181.2,1\nb,1000.6,6233181.1,1\nc,1029.9,6233181.3,2\n".encode("cp1252"),
    ],
)
def test_the_same_wells_however_saved(read, text):
    np.testing.assert_array_equal(read(text, GRID), [[1, NAN, NAN], [NAN, NAN, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,v\n-0.4,0,1\n1,1,1\n3,0,1\n", r"2 of 3 wells lie outside the grid \(x 0 to 3, y 0 to 2\)"),
        ("x,y,v\n0.1,0,1\n1,1,1\n0.9,0,0\n", "lines 2 and 4 put 1 and 0 in one cell"),
        ("x,y,v\n0,0,7\n", "line 2 has facies 7"),
        ("x,y,v\n0,0,1\n0,1,sand\n", "line 3: 'sand' under 'v' is not a number"),
        ("x,y,v\n,0,1\n", "line 2 lacks a coordinate"),
        ("x,y,v\n0,5,1,5,1\n", "line 2 has 5 values for 3 columns"),
        ("x,y,a,b\n0,0,1,1\n", "set variable to one of 'a', 'b'"),
        ("x;y;v\n1.250;0;1\n", "line 2: '1.250' may hold decimals or thousands; set decimal"),
        ("well,x,y,v\nA,0,0,1\nB,2,1,1\nMean,1,0.5,1\n", "line 4 is a summary"),
        ("0,0,1\n1,1,0\n", "no line names an x and a y column"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"wells.csv: .*{message}"):
        read(text, codes=(0, 1))


def test_parameters_settle_what_is_ambiguous(read):
    assert read("x;y;v\n1.250;0;1\n", decimal=".")[0, 1] == 1
    assert read("x,y,a,b\n0,0,1,5\n", variable="B")[0, 0] == 5


def test_a_continuous_image_never_takes_the_facies_column_unasked(read):
    for values in (np.random.default_rng(0).random((9, 9)), np.full((9, 9), NAN)):
        with pytest.raises(ValueError, match="set variable"):
            read("x,y,facies,porosity\n0,0,1,0.2\n", Grid(values))


def test_wells_without_a_value_are_counted(read):
    with pytest.warns(UserWarning, match="2 of 3 wells have no value"):
        known = read("x,y,v\n0,0,-999\n1,0,\n2,1,4\n")
    np.testing.assert_array_equal(known, [[NAN, NAN, NAN], [NAN, NAN, 4]])


def test_no_wells(read):
    assert np.isnan(read("x,y,v\n")).all()


def test_a_well_on_a_cell_edge_falls_as_on_paper(read):
    assert read("x,y,v\n0.3,0,1\n", Grid(np.zeros((1, 5)), spacing=(0.1, 1)))[0, 3] == 1


def test_three_dimensions_need_z(read):
    volume = Grid(np.zeros((4, 2, 3)), origin=(0, 0, -40), spacing=(1, 1, 10))
    assert np.argwhere(read("x,y,elevation,v\n2,1,-35,1\n", volume) == 1).tolist() == [[0, 1, 2]]
    with pytest.raises(ValueError, match="one column called z"):
        read("x,y,depth,v\n2,1,35,1\n", volume)
