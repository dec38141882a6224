"""Turns the parameters of a linear problem's instances into programs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from solvers.programs import Domain, Pattern, Programs


class Assembly:
    """Every number of a program is linear in the parameters, so one sparse product gives them all.

    The arguments are the fields of `Terms`, the number of rows before the objective, and the domain.
    """

    def __init__(self, terms: Sequence[np.ndarray], m: int, domain: Domain) -> None:
        row, column, parameter, factor = terms
        n = len(domain.lower)
        in_matrix = (row < m) & (column < n)
        cells, entry = np.unique((row * n + column)[in_matrix], return_inverse=True)
        self.pattern, self.domain = Pattern.of(cells // n, cells % n, m), domain
        # The numbers stand in this order: costs, the objective's constant, right-hand sides, entries.
        place = np.where(row == m, column, n + 1 + row)
        place[in_matrix] = n + 1 + m + entry
        signed = np.where((row < m) & (column == n), -factor, factor)
        shape = (n + 1 + m + len(cells), parameter.max(initial=0) + 1)
        self._weights = csr_array((signed, (place, parameter)), shape)

    def programs(self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray) -> tuple[Programs, np.ndarray]:
        """The programs, with `tightening` (B, all rows) taken off their sides, and their objectives' constants (B,)."""
        n, m = len(self.domain.lower), tightening.shape[1]
        parameters = np.concatenate([np.ones((1, len(known))), known.T, unknown.T])
        numbers = (self._weights @ parameters[: self._weights.shape[1]]).T
        c, entries = np.ascontiguousarray(numbers[:, :n]), np.ascontiguousarray(numbers[:, n + 1 + m :])
        b = np.ascontiguousarray(numbers[:, n + 1 : n + 1 + m] - tightening)
        return Programs(c, self.pattern, entries, b, self.domain), numbers[:, n]
