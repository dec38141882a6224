"""Optimisers that keep an average of the weights, and can switch to it at any time without changing the run."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from schedulefree import AdamWScheduleFree
from torch import Tensor

_RECENCY = 12
"""Muon's average is mostly of the last 1 / _RECENCY of the steps so far."""


class ReversibleScheduleFree(AdamWScheduleFree):
    """In `train` mode the parameters hold the training iterate, and in `eval` mode the average that is worth keeping.

    The library recomputes each from the other, so every validation or checkpoint leaves its own rounding errors. Here
    the iterate waits in the optimiser's state instead, and comes back bit for bit, also from a checkpoint.
    """

    @torch.no_grad()
    def eval(self) -> None:
        for group in self.param_groups:
            if group["train_mode"]:
                for parameter in group["params"]:
                    if parameter in self.state:
                        self.state[parameter]["iterate"] = parameter.clone()
        super().eval()

    @torch.no_grad()
    def train(self) -> None:
        super().train()
        for parameter, state in self.state.items():
            if "iterate" in state:
                parameter.copy_(state.pop("iterate"))


class AveragedMuon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024) for matrices, Adam for the other parameters, and a running average of the weights.

    Muon steps along the momentum with all its singular values set near 1. The rate never falls, and the average does
    the work of a schedule, so a run may stop at any time. `train` and `eval` switch as in `ReversibleScheduleFree`.
    torch's own Muon computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, warmup_steps: int) -> None:
        shared = {"lr": lr, "weight_decay": weight_decay, "warmup_steps": warmup_steps, "steps": 0, "train_mode": True}
        super().__init__(parameters, shared)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                group["steps"] += 1
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self._update(parameter, parameter.grad, group)
        return loss

    def train(self) -> None:
        self._switch(True)

    def eval(self) -> None:
        self._switch(False)

    def _update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, steps = self.state[parameter], group["steps"]
        if not state:
            state.update({name: torch.zeros_like(parameter) for name in ("momentum", "squares", "waiting")})
        rate = group["lr"] * min(1, steps / (group["warmup_steps"] + 1))
        momentum = state["momentum"].lerp_(gradient, 0.1)
        if parameter.ndim == 2 and min(parameter.shape) > 1:
            # This scale gives a step about the size of Adam's.
            direction = _orthogonalised(gradient.lerp(momentum, 0.9)) * (0.2 * max(parameter.shape) ** 0.5)
            parameter.mul_(1 - rate * group["weight_decay"])
        else:
            squares = state["squares"].lerp_(gradient.square(), 0.01) / (1 - 0.99**steps)
            direction = momentum / (squares.sqrt_() + 1e-8)
        parameter.sub_(direction, alpha=rate)
        state["waiting"].lerp_(parameter, _RECENCY / (steps + _RECENCY - 1))

    @torch.no_grad()
    def _switch(self, train_mode: bool) -> None:
        """Exchange the parameters with those that wait: the average during training, and else the iterate."""
        for group in self.param_groups:
            if group["train_mode"] != train_mode:
                group["train_mode"] = train_mode
                for parameter in group["params"]:
                    if state := self.state.get(parameter):
                        held = parameter.clone()
                        parameter.copy_(state["waiting"])
                        state["waiting"] = held


def _orthogonalised(matrix: Tensor) -> Tensor:
    """By five Newton-Schulz steps, with Muon's published coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
