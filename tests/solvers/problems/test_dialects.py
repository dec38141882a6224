"""One bakery, as each tool exports it and as people type it: at best 3 loaves and 4 cakes, with a stock of -2."""

import gzip
import tempfile
from pathlib import Path

import highspy
import numpy as np
import pytest
from pyscipopt import Model

from solvers import InputError
from solvers.problems.model_files import parse_model, read_model
from solvers.problems.placement import parametrise
from solvers.solutions import Settings

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")

LP = """Maximize
 profit: 5 bread + 12 cake - stock
Subject To
 oven: bread + 2 cake <= 11.5
 shelf: bread + stock >= 1
Bounds
 bread <= 3
 cake <= 4.5
 -5 <= stock
General
 bread cake
End
"""
MPS = """NAME          bakery
OBJSENSE
    MAX
ROWS
 N  profit
 L  oven
 G  shelf
COLUMNS
    MARKER    'MARKER'                 'INTORG'
    bread     profit    5              oven      1
    bread     shelf     1
    cake      profit    12             oven      2
    MARKER    'MARKER'                 'INTEND'
    stock     profit    -1             shelf     1
RHS
    RHS       oven      11.5           shelf     1
BOUNDS
 UP BND       bread     3
 UP BND       cake      4.5
 LO BND       stock     -5
ENDATA
"""
GUROBI = """\\ Model bakery
\\ LP format - for model browsing. Use MPS format to capture full model detail.
Maximize
  5 make[bread,2024-01-01] + 12 make[cream cake,1] - stock + 0 Constant
Subject To
 oven[0]: make[bread,2024-01-01]
   + 2 make[cream cake,1] <= 11.5
Lazy Constraints
 shelf[0]: make[bread,2024-01-01] + stock >= 1
Bounds
 make[bread,2024-01-01] <= 3
 make[cream cake,1] <= 4.5
 stock free
 Constant = 1
Generals
 make[bread,2024-01-01] make[cream cake,1]
End
"""
CPLEX = """\\ENCODING=ISO-8859-1
\\Problem name: bakery

Maximize
 obj1: 5 bread#0 + 12 cake(1) - stock
Subject To
 c1: bread#0 + 2 cake(1) - Rgc1  = 0
 c2: bread#0 + stock >= 1
Bounds
 0 <= bread#0 <= 3
 0 <= cake(1) <= 4.5
      stock Free
 0 <= Rgc1 <= 11.5
Generals
 bread#0  cake(1) 
End
"""  # noqa: W291
PYTHON_MIP = """\\Problem name: bakery

Minimize
OBJROW: -5 var(0) -12 var(1) + var(2)
Subject To
constr(0):  var(0) + 2 var(1) <= 11.50000
constr(1):  var(0) + var(2) >= 1
Bounds
 0 <= var(0) <= 3
 0 <= var(1) <= 4.50000
 var(2) Free
Integers
var(0) var(1)
End
"""
SENSELESS = MPS.replace("OBJSENSE\n    MAX\n", "")
SPELLINGS = {
    "gurobi.lp": GUROBI,
    "cplex.lp": CPLEX,
    "python-mip.lp": PYTHON_MIP,
    "british.lp": LP.replace("Maximize", "MAXIMISE"),
    "colons.lp": LP.replace("Maximize", "max:").replace("To", "to:").replace("Bounds", "Bounds:"),
    "one-line.lp": LP.replace("\n", " "),
    "packed.lp": LP.replace("5 bread + 12 cake - ", "5bread+1.2e1*cake+-").replace(" <= ", "=<"),
    "unnamed.lp": LP.replace("profit:", "").replace("oven:", "").replace("shelf:", ""),
    "odd-labels.lp": LP.replace("oven", "1st-oven").replace("shelf", "2"),
    "range.lp": LP.replace("oven: ", "oven: -inf <= ").replace("bread + stock >= 1", "9 >= bread + stock >= 1"),
    "keyword-rows.lp": LP.replace("oven", "max").replace("shelf", "end").replace("stock", "inflow"),
    "empty-sections.lp": LP.replace("End", "Binaries\nSemi-Continuous\nSOS\nEnd"),
    "lazy-level.lp": GUROBI.replace("Lazy Constraints", "Lazy Constraints 3"),
    "unused-integers.lp": LP.replace("End", " unused\nBinaries\n cakes\nEnd"),
    "lazy-level.mps": MPS.replace(" G  shelf", "LAZYCONS 2\n G  shelf"),
    "unused-integers.mps": MPS.replace("ENDATA", " BV BND unused\n UI BND spare 4\nENDATA"),
    "sense-first.mps": "OBJSENSE\n MAX\n" + SENSELESS,
    "sensed.mps": "* sensed\n* sense checked\n" + MPS,
    "fixed.mps": MPS.replace("oven", "ov n").replace("cake ", "a pie"),
    "same-line.mps": MPS.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMISE"),
    "comment.mps": "*SENSE:Maximize\n" + SENSELESS,
    "flush-left.mps": "\n".join(line.strip() for line in MPS.splitlines()),
    "no-set-names.mps": MPS.replace("    RHS ", "  ").replace("BND", ""),
    "remarks.mps": MPS.replace("shelf     1\n", "shelf     1 $ a remark\n").replace("12 ", "1.2D1 "),
}


