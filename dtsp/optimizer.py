"""Schedule-Free AdamW whose mode can be switched at any time without changing the run."""

import torch
from schedulefree import AdamWScheduleFree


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
