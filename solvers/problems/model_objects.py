"""Linear models from Pyomo models and PuLP problems, neither of which is a dependency.

The objects are read, and not the files that they write, since those rename and split rows and drop constants.
"""

import math
from typing import Any

from solvers.problems.linear_model import Draft, LinearModel, Row
from surefoot_base.errors import InputError

_PULP_FORBIDS = str.maketrans(dict.fromkeys("-+[] >/", "_"))
_PYOMO_LINEAR_PARTS = {
    *("Block", "BuildAction", "BuildCheck", "Constraint", "Expression", "Objective", "Param", "Port"),
    *("RangeSet", "Set", "SetOf", "Suffix", "Var"),
}

Terms = list[tuple[Any, float]]
"""A library's variables, each with its coefficient."""


def read_object(model: object) -> LinearModel:
    """The model as it stands now. The object is left unchanged, and is not kept."""
    classes = {(each.__module__.partition(".")[0], each.__name__) for each in type(model).__mro__}
    if ("pulp", "LpProblem") in classes:
        return _read_pulp(model)
    if classes & {("pyomo", "BlockData"), ("pyomo", "_BlockData")}:
        return _PyomoReader(model).read()
    raise InputError(
        "`model` must be the path of an LP or MPS file, a Pyomo model or a PuLP problem, not a "
        f"{type(model).__name__}. Write your model to an LP file first."
    )


def as_pulp_spells(name: str) -> str:
    """PuLP changes a name as soon as it is given, so that `need[3]` becomes `need_3_`."""
    return name.translate(_PULP_FORBIDS)


def _read_pulp(problem: Any) -> LinearModel:
    draft = Draft("the PuLP problem")
    if problem.sos1 or problem.sos2:
        draft.refuse_nonlinear("a special ordered set")
    for variable in problem.variables():
        if variable.name in draft.places:
            draft.fail(f"two variables are called {variable.name!r}. Rename one.")
        # PuLP's solvers and writers leave this variable in an objective that has no other.
        if variable.name != "__dummy":
            _declare(draft, variable.name, variable.lowBound, variable.upBound, variable.cat != "Continuous")

    def entries(expression: Any) -> dict[int, float]:
        found: dict[int, float] = {}
        for variable, coefficient in expression.items():
            if variable.name in draft.places:
                draft.add(found, variable.name, float(coefficient))
        return found

    # Newer releases give the rows by a call, and older ones as a dict.
    rows = problem.constraints() if callable(problem.constraints) else problem.constraints.values()
    for number, row in enumerate(rows, 1):
        side = 0.0 - float(row.constant)
        low = side if row.sense >= 0 else -math.inf
        high = side if row.sense <= 0 else math.inf
        draft.rows.append(Row(row.name or f"_C{number}", entries(row), low, high))
    if problem.objective is not None:
        draft.objective_name = problem.objective.name
        draft.costs = entries(problem.objective)
        draft.offset = float(problem.objective.constant)
    draft.maximise = problem.sense == -1
    return draft.finish()


def _declare(draft: Draft, name: str, lower: float | None, upper: float | None, integer: bool) -> None:
    place = draft.variable(name)
    draft.lower[place] = -math.inf if lower is None else float(lower)
    draft.upper[place] = math.inf if upper is None else float(upper)
    draft.integer[place] = integer


