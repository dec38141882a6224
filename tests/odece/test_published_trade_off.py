"""The paper's Table 1, on its task and with its settings, but for one seed and half its epochs."""

import pytest
import torch
from lightning import Trainer

import odece
from datamodules.mdkp import KnapsackWeights


@pytest.fixture(scope="module")
def data():
    return KnapsackWeights(seed=11, validation=8, test=300)


@pytest.mark.parametrize(
    ("alpha", "infeasibility", "regret"),
    [(0.2, 0.949, 0.017), (None, 0.333, 0.063), (0.8, 0.045, 0.139)],
    ids=["bold", "least squares", "cautious"],
)
def test_alpha_trades_regret_for_feasibility_as_in_table_1(data, alpha, infeasibility, regret):
    torch.manual_seed(11)
    model = odece.Odece(alpha=alpha, learning_rate=0.05) if alpha else odece.MSE(learning_rate=0.05)
    trainer = Trainer(
        accelerator="cpu",
        max_epochs=10,
        gradient_clip_val=0.5 if alpha else None,
        callbacks=[odece.SolverCallback()],
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(model, data)
    (figures,) = trainer.test(model, data, verbose=False)
    # The three rows lie so far apart that these bands do not overlap.
    assert figures["test/infeasibility"] == pytest.approx(infeasibility, abs=0.1)
    assert figures["test/regret"] == pytest.approx(regret, rel=0.35)
