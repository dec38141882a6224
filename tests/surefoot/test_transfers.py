"""The GPU's path without a GPU: tensors on the CPU are marked as being elsewhere, and held to the rules of that."""

from unittest.mock import Mock, patch

import pytest
import torch
from lightning import Trainer
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import odece
from datamodules.costs import KnapsackValuesAndWeights
from datamodules.mdkp import KnapsackWeights
from datamodules.tsp import TSPDataModule
from dtsp import DecisionTransformer
from dtsp.routing import model_candidates
from odece.policies.building import start_predictor

ELSEWHERE = torch.device("cpu", 1)
OURS = {"network": "geometric", "returns": "bound", "augment": True, "bound_edges": True}


def marked(tensor):
    tensor.elsewhere = True
    return tensor


def is_marked(value):
    return isinstance(value, Tensor) and "elsewhere" in vars(value)


class Elsewhere(TorchFunctionMode):
    """Refuses to mix the two places, and counts the arrays that are fetched to the CPU."""

    fetched = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if function == Tensor.device.__get__ and is_marked(args[0]):
            return ELSEWHERE
        given = tree_leaves([args, kwargs])
        tensors = [value for value in given if isinstance(value, Tensor)]
        places = [value for value in given if isinstance(value, torch.device)]
        if name in ("to", "cpu"):
            there = places == [ELSEWHERE] if places or name == "cpu" else is_marked(tensors[-1])
            self.fetched += is_marked(args[0]) and not there
            moved = function(*args, **kwargs).clone()
            return marked(moved) if there else moved
        there = ELSEWHERE in places or any(map(is_marked, tensors))
        if there and not places and name != "copy_":
            # A GPU takes single numbers from the CPU, and indices.
            checked = [args[0], *tree_leaves(args[2:])] if name in ("__getitem__", "__setitem__") else tensors
            strays = [value for value in checked if isinstance(value, Tensor) and value.ndim and not is_marked(value)]
            assert not strays and name != "numpy", f"{name} mixes the CPU and the device"
        result = function(*args, **kwargs)
        for value in tree_leaves(result) if there and name != "copy_" else ():
            if isinstance(value, Tensor):
                marked(value)
        return result


def fetches_in_a_training_step(module, data, *callbacks):
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    Trainer(accelerator="cpu", max_steps=1, num_sanity_val_steps=0, callbacks=[*callbacks], **quiet).fit(module, data)
    module._apply(marked)._device = ELSEWHERE
    batch = next(iter(data.val_dataloader()))
    batch = type(batch)(*(marked(part.clone()) for part in batch))
    with Elsewhere() as mode, patch.object(module, "log"):
        module.training_step(batch, 1)
        fetched = mode.fetched
        module.validation_step(batch, 1)
        module.test_step(batch, 1)
        if isinstance(module, DecisionTransformer):
            assert len(list(model_candidates(module, [torch.rand(6, 2).numpy()], 20))) == 1
        else:
            start_predictor(module.predictor, data, module.descent, module.standardise)
            module.policy.finish(data, module.risk, module.confidence)
    return fetched


def test_the_marks_catch_a_stray_tensor():
    with Elsewhere(), pytest.raises(AssertionError, match="mixes"):
        marked(torch.ones(2)).square() + torch.arange(2)


@pytest.mark.parametrize(
    ("method", "settings", "fetches"),
    [
        (odece.Odece, {"penalty": 1}, 1),
        (odece.Recipe, {"regression_steps": 2}, 1),
        (odece.MSE, {}, 0),
        (odece.CombOptNet, {}, 1),
        (odece.SFL, {}, 0),
        (odece.TwoStageIntOpt, {"penalty": 1}, 10),  # The five arrays of each stage's program.
    ],
)
def test_decisions(method, settings, fetches):
    data = KnapsackWeights(items=8, train=32, validation=16)
    assert fetches_in_a_training_step(method(**settings), data, odece.SolverCallback()) == fetches


@pytest.mark.parametrize("method", [odece.SPOPlus, odece.PerturbedFenchelYoung])
def test_unknown_costs(method):
    data = KnapsackValuesAndWeights(items=8, train=32, validation=16)
    assert fetches_in_a_training_step(method(), data, odece.SolverCallback()) == 2  # One for each kind of loss.


@pytest.mark.parametrize(
    ("settings", "fetches"),
    [({"nodes": 6}, 0), (OURS, 1), (OURS | {"replanning": 2, "detours": 1.0}, 4), ({"network": "local"}, 1)],
)
def test_tours(settings, fetches):
    data = TSPDataModule(6, train_instances=8, val_instances=4, val_optima=2)
    assert fetches_in_a_training_step(DecisionTransformer(width=16, **settings), data) == fetches


class WithoutFloat64(Elsewhere):
    """As Apple's GPUs are."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        assert not any(is_marked(value) and value.dtype == torch.float64 for value in tree_leaves(result)), function
        return result


@pytest.mark.parametrize("settings", [{"nodes": 6}, OURS | {"replanning": 2}, {"network": "local", "returns": "bound"}])
def test_tours_keep_float64_off_a_device_that_lacks_it(settings, monkeypatch):
    monkeypatch.setattr("datamodules.tsp.devices.has_float64", lambda device: device != ELSEWHERE)
    module = DecisionTransformer(width=16, offsets=[0.1], **settings)
    data = TSPDataModule(6, train_instances=8, val_instances=4, val_optima=2)
    module.trainer = Mock(datamodule=data, strategy=Mock(root_device=ELSEWHERE))
    batch = next(iter(data.val_dataloader()))
    module.test_step(batch, 1)
    expected = module.moments.collect()["model_gap"]
    with WithoutFloat64(), patch.object(module, "log"), patch.object(module, "to"):
        module._apply(marked)
        module._device = ELSEWHERE
        batch = data.transfer_batch_to_device(batch, ELSEWHERE, 0)
        assert is_marked(batch.points) and not is_marked(module.chosen_offset) and not is_marked(module.moments.sums)
        module.training_step(batch, 1)
        module.finish(module.trainer)
        module.validation_step(batch, 1)
        assert module.moments.collect()["model_gap"] == pytest.approx(expected)
        module.test_step(batch, 1)
    assert module.chosen_offset.item() == 0.1
