"""The smoothed optimum of a linear program: argmin of `c @ x - mu * sum(log(slack))` over its rows and bounds.

Damped Newton steps follow the central path from a large weight down to `mu`, and never leave the interior.
"""

import numpy as np

from solvers.compiled import kernel

FAR = 1e7
"""Stands for an infinite bound, without which a variable that costs nothing would have no smoothed optimum."""
_MOST_STEPS = 500


@kernel
def centres(
    c: np.ndarray, G: np.ndarray, h: np.ndarray, lower: np.ndarray, upper: np.ndarray, mu: float
) -> tuple[np.ndarray, np.ndarray]:
    """The optima (B, N), and whether each program has an interior (B,). `G` is (B, M, N); the bounds are (B, N)."""
    x, solved = np.empty_like(c), np.zeros(len(c), np.bool_)
    for k in range(len(c)):
        inset = np.minimum(1.0, (upper[k] - lower[k]) / 2)
        x[k] = np.minimum(np.maximum(0.0, lower[k] + inset), upper[k] - inset)
        if inset.min() > 0 and _enter(G[k], h[k], lower[k], upper[k], x[k]):
            solved[k] = _follow(c[k], G[k], h[k], lower[k], upper[k], mu, -np.inf, x[k])
    return x, solved


@kernel
def inverse_hessian(
    G: np.ndarray, slack: np.ndarray, below: np.ndarray, above: np.ndarray, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`v = H^-1 @ vector` and `G @ v / slack`, at `mu` = 1, given the slacks of one instance's rows and bounds."""
    m, n = G.shape
    diagonal, scaled = below**-2 + above**-2, G / slack.reshape(m, 1)
    if m >= n or np.minimum(below, above).max() > FAR / 100:
        v = _solve_positive(scaled.T, np.ones(m), diagonal, vector)
        return v, _times(scaled, v)
    # With few rows Woodbury's identity is far quicker, but it needs each variable to feel a bound.
    plain = vector / diagonal
    weights = _solve_positive(scaled, 1 / diagonal, np.ones(m), _times(scaled, plain))
    return plain - _times(scaled.T, weights) / diagonal, weights


@kernel
def _enter(G: np.ndarray, h: np.ndarray, lower: np.ndarray, upper: np.ndarray, x: np.ndarray) -> bool:
    """Move `x` inside the rows, by minimising an excess e subject to `G @ x - e <= h` until it is negative."""
    m, n = G.shape
    if (_times(G, x) < h).all():
        return True
    wide, sides = np.full((m, n + 1), -1.0), np.empty(m)
    for i in range(m):
        unit = max(np.abs(G[i]).max(), 1e-12)
        wide[i, :n], sides[i] = G[i] / unit, h[i] / unit
    excess = 2 * (_times(wide[:, :n].copy(), x) - sides).max() + 1
    point, cost = np.append(x, excess), np.append(np.zeros(n), 1.0)
    _follow(cost, wide, sides, np.append(lower, -excess), np.append(upper, 2 * excess), 1e-10, 0.0, point)
    if point[n] < 0:
        x[:] = point[:n]
    return point[n] < 0


@kernel
def _follow(
    c: np.ndarray,
    G: np.ndarray,
    h: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    mu: float,
    enough: float,
    x: np.ndarray,
) -> bool:
    """Move an interior `x` to the optimum, or until its cost is below `enough`. False if it does not settle."""
    weight, decrement = max(mu, np.abs(c * x).sum() / (len(h) + 2 * len(x))), np.inf
    for _ in range(_MOST_STEPS):
        slack, below, above = h - _times(G, x), x - lower, upper - x
        gradient = c / weight + _times(G.T, 1 / slack) - 1 / below + 1 / above
        step, _ = inverse_hessian(G, slack, below, above, gradient)
        decrement = np.sqrt(abs((gradient * step).sum()))
        if not np.isfinite(decrement) or slack.min() <= 0:
            return False
        if (weight == mu and decrement < 1e-7) or (c * x).sum() < enough:
            return True
        if decrement > 0.25:
            x -= step / (1 + decrement)
        else:
            x -= step
            weight = max(mu, 0.2 * weight)
    # Rounding can hold the decrement above its target when the slacks are tiny.
    return weight == mu and decrement < 1e-3


@kernel
def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """At these sizes a call to BLAS costs more than the product."""
    product = np.zeros(len(matrix))
    for i in range(len(matrix)):
        for j in range(len(vector)):
            product[i] += matrix[i, j] * vector[j]
    return product


@kernel
def _solve_positive(rows: np.ndarray, weights: np.ndarray, diagonal: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Solve `(rows @ diag(weights) @ rows.T + diag(diagonal)) @ y = vector` by Cholesky's method."""
    size, y = len(rows), vector.copy()
    factor = np.diag(diagonal)
    for i in range(size):
        for j in range(i + 1):
            entry = factor[i, j]
            for k in range(len(weights)):
                entry += rows[i, k] * weights[k] * rows[j, k]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            factor[i, j] = entry / factor[j, j] if j < i else np.sqrt(max(entry, diagonal[i]))
        for j in range(i):
            y[i] -= factor[i, j] * y[j]
        y[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            y[i] -= factor[j, i] * y[j]
        y[i] /= factor[i, i]
    return y
