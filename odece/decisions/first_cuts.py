"""Where to cut beforehand, if each chain of recourse is a single row, as a period's buying and selling are.

Such a chain's cost depends on one sum of its links, and bends where that sum balances the row on some path. Cuts at a
few of those places state the cost so well that a search needs hardly any more.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from solvers.problems.derived import ONE
from solvers.recourse import NONE, Blocks

_QUANTILES = 7


class FirstCuts(NamedTuple):
    sides: csr_array
    """(chains, F + P) the terms of each row that hold no link"""
    leading: np.ndarray
    """One link of each chain, by which the sum is set."""
    factors: np.ndarray

    @classmethod
    def of(cls, blocks: Blocks, chains: np.ndarray) -> "FirstCuts | None":
        """None unless each of the `chains` is a single row, in which the links have fixed factors."""
        own = blocks.chains[chains]
        row, _, parameter, link = blocks.sides.T
        chain = np.asarray(np.searchsorted(blocks.rows[own], row))
        single = (blocks.chains[chains + 1] - own == 1) & (blocks.rows[own + 1] - blocks.rows[own] == 1)
        if not len(chains) or not single.all() or (parameter[link != NONE] != ONE).any():
            return None
        plain = np.isin(row, blocks.rows[own]) & (link == NONE)
        shape = len(chains), parameter.max() + 1
        sides = csr_array((blocks.side_factors[plain], (chain[plain], parameter[plain])), shape)
        linked = np.flatnonzero(link != NONE)
        leading = link[linked[np.unique(chain[linked], return_index=True)[1]]]
        factors = np.bincount(link[linked], blocks.side_factors[linked])[leading]
        return cls(sides, leading, factors) if factors.all() else None

    def links(self, fixed: np.ndarray, paths: np.ndarray, count: int) -> np.ndarray:
        """(K, B, count) values of the links that balance each row at some quantiles, and beyond both ends."""
        instances, _, samples = paths.shape
        of_fixed, of_paths = self.sides[:, : fixed.shape[1]], self.sides[:, fixed.shape[1] :]
        used = paths[:, : of_paths.shape[1]].swapaxes(0, 1).reshape(of_paths.shape[1], instances * samples)
        sides = np.sort((of_paths @ used).reshape(-1, instances, samples), 2)  # (chains, B, S)
        sides += (of_fixed @ fixed.T[: of_fixed.shape[1]])[..., None]
        inner = sides[..., (2 * np.arange(_QUANTILES) + 1) * samples // (2 * _QUANTILES)]
        # A cut exactly at a bend could take the slope of either side.
        nudge = 1e-3 * (np.abs(sides).max((0, 2), keepdims=True) + 1e-6)
        places = np.concatenate([sides[..., :1] - nudge, inner + nudge / 2, sides[..., -1:] + nudge], 2)
        links = np.zeros((_QUANTILES + 2, instances, count))
        links[..., self.leading] = -places.T / self.factors
        return links
