from pathlib import Path

import numpy as np
import pytest

from solvers import InputError
from solvers.problems.base import restore
from solvers.problems.model_files import parse_model
from solvers.problems.placement import Place, parametrise
from solvers.solutions import Settings

LP = """\\ a comment: with a colon
Maximize
 profit: 3 z + 2 a + 0 idle + 5
Subject To
 room: z + a + a <= 10
 need: z + 0 a >= 2
 tie: z - b = 1
Bounds
 -4 <= b <= 7
 idle <= 1
General
 a
End
"""
MPS = """NAME demo
OBJSENSE
    MAX
ROWS
 N profit
 L room
 G need
 E tie
COLUMNS
    z profit 3 room 1
    z need 1 tie 1
    M1 'MARKER' 'INTORG'
    a profit 2 room 2
    M2 'MARKER' 'INTEND'
    idle profit 0
    b tie -1
RHS
    rhs profit -5 room 10
    rhs need 2 tie 1
BOUNDS
 LO bnd b -4
 UP bnd b 7
 UP bnd idle 1
 PL bnd a
ENDATA
"""
FILES = [(LP, "m.lp"), (MPS, "m.MPS")]


def solved(problem, known, unknown):
    arrays = (np.array([part], float).reshape(1, -1) for part in (known, unknown))
    solutions = problem.solve(*arrays, np.zeros(len(problem.rows)), Settings())
    return dict(zip(problem.variables, solutions.x[0].tolist(), strict=True)), -solutions.objective[0]


@pytest.mark.parametrize(("text", "name"), FILES)
def test_a_model_keeps_its_order_repeated_terms_sense_and_offset(text, name):
    problem = parametrise(parse_model(text, Path(name)), {}, {"space": [Place("room")]})
    assert problem.variables == ["z", "a", "idle", "b"] and problem.rows == ["room"]
    assert solved(problem, [], [13]) == ({"z": 8, "a": 2, "idle": 0, "b": 7}, 33)


@pytest.mark.parametrize(("text", "name"), FILES)
def test_parameters_go_in_every_kind_of_place(text, name):
    known = {"gain": [Place(variable="z")], "worth": [Place("profit", "a")], "gap": [Place("tie")]}
    unknown = {
        "demand": [Place("need")],
        "help": [Place("need", "a")],
        "size": [Place("room", "a"), Place("room", "z")],
    }
    problem = restore(parametrise(parse_model(text, Path(name)), known, unknown).to_data())
    # The most of -z + 4 a + 5, with 2 z + 2 a <= 10, z - a >= 1 and z - b = 2.
    assert solved(problem, [-1, 4, 2], [1, -1, 2]) == ({"z": 3, "a": 2, "idle": 0, "b": 1}, 10)
    assert problem.rows == ["room", "need"]


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ([Place("rom")], "no row 'rom'. Did you mean 'room'"),
        ([Place("room", "Z")], "no variable 'Z'. Did you mean 'z'"),
        ([Place("tie")], "equality 'tie'"),
        ([Place("tie", "z")], "equality 'tie'"),
        ([Place("room"), Place("room")], "same place"),
    ],
)
@pytest.mark.parametrize(("text", "name"), FILES)
def test_an_unknown_in_a_wrong_place_is_refused(text, name, places, message):
    with pytest.raises(InputError, match=message):
        parametrise(parse_model(text, Path(name)), {}, {"u": places})


def test_a_range_takes_a_coefficient_but_not_a_side():
    model = parse_model(MPS.replace("BOUNDS", "RANGES\n    rng room 4\nBOUNDS"), Path("m.mps"))
    assert parametrise(model, {}, {"u": [Place("room", "z")]}).rows == ["room (at most)", "room (at least)"]
    with pytest.raises(InputError, match="is a range"):
        parametrise(model, {}, {"u": [Place("room")]})


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (LP.replace("<= 10", "<= ten"), "m.lp", "line 5"),
        (LP.replace("z + a + a", "z + [ a * a ]"), "m.lp", "'room' is not linear"),
        (MPS.replace(" L room", " Q room"), "m.mps", "line 6"),
        ("Dear colleague,", "m.lp", "Minimize or Maximize.*'Dear'"),
        (LP, "m.txt", "'.txt'"),
    ],
)
def test_faulty_files_are_named(text, name, message, capfd):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        parse_model(text, Path(name))
    assert capfd.readouterr() == ("", "")