def assert_is_the_bakery(model):
    problem = parametrise(model, {}, {})
    solutions = problem.solve(np.zeros((1, 0)), np.zeros((1, 0)), np.zeros(0), Settings())
    assert solutions.objective.tolist() == [-65] and {3, 4, -2} <= set(solutions.x[0])


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_same_plan(name):
    assert_is_the_bakery(parse_model(SPELLINGS[name], Path(name)))


def test_names_are_the_users_own():
    model = parse_model(GUROBI, Path("m.lp"))
    assert model.variables[:2] == ["make[bread,2024-01-01]", "make[cream cake,1]"]
    assert [row.name for row in model.rows] == ["oven[0]", "shelf[0]"]


def by_pulp(path):
    import pulp

    problem = pulp.LpProblem("bakery", pulp.LpMaximize)
    bread, cake = pulp.LpVariable("bread", 0, 3, "Integer"), pulp.LpVariable("cake", 0, None, "Integer")
    stock = pulp.LpVariable("stock")
    problem += 5 * bread + 12 * cake - stock
    problem += bread + 2 * cake <= 11.5, "oven"
    problem += bread + stock >= 1
    problem += cake <= 4.5
    (problem.writeLP if path.suffix == ".lp" else problem.writeMPS)(str(path))


def by_pyomo(path):
    import pyomo.environ as pyomo

    model = pyomo.ConcreteModel()
    model.make = pyomo.Var(["bread", "cake"], domain=pyomo.NonNegativeIntegers)
    model.stock = pyomo.Var()
    bread, cake = model.make.values()
    bread.setub(3)
    model.profit = pyomo.Objective(expr=5 * bread + 12 * (cake - 1) - model.stock + 12, sense=pyomo.maximize)
    model.oven = pyomo.Constraint(expr=(1, bread + 2 * cake, 11.5))
    model.shelf = pyomo.Constraint(expr=bread + model.stock >= 1)
    model.tins = pyomo.Constraint(expr=cake <= 4.5)
    model.write(str(path), io_options={"symbolic_solver_labels": True})


def by_highs(path):
    solver = highspy.Highs()
    solver.silent()
    bread, cake = solver.addIntegral(ub=3, name="bread"), solver.addIntegral(name="cake")
    stock = solver.addVariable(lb=-np.inf, name="stock")
    solver.addConstrs(1 <= bread + 2 * cake, bread + 2 * cake <= 11.5, bread + stock >= 1, cake <= 4.5)  # noqa: SIM300
    solver.setObjective(5 * bread + 12 * cake - stock, highspy.ObjSense.kMaximize)
    solver.writeModel(str(path))


def by_scip(path):
    model = Model()
    model.hideOutput()
    bread, cake, stock = model.addVar("bread", "I", ub=3), model.addVar("cake", "I"), model.addVar("stock", lb=None)
    model.addConss([(bread + 2 * cake <= 11.5) >= 1, bread + stock >= 1, cake <= 4.5])
    model.setObjective(5 * bread + 12 * cake - stock, "maximize")
    model.writeProblem(str(path), verbose=False)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("write", [by_pulp, by_pyomo, by_highs, by_scip])
def test_what_a_tool_writes_is_read_plain_and_gzipped(write, suffix, tmp_path):
    write(path := tmp_path / f"bakery{suffix}")
    assert_is_the_bakery(read_model(path))
    (packed := tmp_path / f"bakery{suffix}.GZ").write_bytes(gzip.compress(path.read_bytes()))
    assert_is_the_bakery(read_model(packed))


def test_a_damaged_archive_is_named(tmp_path):
    (path := tmp_path / "m.lp.gz").write_bytes(gzip.compress(LP.encode())[:40])
    with pytest.raises(InputError, match=r"m\.lp\.gz: the gzipped file is cut short"):
        read_model(path)


def test_a_gzipped_file_may_be_in_windows_1252_but_has_a_limit(tmp_path):
    (path := tmp_path / "m.lp.gz").write_bytes(gzip.compress(LP.replace("bread", "brötchen").encode("cp1252")))
    assert read_model(path).variables[0] == "brötchen"
    path.write_bytes(gzip.compress(b" " * 2**20) * 4000)
    with pytest.raises(InputError, match="unpacks to more than the limit of 32 MB"):
        read_model(path)


