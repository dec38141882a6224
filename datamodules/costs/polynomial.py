"""The law from features to parameters of Elmachtoub and Grigas, with the scaling that PyEPO gives it."""

from typing import NamedTuple

import numpy as np


class Polynomial(NamedTuple):
    """A parameter is ((B x / sqrt(F) + 3)^degree + 1) / 3.5^degree times noise, for F standard normal features x."""

    features: int
    degree: int
    noise: float
    """The noise is uniform, from 1 less this to 1 plus this."""
    seed: int

    def links(self, parameters: int) -> np.ndarray:
        """(parameters, F) the matrix B of fair zeros and ones, which all instances of a seed share."""
        return np.random.default_rng([self.seed, 0]).binomial(1, 0.5, (parameters, self.features))

    def draw(self, count: int, parameters: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The features (count, F) and the parameters (count, parameters) of some instances."""
        features = rng.normal(size=(count, self.features))
        signal = features @ self.links(parameters).T / np.sqrt(self.features)
        means = ((signal + 3) ** self.degree + 1) / 3.5**self.degree
        return features, means * rng.uniform(1 - self.noise, 1 + self.noise, means.shape)
