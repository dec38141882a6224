"""Each network's own settings, and how it is built, scored on known tours and optimised.

B is the batch, N the nodes and T the steps that are scored in each tour.
"""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor

from datamodules.tsp import TourBatch
from datamodules.tsp.sources import MAX_TRAINING_NODES
from dtsp.base import TourNetwork
from dtsp.geometric import GeometricTransformer
from dtsp.landmark import LandmarkTransformer
from dtsp.local import LocalTransformer
from dtsp.losses import action_loss, successor_losses
from dtsp.metrics import lengths_of
from dtsp.network import PointerTransformer
from dtsp.optimizer import AveragedMuon, ReversibleScheduleFree
from dtsp.replanning import Replanner
from dtsp.returns import bound_returns, relaxed, returns_to_go
from dtsp.views import view_of
from solvers.tsp.bound import Relaxation
from surefoot_base.classes import path_of
from surefoot_base.errors import InputError, require

AnyNetwork = PointerTransformer | GeometricTransformer | LocalTransformer | LandmarkTransformer | TourNetwork
Optimizer = ReversibleScheduleFree | AveragedMuon
Pass = Callable[..., tuple[Tensor, Tensor]]
"""A network's forward pass, in the right precision. One that is told returns takes them by name."""
_SHAPE = ("width", "heads", "encoder_layers", "decoder_layers")
_FEWEST_MOVES = 6
"""Shorter paths leave the landmark network too little to learn."""


class Score(NamedTuple):
    actions: Tensor
    """(B,) the cross-entropy of the tours' moves"""
    predicted: Tensor
    """(B, T) the returns that the network expects"""
    returns: Tensor
    """(B, T) the true ones"""


@dataclass(frozen=True)
class Design(ABC):
    """The settings that every network has. `DecisionTransformer` describes them."""

    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    returns: Literal["length", "bound"]
    takes_returns: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in _SHAPE:
            self._check(name, getattr(self, name) >= 1, "at least 1")
        self._check("width", self.width % self.heads == 0, f"a multiple of model.heads, {self.heads}")
        self._check("returns", self.returns in ("length", "bound"), "length or bound")

    @abstractmethod
    def build(self) -> AnyNetwork:
        """A network with random weights."""

    def optimizer(self, network: AnyNetwork, **settings: Any) -> Optimizer:
        return ReversibleScheduleFree(network.parameters(), **settings)

    def returns_of(self, batch: TourBatch) -> Tensor:
        """The returns that the network would be told for these tours, in one row."""
        return self._whole_returns(batch)

    def score(self, run: Pass, batch: TourBatch, training: bool) -> Score:
        """How well the network foresees the batch's tours. Only in `training` may it draw random numbers."""
        standing = batch.tours[:, :-1]
        returns = self._whole_returns(batch).float().to(standing.device)[:, None].expand_as(standing)
        logits, predicted = run(batch.points, standing, returns=returns)
        return Score(action_loss(logits, batch.tours), predicted, returns)

    def _whole_returns(self, batch: TourBatch, relaxation: Relaxation | None = None) -> Tensor:
        lengths = lengths_of(batch.points, batch.tours)
        if self.returns == "length":
            return -lengths
        return bound_returns(lengths, (relaxation or relaxed(batch.points, edges=False)).bound)

    @property
    def _shape(self) -> tuple[int, int, int, int]:
        return self.width, self.heads, self.encoder_layers, self.decoder_layers

    def _check(self, name: str, holds: bool, expected: str) -> None:
        require(holds, f"model.{name}", getattr(self, name), expected)


@dataclass(frozen=True)
class Published(Design):
    """The paper's network."""

    nodes: int = 20
    """The size of the training instances."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check(
            "nodes", self.nodes in range(2, MAX_TRAINING_NODES + 1), f"one size, from 2 to {MAX_TRAINING_NODES}"
        )

    def build(self) -> PointerTransformer:
        return PointerTransformer(self.nodes, *self._shape)


@dataclass(frozen=True)
class Geometric(Design):
    """Our network that attends to all nodes, and can take help from the Held-Karp bound."""

    distance_terms: bool = True
    """Let it see distances. Only an ablation turns this off."""
    bound_edges: bool = False
    """Also let it see which edges the bound uses."""
    replanning: int = 0
    """Also let it see the bound of what is left, refreshed by this many steps before each move."""
    detours: float = 0.0
    """How readily training leaves a tour for a move that this bound favours, to learn the way back."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("bound_edges", self.distance_terms or not self.bound_edges, "false, unless it sees distances")
        self._check("replanning", self.replanning in range(1_001), "from 0 to 1000")
        self._check("replanning", self.bound_edges or not self.replanning, "0, unless model.bound_edges is true")
        self._check("detours", 0 <= self.detours <= 1, "from 0 to 1")
        self._check("detours", self.replanning > 0 or not self.detours, "0, unless model.replanning is above 0")

    def build(self) -> GeometricTransformer:
        return GeometricTransformer(*self._shape, self.distance_terms, self.bound_edges, self.replanning)

    def score(self, run: Pass, batch: TourBatch, training: bool) -> Score:
        if not self.bound_edges:
            return super().score(run, batch, training)
        relaxation = relaxed(batch.points, edges=True)
        tours, advice, outlooks = batch.tours, None, None
        if self.replanning:
            replanner = Replanner(batch.points, relaxation, self.replanning)
            tours, advice, outlooks = replanner.walk(tours, self.detours if training else 0.0)
        standing = tours[:, :-1]
        returns = self._whole_returns(batch, relaxation).float().to(standing.device)[:, None].expand_as(standing)
        logits, predicted = run(batch.points, standing, returns=returns, relaxation=relaxation, outlooks=outlooks)
        return Score(action_loss(logits, tours, advice), predicted, returns)


