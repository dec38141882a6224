"""One routing problem, as a file states it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solvers.tsp.distances import EARTH_RADIUS_KM, distance_matrix, geo_degrees, tour_lengths
from surefoot_base.errors import InputError


@dataclass(frozen=True, eq=False)
class Instance:
    """Nodes and the distances between them. A tour is an array of positions in `ids`, counted from 0.

    Attributes:
        name: What the file calls the instance.
        ids: What the file calls each node.
        points: Coordinates (N, 2). Beside `weights` they only serve for drawing, and may be missing.
        rule: How coordinates give distances: a key of `solvers.tsp.distances.RULES`.
        weights: Distances (N, N), where the file lists them.
        fixed_edges: Pairs of positions that a tour must join.
    """

    name: str
    ids: Sequence[int | str]
    points: np.ndarray | None = None
    rule: str = "euclidean"
    weights: np.ndarray | None = None
    fixed_edges: Sequence[tuple[int, int]] = ()

    def __len__(self) -> int:
        return len(self.ids)

    def distances(self) -> np.ndarray:
        """The table (N, N), by the instance's own rule."""
        return self.weights if self.weights is not None else distance_matrix(self._coordinates(), self.rule)

    def length(self, tour: np.ndarray) -> float:
        """The length of the closed tour (N,), in the instance's own units."""
        if len(tour) == 1:
            return 0.0
        if self.weights is not None:
            return float(self.weights[tour, np.roll(tour, -1)].sum())
        return float(tour_lengths(self._coordinates(), tour, self.rule))

    def plane(self) -> np.ndarray:
        """The nodes (N, 2) on a flat map. Places on the globe become kilometres east and north of their centre."""
        points = self._coordinates()
        if self.rule not in ("GEO", "great_circle"):
            return points
        latitude, longitude = np.radians(geo_degrees(points) if self.rule == "GEO" else points).T
        unit = np.stack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)])
        x, y, z = unit.mean(1)
        up, along = np.arctan2(z, np.hypot(x, y)), longitude - np.arctan2(y, x)
        # The azimuthal equidistant projection, which has no seam at the date line.
        east = np.cos(latitude) * np.sin(along)
        north = np.cos(up) * np.sin(latitude) - np.sin(up) * np.cos(latitude) * np.cos(along)
        ahead = np.sin(up) * np.sin(latitude) + np.cos(up) * np.cos(latitude) * np.cos(along)
        angle, bearing = np.arctan2(np.hypot(east, north), ahead), np.arctan2(east, north)
        return EARTH_RADIUS_KM * np.stack([angle * np.sin(bearing), angle * np.cos(bearing)], axis=1)

    def _coordinates(self) -> np.ndarray:
        if self.points is None:
            raise InputError(f"{self.name} has no coordinates.")
        return self.points
