import pytest
import torch
from lightning import Trainer, seed_everything
from torch import nn

from datamodules.tsp import TSPDataModule
from dtsp import DecisionTransformer, TourNetwork, load_model
from surefoot_base.errors import InputError


class Legs(TourNetwork):
    """Scores each leg from its length and the return."""

    def __init__(self, width, bias=True):
        super().__init__()
        self.score = nn.Sequential(nn.Linear(2, width, bias), nn.ReLU(), nn.Linear(width, 1))
        self.expected = nn.Parameter(torch.zeros(()))

    def forward(self, points, tours, returns):
        standing = points.gather(1, tours[..., None].expand(-1, -1, 2))
        legs = torch.cdist(standing, points)
        features = torch.stack([legs, returns[..., None].expand_as(legs)], 3)
        return self.score(features)[..., 0], self.expected.expand_as(returns)


PATH = f"{__name__}.Legs"


def test_a_network_given_by_its_class_path_learns_and_opens_again(tmp_path):
    seed_everything(0, verbose=False)
    model = DecisionTransformer(network=PATH, width=8, network_args={"bias": False}, learning_rate=0.05)
    data = TSPDataModule(
        8, "nn", train_instances=1600, val_instances=4, test_instances=50, val_optima=0, test_optima=0, batch_size=16
    )
    trainer = Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False, devices=1)
    trainer.fit(model, data)
    trainer.save_checkpoint(tmp_path / "model.ckpt", weights_only=True)
    opened = load_model(tmp_path / "model.ckpt", "cpu")
    assert opened.network.score[0].weight.shape == (8, 2) and opened.network.score[0].bias is None
    points, nearest_neighbour, _ = data.splits("test")[0].head(50)
    assert (opened(points) == nearest_neighbour).all(1).float().mean() > 0.9


def test_every_step_is_told_the_first_prediction_plus_the_offset():
    model = DecisionTransformer(network=PATH, target="offset", offset=0.5)
    nn.init.constant_(model.network.expected, -3)
    told = []
    model.network.register_forward_pre_hook(lambda network, inputs: told.append(inputs[2]))
    model(torch.rand(1, 4, 2))
    assert told[-1].tolist() == [[-2.5] * 3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": PATH, "network_args": {"depth": 2}}, "do not fit .*Legs.*depth"),
        ({"network": "torch.nn.Linear"}, "not a subclass of TourNetwork"),
        ({"network": "locale"}, "model.network must be one of published"),
    ],
)
def test_a_network_that_cannot_be_built_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DecisionTransformer(**settings)