@dataclass(frozen=True)
class Local(Design):
    """Our network that looks at the nearest unvisited nodes, and learns soonest."""

    candidates: int = 10
    """It chooses among this many of the nearest unvisited nodes."""
    groups: int = 6
    """It sees the other unvisited nodes in this many groups."""
    scored_steps: int = 6
    """Training scores this many of a tour's steps, drawn at random."""
    horizon: int = 50
    """A step's return covers at most this many of the moves to come."""
    successor_weight: float = 1.5
    """The weight of also learning where the tour goes from each candidate."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("candidates", "groups", "scored_steps", "horizon"):
            self._check(name, getattr(self, name) in range(1, 1_001), "from 1 to 1000")
        self._check("successor_weight", 0 <= self.successor_weight < torch.inf, "at least 0")

    def build(self) -> LocalTransformer:
        return LocalTransformer(*self._shape, self.candidates, self.groups)

    def optimizer(self, network: AnyNetwork, **settings: Any) -> AveragedMuon:
        return AveragedMuon(network.parameters(), **settings)

    def returns_of(self, batch: TourBatch) -> Tensor:
        return self._returns_to_go(_stops(batch), self._steps(batch, training=False)).flatten()

    def score(self, run: Pass, batch: TourBatch, training: bool) -> Score:
        # With the nodes numbered in the tour's order, step t stands at node t, and node n is followed by n + 1.
        stops, steps = _stops(batch), self._steps(batch, training)
        returns, nodes = self._returns_to_go(stops, steps), stops.shape[1]
        current = steps.flatten().to(stops.device)
        unvisited = torch.arange(nodes, device=stops.device) > current[:, None]
        maps = stops.repeat_interleave(self.scored_steps, 0)
        view = view_of(maps, current, torch.zeros_like(current), unvisited, self.candidates, self.groups)
        logits, predicted = run(view, returns=returns.flatten())
        move, onward = successor_losses(logits, view, (view.nodes + 1) % nodes, self.candidates)
        actions = (move + self.successor_weight * onward).view_as(returns).mean(1)
        return Score(actions, predicted.view_as(returns), returns)

    def _steps(self, batch: TourBatch, training: bool) -> Tensor:
        """(B, T) one step from each of T equal parts of the tour, less its last step, which leaves no choice.

        They are on the CPU, whose generator draws them, since checkpoints keep that.
        """
        count, nodes = batch.tours.shape
        within = torch.rand(count, self.scored_steps) if training else torch.full((count, self.scored_steps), 0.5)
        shares = (torch.arange(self.scored_steps) + within) / self.scored_steps
        return (shares * (nodes - 2)).long()

    def _returns_to_go(self, stops: Tensor, steps: Tensor) -> Tensor:
        return returns_to_go(stops, steps, self.horizon, to_bound=self.returns == "bound")


@dataclass(frozen=True)
class Landmark(Design):
    """Our network that can teach itself. It has as many layers as the encoder and the decoder together."""

    takes_returns: ClassVar[bool] = False
    nearest: int = 14
    """It sees this many of the nearest unvisited nodes."""
    landmarks: int = 32
    """It sees the other unvisited nodes through this many of them."""
    balancing: int = 4
    """Sinkhorn steps toward a draft that enters each node once."""
    successor_weight: float = 1.5
    """The weight of the draft's later moves beside that of its first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("nearest", "landmarks"):
            self._check(name, getattr(self, name) in range(1, 1_001), "from 1 to 1000")
        self._check("balancing", self.balancing in range(101), "from 0 to 100")
        self._check("successor_weight", 0 <= self.successor_weight < torch.inf, "at least 0")

    def build(self) -> LandmarkTransformer:
        layers = self.encoder_layers + self.decoder_layers
        return LandmarkTransformer(self.width, self.heads, layers, self.nearest, self.landmarks, self.balancing)

    def optimizer(self, network: AnyNetwork, **settings: Any) -> AveragedMuon:
        return AveragedMuon(network.parameters(), **settings)

    def score(self, run: Pass, batch: TourBatch, training: bool) -> Score:
        """Of the last moves of each tour: a random number of them in `training`, and else two thirds."""
        stops = _stops(batch)
        nodes = stops.shape[1]
        moves = self._drawn_moves(nodes) if training else math.ceil(2 * nodes / 3)
        move, onward = run(torch.cat([stops[:, nodes - moves :], stops[:, :1]], 1))
        nothing = move.new_zeros(len(move), 1)
        return Score(move + self.successor_weight * onward, nothing, nothing)

    def _drawn_moves(self, nodes: int) -> int:
        """Paths that fit in the view are all as likely. Longer ones teach less, and are ever less likely."""
        moves = torch.arange(min(nodes, _FEWEST_MOVES), nodes + 1)
        chances = 1 / moves.clamp(min=self.nearest + self.landmarks)
        return int(moves[torch.multinomial(chances, 1)])


@dataclass(frozen=True)
class Own(Design):
    """A user's network, which is trained as the paper's is."""

    kind: type[TourNetwork]
    arguments: dict[str, Any]

    def build(self) -> TourNetwork:
        signature = inspect.signature(self.kind)
        shape = {name: getattr(self, name) for name in _SHAPE if name in signature.parameters}
        arguments = shape | self.arguments
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise InputError(f"model.network_args do not fit {path_of(self.kind)}: {error}.") from error
        return self.kind(**arguments)


DESIGNS: dict[str, type[Design]] = {
    "published": Published,
    "geometric": Geometric,
    "local": Local,
    "landmark": Landmark,
}


def _stops(batch: TourBatch) -> Tensor:
    """The points (B, N, 2) in the order of the tours."""
    return batch.points.gather(1, batch.tours[..., None].expand(-1, -1, 2))