def test_reading_needs_no_temporary_folder_and_no_ascii_path(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    (path := tmp_path / "Bäckerei 東.lp").write_text(LP.replace("bread", "brötchen"), "utf-8-sig", newline="\r\n")
    assert_is_the_bakery(read_model(path))


def test_mps_ranges_and_an_integer_without_bounds():
    text = MPS.replace(" UP BND       cake      4.5\n", "").replace("BOUNDS", "RANGES\n R oven 4 shelf -2\nBOUNDS")
    model = parse_model(text, Path("m.mps"))
    assert [row[2:] for row in model.rows] == [(7.5, 11.5), (1, 3)] and model.domain.upper.tolist() == [3, 1, np.inf]
    assert parse_model(text.replace(" G ", " E "), Path("m.mps")).rows[1][2:] == (-1, 1)


@pytest.mark.parametrize("word", ["bin", "end", "st", "Max", "gen", "bounds", "inf"])
@pytest.mark.parametrize(
    ("before", "after"),
    [("12 cake", "12 {}"), ("- stock", "- {}"), ("oven: bread", "oven: {}"), (" cake <= 4.5", " {} <= 4.5")],
)
def test_a_variable_named_like_a_keyword_is_told_so(word, before, after):
    with pytest.raises(InputError, match=f"'{word}' is a keyword"):
        parse_model(LP.replace(before, after.format(word)), Path("m.lp"))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("Maximize", "Maximze", "line 1: expected Minimize or Maximize.*'Maximze'"),
        ("Maximize", "Our bakery\nMaximize", "line 1: .*'Our'"),
        ("Maximize", "Maximize multi-objectives", "several objectives"),
        ("Subject To", "Constraints", "line 3: .*Subject To but found 'Constraints'"),
        ("Bounds", "Minimize\n cake\nBounds", "line 6: .*objective"),
        ("- stock", "- stock;", "line 2: .*lp_solve.*-wfmps"),
        ("+ 12 cake", "12 cake", "line 2: .*found '12'"),
        ("- stock", "\u2212 stock", "line 2: .*found '\u2212'"),
        ("- stock", "+ [ 2 stock ^ 2 ] / 2", "the objective is not linear"),
        ("11.5", "11,5", "line 4: .*one number"),
        ("<= 11.5", "<= 9 + stock", "line 4: .*one number"),
        ("2 cake <=", "2 cake + 1 <=", "line 4: .*Move it to the right"),
        ("2 cake <=", "1e30 cake <=", "line 4: .*'cake' is 1e\\+30"),
        ("shelf:", "shelf: cake = 1 ->", "indicator 'shelf' is not linear"),
        ("bread <= 3", "bread <= -3", "'bread' cannot be both at least 0 and at most -3"),
        ("bread cake", "bread cak", "line 11: 'cak' is no variable.*'cake'"),
        ("End", "SOS\n s1: S1:: bread:1 cake:2\nEnd", "'SOS' is not linear"),
        ("End", "End\n tins: cake <= 1", "line 13: 'tins' stands after End"),
    ],
)
def test_lp_text_is_never_skipped(before, after, message):
    with pytest.raises(InputError, match=f"m.lp.*{message}"):
        parse_model(LP.replace(before, after), Path("m.lp"))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("cake      profit", "cake      proft ", "line 12: ROWS has no row 'proft'. Did you mean 'profit'"),
        ("RHS       oven", "RHS       over", "line 16: ROWS has no row 'over'"),
        ("BND       cake", "BND       cak ", "line 19: 'cak' is no variable"),
        ("BND       cake", "OTHER     cake", "line 19: BOUNDS has two sets"),
        ("11.5", "11,5", "line 16: expected a number but found '11,5'"),
        ("NAME", "*SENSE:Minimize\nNAME", "both to maximise and to minimise"),
        ("    MAX", "    MOST", "line 3: .*'MOST'"),
        ("BOUNDS", "LIMITS", "line 17: .*'LIMITS'"),
        (" UP BND       cake", " SC BND       cake", "semi-continuous"),
        ("ENDATA", "QUADOBJ\n    cake cake 2\nENDATA", "QUADOBJ is not linear"),
        ("ENDATA", "", "cut short"),
        ("bread     shelf", "bread     oven ", "line 11: 'bread' has an entry in 'oven' on line 10 already"),
    ],
)
def test_mps_text_is_never_skipped(before, after, message):
    with pytest.raises(InputError, match=f"m.mps.*{message}"):
        parse_model(MPS.replace(before, after), Path("m.mps"))


def test_an_lp_file_that_is_cut_short_anywhere_is_refused():
    for length in range(len("Maximize"), len(LP) - 1):
        with pytest.raises(InputError, match="has no End"):
            parse_model(LP[:length], Path("m.lp"))


def test_a_binary_keeps_the_value_that_it_is_fixed_at():
    for value in (0, 1):
        text = MPS.replace(" UP BND       bread     3", f" FX BND bread {value}\n BV BND bread")
        lower, upper, _ = parse_model(text, Path("m.mps")).domain
        assert lower[0] == upper[0] == value


def test_only_the_first_n_row_is_the_objective():
    model = parse_model(MPS.replace(" G ", " N "), Path("m.mps"))
    assert model.objective_name == "profit" and [row.name for row in model.rows] == ["oven"]
