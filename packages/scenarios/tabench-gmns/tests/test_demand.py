"""Trip tables, matched by id in every form."""

import h5py
import numpy as np
import pytest
from tabench import Demand, InputError
from tabench_gmns import blocks, read_demand, write_demand

TRIPS = [[0, 1.5, 0], [2, 0, 1200.25], [0, 3, 4]]
FORMS = [
    "o_zone_id,d_zone_id,volume\n30,20,3\n10,20,1.5\n20,10,2\n20,30,1200.25\n30,30,4\n10,10,0\n",
    "Trips from zone to zone\n\nDest;Origin;AM\r\n20;30;3\r\n;;\r\n20;10;1,5\r\n10;20;2\r\n"
    "30;20;1.200,25\r\n30.0;30;4",
    "from to trips\n30 20 3\n10  20 1.5\n20 10 2\n20 30 1200.25\n30 30 4\n",
    "0e+00 1.0e+01 2.0e+01 3.0e+01\n1.0e+01 0 1.5 0\n2.0e+01 2 0 1.20025e3\n3.0e+01 0 3 4\n",
    ",30,10,20\n20,1200.25,2,\n10,0,0,1.5\n30,4,0,3\n",
    "\ufeffAM peak;;;\nzone;10;20;30\n10;0;1,5;0\n\n20;2;0;1200,25\n30;0;3;4\n",
    '"10"\t"20"\t"30"\n"10"\t0\t1.5\t0\n"20"\t2\t0\t1200.25\n"30"\t0\t3\t4\n',
    'O/D, 10, 20, 30,\n10, 0, 1.5, 0,\n20, 2, 0, "1,200.25",\n30, 0, 3, 4,\n',
]


@pytest.fixture(params=[1 << 23, 5], ids=["whole", "in-blocks"])
def table(request, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", request.param)

    def write(text):
        (tmp_path / "od.csv").write_bytes(text.encode())
        return tmp_path / "od.csv"

    return write


@pytest.mark.parametrize("text", FORMS)
def test_every_form_gives_the_same_trips(table, text):
    assert read_demand(table(text)).matrix().tolist() == TRIPS
    turned = read_demand(table(text), [30, 20, 10, 99]).matrix()
    assert turned[2::-1, 2::-1].tolist() == TRIPS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("o,d,trips\n1,2,1\n\n2,1,1\n1,2,0\n", "line 5: OD pair 1 -> 2 occurs twice"),
        ("o,d,trips\r\n1,2,1\r\n2,1,-1\r\n", "line 3: OD pair 2 -> 1 has -1 trips"),
        ("o,d,trips\n1,2,1\n2,1,many\n", "line 3: trips is 'many'"),
        ("o,d,trips\n1,2,1\n2,1,nan\n", "line 3: OD pair 2 -> 1 has nan"),
        ("o;d;trips\n1;2;1,200\n", "line 2: trips is '1,200', which could be 1.2 or 1200"),
        ("o,d,trips\n1,2,1\n2,1,1,5\n", "line 3: this row has 4 cells"),
        ("o,d,car,truck\n1,2,1,1\n", r"car, truck.\n.*\[matrix=NAME\]"),
        ("o,d,trips\n1,2,1\n1,3,1\n", "line 3: there are trips for the zone '3'"),
        ("o,d,trips\n", "no rows"),
        (",1,2\n1,0,1\n", "line 1: 1 of the 2 zones in this header have no row"),
        (",1,2\n1,0,1\n1,0,1\n", "line 3: the zone '1' has a row already"),
        (",1,2\n1,0,1\n2,-1,0\n", "line 3: there are -1 trips from zone '2' to zone '1'"),
        (",1,2,Total\n1,0,1,1\n2,1,0,1\nTotal,1,1,2\n", "trips for the zone 'Total'"),
        ("0,5\n7,0\n", "no header of a trip table"),
        ("zones,1000000000\n", "no header of a trip table"),
    ],
)
def test_faults_are_named_by_line(table, text, message):
    with pytest.raises(InputError, match=f"od.csv.*{message}"):
        read_demand(table(text), [1, 2])


def test_a_header_with_too_many_zones(table):
    zones = ",".join(map(str, range(100_001)))
    with pytest.raises(InputError, match="100,001 zones"):
        read_demand(table(f",{zones}\n{zones},0\n"))


def omx(path, **arrays):
    with h5py.File(path / "od.omx", "w") as file:
        for name, values in arrays.items():
            file[name.replace("_", "/")] = values
    return path / "od.omx"


def test_omx_is_matched_by_its_lookup(tmp_path):
    path = omx(tmp_path, data_am=np.array(TRIPS)[::-1, ::-1], lookup_taz=[b"c", b"b", b"a"])
    assert read_demand(path, ["a", "b", "c"]).matrix().tolist() == TRIPS
    path = omx(tmp_path, data_am=TRIPS, data_pm=np.eye(3))
    with pytest.raises(InputError, match=r"more than one matrix\. It has: 'am', 'pm'"):
        read_demand(path)
    with pytest.raises(InputError, match=r"\[lookup=position\]"):
        read_demand(path, matrix="AM")
    assert read_demand(path, matrix="AM", lookup="position").matrix().tolist() == TRIPS


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data_m": np.ones((2, 3))}, "must be square"),
        ({"data_m": np.eye(2), "lookup_z": [1, 1]}, "names the zone '1' twice"),
        ({"data_m": np.eye(2), "lookup_z": [1]}, "must hold 2 ids"),
        ({"data_m": np.eye(2) * np.nan, "lookup_z": [1, 2]}, "nan trips from zone '1'"),
        ({"data_m": h5py.ExternalLink("other.omx", "/data/m")}, "no matrix"),
    ],
)
def test_bad_omx(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        read_demand(omx(tmp_path, **arrays))


def test_a_billion_zones_and_a_damaged_file(tmp_path):
    with h5py.File(tmp_path / "od.omx", "w") as file:
        file.create_dataset("data/m", (10**9, 10**9), "f8", chunks=(1, 100))
    with pytest.raises(InputError, match="1,000,000,000 zones"):
        read_demand(tmp_path / "od.omx")
    (tmp_path / "od.omx").write_bytes((tmp_path / "od.omx").read_bytes()[:300])
    with pytest.raises(InputError, match="cannot read this as an OMX file"):
        read_demand(tmp_path / "od.omx")


@pytest.mark.parametrize("name", ["od.csv", "od.omx"])
def test_written_trips_read_back_exactly(tmp_path, name):
    rng = np.random.default_rng(0)
    trips = rng.lognormal(0, 9, (300, 300)) * (rng.random((300, 300)) < 0.2)
    demand = Demand.from_matrix(rng.permutation(900)[:300] - 50, trips)
    write_demand(tmp_path / name, demand)
    assert np.array_equal(read_demand(tmp_path / name, demand.zone_ids).matrix(), trips)
    with pytest.raises(InputError, match="exists"):
        write_demand(tmp_path / name, demand)
