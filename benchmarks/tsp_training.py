"""Training speed at 100 nodes, and the paper's Table 9, on one thread: `python -m benchmarks.tsp_training`."""

from functools import partial

import torch
import yaml

from benchmarks.measuring import fastest, print_header, print_row
from datamodules.tsp import TourBatch
from dtsp import DecisionTransformer
from dtsp.augmentation import augmented
from dtsp.designs import Local
from solvers.tsp import heuristic_tours
from surefoot.cli.packaged_configs import packaged_config
from surefoot.reports import tours_paper as paper

BATCH = 16
"""That of `tsp100_fast.yaml`."""


def model_of(*configs: str, **options: object) -> DecisionTransformer:
    settings: dict[str, object] = {}
    for name in configs:
        settings |= yaml.safe_load(packaged_config(name).read_text())["model"]["init_args"]
    return DecisionTransformer(**settings | options)


def tours_a_second(model: DecisionTransformer, nodes: int, steps: int = 10) -> float:
    """Of whole training steps: augmentation, returns, both passes, clipping and the optimiser."""
    points = torch.rand(BATCH, nodes, 2)
    batch = TourBatch(points, torch.from_numpy(heuristic_tours(points.numpy(), "fi")), torch.full((BATCH,), torch.nan))
    optimizer = model.configure_optimizers()
    optimizer.train()

    def train() -> None:
        for _ in range(steps):
            seen = TourBatch(*augmented(*batch[:2]), batch.optima) if model.hparams["augment"] else batch
            optimizer.zero_grad()
            model._losses(seen, training=True)["loss"].mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()

    return steps * BATCH / fastest(train)


def training(nodes: int = 100) -> None:
    models = {
        "Geometric": model_of("tsp100_fast.yaml", "tsp/geometric.yaml"),
        "Published": model_of("tsp100.yaml", nodes=nodes),
        "Local": model_of("tsp100_fast.yaml"),
    }
    speeds = {name: tours_a_second(model, nodes) for name, model in models.items()}
    print_header("Network", "Tours a second", "Ratio", "Steps scored in a tour", "Steps a second")
    for name, speed in speeds.items():
        design = models[name].design
        scored = design.scored_steps if isinstance(design, Local) else nodes - 1
        print_row(name, f"{speed:.0f}", f"{speed / speeds['Geometric']:.1f}", scored, f"{speed * scored:,.0f}")


def one_tour() -> None:
    """The time does not depend on the weights, so the networks are untrained."""
    print_header("Seconds for one tour", *(f"N = {nodes}" for nodes in paper.SIZES))
    print_row("The paper, on an RTX 4090", *(f"{seconds:.2f}" for seconds in paper.PREDICTION_SECONDS))
    for name, config in (("The published network", "tsp{}.yaml"), ("The local network", "tsp{}_fast.yaml")):
        models = {nodes: model_of(config.format(nodes), nodes=nodes).eval() for nodes in paper.SIZES}
        print_row(name, *(f"{fastest(partial(model, torch.rand(1, n, 2)), 5):.3f}" for n, model in models.items()))


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    training()
    one_tour()


if __name__ == "__main__":
    main()
