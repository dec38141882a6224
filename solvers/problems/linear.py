"""Linear problems, kept as sparse lists of terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from solvers.linear import require_finite, solve_batch
from solvers.problems.assembly import Assembly
from solvers.problems.base import Blocks, Problem, width
from solvers.programs import Domain
from solvers.solutions import TOLERANCE, Settings, Solutions

_CELLS = 4_000_000
"""Programs are made for this many numbers at a time, so that memory does not grow with the batch."""


class Terms(NamedTuple):
    """A row sums its terms, `factor * [1, *known, *unknown][parameter] * [*x, 1][column]`. Each field is (T,)."""

    row: Tensor
    column: Tensor
    parameter: Tensor
    factor: Tensor

    @classmethod
    def of(cls, terms: Sequence[tuple[int, int, int, float]]) -> "Terms":
        table = torch.tensor(terms, dtype=torch.float64).reshape(-1, 4).T.contiguous()
        return cls(table[0].long(), table[1].long(), table[2].long(), table[3].clone())

    def to(self, device: torch.device) -> "Terms":
        return Terms(*(part.to(device) for part in self))

    def within(self, rows: Tensor) -> "Terms":
        """The terms of some rows, given in rising order, which are numbered afresh."""
        kept = Terms(*(part[torch.isin(self.row, rows)] for part in self))
        return kept._replace(row=torch.searchsorted(rows, kept.row))

    def entries(self, *parameters: Tensor) -> Tensor:
        """(B, T) the terms without their variables."""
        return (
            torch.cat([parameters[0].new_ones(len(parameters[0]), 1), *parameters], 1)[:, self.parameter] * self.factor
        )

    def values(self, x: Tensor, *parameters: Tensor) -> Tensor:
        """(B, T)"""
        return self.entries(*parameters) * torch.nn.functional.pad(x, (0, 1), value=1.0)[:, self.column]

    def total(self, values: Tensor, rows: int) -> Tensor:
        """(B, rows) sums of (B, T)."""
        return values.new_zeros(len(values), rows).index_add(1, self.row, values)

    def size(self, rows: int, integer: np.ndarray, x: Tensor, *parameters: Tensor) -> Tensor:
        """(B, rows) as `TOLERANCE` defines it."""
        total = self.total(self.values(x, *parameters).abs(), rows)
        if integer.all():
            return total
        entries, exact = self.entries(*parameters).abs(), torch.tensor(np.append(integer, True), device=x.device)
        entries = entries.masked_fill((entries == 0) | exact[self.column], torch.inf)
        least = torch.full_like(total, torch.inf).scatter_reduce(1, self.row.expand(len(x), -1), entries, "amin")
        return total.maximum(least.nan_to_num(posinf=0))


class LinearProblem(Problem):
    """Minimise `c @ x` subject to `A @ x <= b`, where any entry may be a parameter.

    `terms` state the rows as `A @ x - b`, in the order of `all_rows`, and then the objective as one more row.
    """

    def __init__(
        self,
        variables: Sequence[str],
        domain: Domain,
        all_rows: Sequence[str],
        terms: Terms,
        known: Blocks,
        unknown: Blocks,
        maximise: bool = False,
    ) -> None:
        self.variables, self.domain, self.all_rows, self.terms = list(variables), domain, list(all_rows), terms
        self.known, self.unknown, self.maximise = known, unknown, maximise
        every = torch.arange(len(all_rows))
        holds_unknown = torch.isin(every, terms.row[terms.parameter > width(known)])
        self.uncertain, self.certain = every[holds_unknown], every[~holds_unknown]
        """Where the rows of `g`, and the others, stand among `all_rows`."""
        self.unknown_costs = bool((terms.parameter[terms.row == len(all_rows)] > width(known)).any())
        self.rows = [self.all_rows[row] for row in self.uncertain.tolist()]
        parts = {"g": self.uncertain, "certain": self.certain, "f": torch.tensor([len(all_rows)])}
        self._parts = {(name, torch.device("cpu")): terms.within(rows) for name, rows in parts.items()}
        self._parts["all", torch.device("cpu")] = terms
        in_step = (terms.row == len(all_rows)) & (terms.column < len(variables))
        self._parts["step", torch.device("cpu")] = Terms(*(part[in_step] for part in terms))
        self._tightened = self.uncertain.numpy()
        self._assembly = Assembly([part.numpy() for part in terms], len(all_rows), domain)

    def _part(self, name: str, device: torch.device) -> Terms:
        """Some of the terms, copied to each device once."""
        if (name, device) not in self._parts:
            with torch.inference_mode(False):
                self._parts[name, device] = self._parts[name, torch.device("cpu")].to(device)
        return self._parts[name, device]

    def f(self, x: Tensor, known: Tensor) -> Tensor:
        return self._part("f", x.device).values(x, known).sum(1)

    def cost(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self._part("f", x.device).values(x, known, unknown).sum(1)

    def cost_of_step(self, step: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        """(B,) `cost(x + step) - cost(x)`, which is the same for every x."""
        terms = self._part("step", step.device)
        parameters = torch.cat([known.new_ones(len(known), 1), known, unknown], 1).index_select(1, terms.parameter)
        return torch.linalg.vecdot(parameters, step.index_select(1, terms.column) * terms.factor)

    def g(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        terms = self._part("g", x.device)
        return terms.total(terms.values(x, known, unknown), len(self.rows))

    def size(self, x: Tensor, known: Tensor, unknown: Tensor) -> Tensor:
        return self._part("g", x.device).size(len(self.rows), self.domain.integer, x, known, unknown)

    def meets_known_rows(self, x: Tensor, known: Tensor) -> Tensor:
        terms, count = self._part("certain", x.device), len(self.certain)
        size = terms.size(count, self.domain.integer, x, known)
        return (terms.total(terms.values(x, known), count) <= TOLERANCE * size).all(1)

    def matrices(self, known: Tensor, unknown: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Dense `c` (B, N), `A` (B, all rows, N) and `b` (B, all rows), differentiable in the parameters."""
        terms, m, n = self._part("all", known.device), len(self.all_rows), len(self.variables)
        cells = known.new_zeros(len(known), (m + 1) * (n + 1))
        table = cells.index_add(1, terms.row * (n + 1) + terms.column, terms.entries(known, unknown))
        table = table.view(-1, m + 1, n + 1)
        return table[:, m, :n], table[:, :m, :n], -table[:, :m, n]

    def solve(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings) -> Solutions:
        """`tightening` is (M,), or (B, M) to give each instance its own."""
        count, m, n = len(known), len(self.all_rows), len(self.variables)
        room = np.zeros((count, m))
        room[:, self._tightened] = tightening
        for name, values in {"known": known, "unknown": unknown, "tightening": tightening}.items():
            require_finite(name, np.asarray(values))

        def solve(part: slice) -> Solutions:
            programs, constants = self._assembly.programs(known[part], unknown[part], room[part])
            solutions = solve_batch(programs, settings)
            solutions.objective += constants
            return solutions

        step = max(_CELLS // (len(self._assembly.pattern.rows) + m + n), 16)
        if count <= step:
            return solve(slice(count))
        solutions = Solutions.blank(count, n)
        for part in (slice(start, start + step) for start in range(0, count, step)):
            solutions.fill(part, solve(part))
        return solutions

    def to_data(self) -> dict[str, Any]:
        return {
            "class": "solvers.problems.LinearProblem",
            "variables": self.variables,
            "domain": [part.tolist() for part in self.domain],
            "all_rows": self.all_rows,
            "terms": [part.tolist() for part in self.terms],
            "known": {name: list(shape) for name, shape in self.known.items()},
            "unknown": {name: list(shape) for name, shape in self.unknown.items()},
            "maximise": self.maximise,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "LinearProblem":
        known, unknown = ({name: tuple(shape) for name, shape in data[key].items()} for key in ("known", "unknown"))
        terms = Terms.of(list(zip(*data["terms"], strict=True)))
        return cls(
            data["variables"], Domain.of(*data["domain"]), data["all_rows"], terms, known, unknown, data["maximise"]
        )
