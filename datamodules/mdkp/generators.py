"""Synthetic multi-dimensional knapsacks, as the Odece experiments made them and as the paper's text describes them."""

from typing import Literal, NamedTuple

import numpy as np

Generator = Literal["experiments", "text"]


class Knapsacks(NamedTuple):
    features: np.ndarray
    """(K, F)"""
    values: np.ndarray
    """(K, N)"""
    weights: np.ndarray
    """(K, M, N)"""
    capacities: np.ndarray
    """(K, M)"""


class Law(NamedTuple):
    """What all instances of a seed share."""

    generator: Generator
    items: int
    rows: int
    features: int
    degree: int
    noise: float
    seed: int

    def unknown_weights(self, count: int, rng: np.random.Generator) -> Knapsacks:
        """Weights follow the features (Eq. 24), and capacities are known (Eq. 25)."""
        links = self._links(self.rows, self.items)
        features, values = self._features(count, rng), self._values(count, rng)
        signal = np.einsum("kf,inf->kin", features, links)
        totals = links.sum((1, 2)) * self._noise(rng, count, self.rows)
        if self.generator == "experiments":
            weights = np.ceil(100 * self._curve(signal) * self._noise(rng, count, 1, self.items)) / 10
            tightness = np.linspace(0.18, 0.22, self.rows) if self.rows > 1 else 0.2
            return Knapsacks(features, values, weights, np.ceil(10 * tightness * totals))
        weights = self._curve(signal) * self._noise(rng, count, self.rows, self.items)
        capacities = np.minimum(0.2 * totals, weights.sum(2) / 2)
        return Knapsacks(features, values, np.minimum(weights, capacities[:, :, None]), capacities)

    def unknown_capacities(self, count: int, rng: np.random.Generator) -> Knapsacks:
        """Capacities follow the features (Eq. 26), and weights are known."""
        features, values = self._features(count, rng), self._values(count, rng)
        weights = rng.uniform(1, 2, (count, self.rows, self.items)).round(2)
        share = self._curve(features @ self._links(self.rows).T) * self._noise(rng, count, self.rows)
        scale = 0.5 * self.items
        if self.generator == "experiments":
            capacities = np.floor(np.ceil(10 * scale * np.minimum(1, share)) / 10)
            return Knapsacks(np.round(scale * features), values, weights, capacities)
        capacities = np.minimum(scale * share, weights.sum(2) / 2)
        return Knapsacks(scale * features, values, np.minimum(weights, capacities[:, :, None]), capacities)

    def _links(self, *shape: int) -> np.ndarray:
        """The paper's B."""
        return np.random.default_rng([self.seed, 0]).binomial(1, 0.5, (*shape, self.features))

    def _features(self, count: int, rng: np.random.Generator) -> np.ndarray:
        draw = rng.uniform if self.generator == "experiments" else rng.normal
        return draw(0, 1, (count, self.features))

    def _values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.maximum(rng.gumbel(100, 20, (count, self.items)), 5)

    def _noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return rng.uniform(1 - self.noise, 1 + self.noise, shape)

    def _curve(self, signal: np.ndarray) -> np.ndarray:
        """The experiments add their 1 before dividing by 3.5^degree; the text adds it after."""
        power = (3 + signal / np.sqrt(self.features)) ** self.degree
        return (1 + power) / 3.5**self.degree if self.generator == "experiments" else 1 + power / 3.5**self.degree
