"""Cached decoding and compiled annealing, on one thread: `python -m benchmarks.tsp_speed`."""

import random

import numpy as np
import torch
from simanneal import Annealer

from benchmarks.measuring import fastest, print_header, print_row
from dtsp import DecisionTransformer
from dtsp.decoding import decode
from solvers.tsp import distance_matrix
from solvers.tsp.annealing import anneal, schedule


class Uncached:
    """A rollout that runs the whole network three times a step, as the paper's code does."""

    def __init__(self, network) -> None:
        self.network = network

    def begin(self, points: torch.Tensor, tours: int) -> "Uncached":
        self.points, self.tours, self.returns = points, [], []
        return self

    def observe(self, current: torch.Tensor) -> torch.Tensor:
        self.tours.append(current)
        self.returns.append(torch.zeros(len(current)))
        return self._pass()[1]

    def point(self, returns: torch.Tensor) -> torch.Tensor:
        self.returns[-1] = returns
        self._pass()
        return self._pass()[0]

    def _pass(self) -> list[torch.Tensor]:
        return [
            part[:, -1] for part in self.network(self.points, torch.stack(self.tours, 1), torch.stack(self.returns, 1))
        ]


class Swaps(Annealer):
    """The paper's use of the package: swap two positions, and measure the whole tour again."""

    copy_strategy, updates = "slice", 0

    def __init__(self, distances: np.ndarray) -> None:
        super().__init__(list(range(len(distances))))
        self.distances = distances.tolist()

    def move(self) -> None:
        a, b = random.randrange(len(self.state)), random.randrange(len(self.state))
        self.state[a], self.state[b] = self.state[b], self.state[a]

    def energy(self) -> float:
        return sum(self.distances[self.state[place - 1]][node] for place, node in enumerate(self.state))


def decoding(nodes: int = 50, batch: int = 32) -> None:
    torch.manual_seed(0)
    network, points = DecisionTransformer(nodes).network.eval(), torch.rand(batch, nodes, 2)
    tours = []
    ours, theirs = (
        fastest(lambda decoder=decoder: tours.append(decode(decoder, points)), repeats) / batch
        for decoder, repeats in ((network, 5), (Uncached(network), 1))
    )
    assert (tours[0] == tours[-1]).all(1).float().mean() > 0.9
    print_row(f"Decoding a tour, N = {nodes}", f"{1e3 * ours:.1f}", f"{1e3 * theirs:.0f}", f"{theirs / ours:.0f}")


def annealing(nodes: int) -> None:
    distances = distance_matrix(np.random.default_rng(0).random((nodes, 2)))
    package = Swaps(distances)
    package.Tmax, package.Tmin, package.steps = settings = schedule(distances)
    ours, theirs = fastest(lambda: anneal(distances, *settings, np.uint64(1)), 5), fastest(package.anneal, 1)
    print_row(f"Annealing a tour, N = {nodes}", f"{1e3 * ours:.1f}", f"{1e3 * theirs:,.0f}", f"{theirs / ours:,.0f}")


def main() -> None:
    torch.set_num_threads(1)
    print_header("Task", "Ours, ms", "Three passes a step, or simanneal, ms", "Ratio")
    decoding()
    for nodes in (20, 50, 100):
        annealing(nodes)


if __name__ == "__main__":
    main()