class _PyomoReader:
    """Reads the active parts of a concrete model, with its parameters at their present values."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.draft = Draft("the Pyomo model")
        self.names: dict[int, str] = {}
        """The name of each variable, by its object's id."""
        self.unsided: set[str] = set()

    def read(self) -> LinearModel:
        from pyomo.core import Constraint, Objective, Var

        draft = self.draft
        if not self.model.is_constructed():
            draft.fail("it is abstract. Give the result of `create_instance`.")
        for kind in self.model.collect_ctypes(active=True):
            if kind.__name__ not in _PYOMO_LINEAR_PARTS:
                draft.refuse_nonlinear(f"its {kind.__name__}")
        for variable in self.model.component_data_objects(Var, active=True):
            self.name_of(variable)
        objectives = list(self.model.component_data_objects(Objective, active=True))
        if len(objectives) > 1:
            draft.fail("it has several objectives. Weigh them into one, or deactivate all but one.")
        for objective in objectives:
            terms, draft.offset, _ = self.linear(objective.expr, objective.name)
            draft.costs = self.entries(terms)
            draft.objective_name = objective.name
            draft.maximise = not objective.is_minimizing()
        draft.rows += map(self.row, self.model.component_data_objects(Constraint, active=True))
        return draft.finish()._replace(unsided=frozenset(self.unsided))

    def name_of(self, variable: Any) -> str:
        """The name of a variable, which is declared if it is new. A fixed one has its value as both bounds."""
        if id(variable) not in self.names:
            name = self.names[id(variable)] = variable.name
            if not (variable.is_continuous() or variable.is_integer()):
                self.draft.refuse_nonlinear(f"the domain of {name!r}")
            if variable.fixed and variable.value is None:
                self.draft.fail(f"{name!r} is fixed, but has no value.")
            lower, upper = (variable.value, variable.value) if variable.fixed else variable.bounds
            _declare(self.draft, name, lower, upper, variable.is_integer())
        return self.names[id(variable)]

    def entries(self, terms: Terms) -> dict[int, float]:
        found: dict[int, float] = {}
        for variable, coefficient in terms:
            self.draft.add(found, self.name_of(variable), coefficient)
        return found

    def row(self, constraint: Any) -> Row:
        """Pyomo keeps `a >= b` as `b <= a`. So the side that holds the row's number is taken for its right side."""
        name, relation = constraint.name, constraint.expr
        if len(relation.args) == 3:
            lower, body, upper = relation.args
            terms, constant, _ = self.linear(body, name)
            low = -math.inf if lower is None else self.linear(lower, name)[1] - constant
            high = math.inf if upper is None else self.linear(upper, name)[1] - constant
            return Row(name, self.entries(terms), low, high)

        (left, left_number, left_has), (right, right_number, right_has) = (
            self.linear(side, name) for side in relation.args
        )
        equality = constraint.equality
        if left and right:
            turned = not equality and left_has and not right_has
            if not equality and not left_has and not right_has:
                self.unsided.add(name)
        else:
            turned = bool(right)
        if turned:
            left, right = right, left
        side = left_number - right_number if turned else right_number - left_number
        entries = self.entries([*left, *((variable, -coefficient) for variable, coefficient in right)])
        low = side if equality or turned else -math.inf
        high = side if equality or not turned else math.inf
        return Row(name, entries, low, high)

    def linear(self, expression: Any, owner: str) -> tuple[Terms, float, bool]:
        """The terms, the constant, and whether there is a constant, as there is where a parameter of zero is added."""
        from pyomo.core import value
        from pyomo.core.expr.visitor import identify_variables
        from pyomo.repn import generate_standard_repn

        # Pyomo would fold a fixed variable into the constant, which a column may replace. It is kept as a variable,
        # unless the row is linear only while it is fixed.
        fixed = [variable for variable in identify_variables(expression) if variable.fixed]
        try:
            for variable in fixed:
                variable.fixed = False
            parts = generate_standard_repn(expression, compute_values=False, quadratic=False)
        finally:
            for variable in fixed:
                variable.fixed = True
        try:
            if not parts.is_linear():
                parts = generate_standard_repn(expression, quadratic=False)
            coefficients = [float(value(coefficient)) for coefficient in parts.linear_coefs]
            constant = float(value(parts.constant))
        except (ValueError, ArithmeticError) as error:
            self.draft.fail(f"{owner!r} cannot be evaluated: {str(error).splitlines()[0]}")
        if not parts.is_linear():
            self.draft.refuse_nonlinear(repr(owner))
        is_parameter = hasattr(parts.constant, "is_parameter_type") and parts.constant.is_parameter_type()
        return list(zip(parts.linear_vars, coefficients, strict=True)), constant, bool(constant) or is_parameter
