from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.readers.instances import read_instances
from surefoot_base.errors import InputError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("places")

    def run(text, name="places.csv"):
        (folder / name).write_bytes(text.encode())
        return read_instances(folder / name)[0]

    return run


@pytest.mark.parametrize("name", ["places.csv", "places.txt"])
@pytest.mark.parametrize(
    "text",
    ["name,x,y\nA,0,0\nB,1.5,2\n", "Our stops\r\n\r\nY;Name;X;note\r\n0;A;0;\r\n;;;\r\n2;B;1,5;far\r\n"],
)
def test_spellings_give_one_instance(read, text, name):
    places = read(text, name)
    assert (places.name, places.ids, places.points.tolist()) == ("places", ["A", "B"], [[0, 0], [1.5, 2]])


def test_latitude_and_longitude_give_kilometres(read):
    places = read("lng,lat\n0,60\n180,60\n")
    assert places.ids == [1, 2]
    assert places.distances()[0, 1] == pytest.approx(6671.7, abs=0.1)  # A sixth of the way round, over the pole.


@pytest.mark.parametrize("text", ["lat\tlon\n48.857\t2.352\n", "lat;lon\n48,857;2,352\n"])
def test_an_angle_with_three_decimals_has_no_thousands(read, text):
    assert read(text).points.tolist() == [[48.857, 2.352]]


def test_an_odd_first_row_does_not_hide_the_header(read):
    table = "name,lat,lon\n{}\nB,0,1\nC,0,2\n"
    places = read(table.format('"A\nHigh St",0,0'))
    assert (places.ids, places.rule) == (["A\nHigh St", "B", "C"], "great_circle")
    with pytest.raises(InputError, match="line 2, column 'lat'"):
        read(table.format("A,,"))
    with pytest.raises(InputError, match="line 1: 'A' has no coordinates"):
        read("A,,\nB,0,1\nC,0,2\n")


def test_repeated_names_stay_apart(read):
    with pytest.warns(UserWarning, match=r"line 4: 'A' is repeated, so it is called 'A \(3\)'"):
        assert read("name,x,y\nA,0,0\nA (2),1,1\nA,2,2\n").ids == ["A", "A (2)", "A (3)"]


@pytest.mark.parametrize("name", ["places.csv", "places.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "0 5\n1.5 2\n7 3\n",
        "0,5\n1.5,2\n7,3",
        "Our stops\n\n0;5\n1,5;2\n7;3\n",
        "1 0 5\n2 1.5 2\n3 7 3\n",
        "Inn\t0\t5\nOld mill\t1.5\t2\nQuay\t7\t3\n",
    ],
)
def test_bare_lists_of_points(read, text, name):
    assert read(text, name).points.tolist() == [[0, 5], [1.5, 2], [7, 3]]


@pytest.mark.parametrize(("cells", "ids"), [(("7", "0"), [7, 0]), (("7", "007"), ["7", "007"])])
def test_ids_are_numbers_only_if_that_loses_nothing(read, cells, ids):
    assert read("id,x,y\n{},0,0\n{},1,1\n".format(*cells)).ids == ids


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n1,NaN\n", "line 3, column 'y': 'NaN' is not a finite number"),
        ("x,y\n0,0\n1\n", "line 3: 1 cells"),
        ("lat,lon\n0,0\n120,30\n", "line 3, column 'lat': '120' is not between -90 and 90"),
        ("name,x,y\nA,0,0\n,1,1\n", "line 3: the stop's name is empty"),
        ("x,y,demand\n0,0,0\n1,1,-2\n", "line 3, column 'demand': '-2' is not between 0"),
        ("east,north\n0,0\n1,1\n", "needs x and y, or latitude and longitude"),
        ("5,0,0\n2,1,1\n", "line 1: three numbers a line"),
        ("0,0\n1,n/a\n2,2\n", "line 2: 'n/a' is not a finite number"),
        ("x,y,lat,lon\n0,0,0,0\n", "Keep one pair"),
        ("x,y\n", "0 places"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(st.sampled_from(["x,y\n", "id;lat;lon\n", ""]), st.text('019.,;-e"\n xy', max_size=20))
def test_any_cells_give_an_instance_or_a_clear_error(read, header, body):
    with suppress(InputError):
        assert np.isfinite(read(header + body).distances()).all()


@pytest.mark.parametrize(
    "text",
    [
        "Latitude (deg),GPS Longitude\n-33.5,70.25\n",
        "stop_lon,StopLat\n70.25,-33.5\n",
        "lat,lon\n33°30'S,70°15'00\"E\n",
        "lat;lon\nS 33° 30,0';E70 15\n",
        "X,Y\n70.25 E,33.5° S\n",
        "X,Y\n33:30:00s,70:15:00e\n",
    ],
)
def test_degrees_as_maps_export_them(read, text):
    places = read(text)
    assert (places.rule, places.points.tolist()) == ("great_circle", [[-33.5, 70.25]])


@pytest.mark.parametrize(
    "points", ["18.06,59.33\n18.12,59.36\n17.99,59.31\n", "-122.42,37.77\n-74.01,40.71\n-87.63,41.88\n"]
)
def test_degrees_under_x_and_y_are_not_taken_for_a_flat_map(read, points):
    for header in ("X,Y\n", "POINT_X,POINT_Y\n", ""):
        with pytest.raises(InputError, match="look like degrees"):
            read(header + points)
    assert read("easting,northing\n" + points).rule == "euclidean"


def test_a_longitude_in_the_column_of_latitudes_is_refused(read):
    with pytest.raises(InputError, match=r"line 2, column 'lat': .* is not an angle"):
        read("lat,lon\n70°15'E,33°30'S\n")
