import math
from types import SimpleNamespace

import pytest
import torch

from dtsp.decoding import Starts, decode
from dtsp.losses import action_loss, expectile_loss
from dtsp.network import PointerTransformer


def example(nodes=7, layers=2):
    torch.manual_seed(0)
    network = PointerTransformer(7, 16, 4, 2, layers)
    tours = torch.rand(3, nodes).argsort(1)
    return network, torch.rand(3, nodes, 2), tours, -4 * torch.rand(3, nodes - 1)


def as_in_the_paper(network, points, tours, returns):
    """Observation, return and action in turn, all through every block, under a square mask."""
    nodes = network.encode(points)
    path = torch.stack([each[tour] for each, tour in zip(nodes, tours, strict=True)])
    triples = torch.stack([path[:, :-1], network.return_tokens(returns), path[:, 1:]], dim=2)
    tokens = network.token_norm(triples + network.embed_step.weight[:, None]).flatten(1, 2)
    visible = torch.ones(tokens.shape[1], tokens.shape[1], dtype=torch.bool).tril()
    visible[:, 4::3] = False
    for block in network.decoder:
        tokens = block(tokens, block.memory(tokens), visible)
    return tokens[:, 1::3] @ nodes.mT / 4, network.return_head(tokens[:, ::3])[..., 0]


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_the_compact_layout_equals_the_papers(layers):
    network, points, tours, returns = example(layers=layers)
    expected = as_in_the_paper(network, points, tours, returns)
    torch.testing.assert_close(network(points, tours[:, :-1], returns), expected)


@pytest.mark.parametrize(("nodes", "layers"), [(7, 1), (7, 2), (7, 3), (2, 2), (12, 2)])
def test_cached_decoding_gives_the_logits_of_the_full_pass(nodes, layers):
    network, points, tours, returns = example(nodes, layers)
    logits, predicted = network(points, tours[:, :-1], returns)
    rollout = network.begin(points)
    for step in range(nodes - 1):
        torch.testing.assert_close(rollout.observe(tours[:, step]), predicted[:, step])
        torch.testing.assert_close(rollout.point(returns[:, step]), logits[:, step])


@pytest.mark.parametrize("step", range(5))
def test_no_step_sees_the_future(step):
    network, points, tours, returns = example()
    logits, predicted = network(points, tours[:, :-1], returns)
    tours[:, step + 1 :] = tours[:, step + 1 :].roll(1, 1)
    returns[:, step + 1 :] += 1
    new_logits, new_predicted = network(points, tours[:, :-1], returns)
    for old, new in ((logits, new_logits), (predicted, new_predicted)):
        torch.testing.assert_close(new[:, : step + 1], old[:, : step + 1])
        assert not torch.allclose(new[:, step + 1], old[:, step + 1])


@pytest.mark.parametrize(("changed", "pointers", "predictions"), [(0, range(6), range(1, 6)), (2, [2], [])])
def test_only_the_first_return_reaches_other_steps(changed, pointers, predictions):
    network, points, tours, returns = example()
    before = network(points, tours[:, :-1], returns)
    returns[:, changed] += 3
    logits, predicted = (new != old for new, old in zip(network(points, tours[:, :-1], returns), before, strict=True))
    assert logits.any(2).any(0).nonzero().flatten().tolist() == list(pointers)
    assert predicted.any(0).nonzero().flatten().tolist() == list(predictions)


def test_the_training_pass_is_one_graph_for_the_compiler():
    network, points, tours, returns = example()
    compiled = torch.compile(network, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(points, tours[:, :-1], returns), network(points, tours[:, :-1], returns))


def test_bf16_leaves_returns_and_logits_in_float32():
    network, points, tours, returns = example()
    exact = network(points, tours[:, :-1], returns)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(network(points, tours[:, :-1], returns), exact, atol=0.1, rtol=0)
        assert not torch.equal(network.return_tokens(returns), network.return_tokens(returns + 1e-4))
        assert decode(network, points).sort(1).values.tolist() == [list(range(7))] * 3


class Recorder:
    """Predicts the return -5, gives every node the same logit, and notes the returns that it is fed."""

    def __init__(self, logit=0.0):
        self.logit, self.fed = logit, []

    def begin(self, points, tours):
        return self

    def observe(self, current):
        return torch.tensor([-5.0])

    def point(self, returns):
        self.fed.append(returns.item())
        return torch.full((1, 4), self.logit)


@pytest.mark.parametrize(
    ("options", "fed"),
    [
        ({}, [-5, -5, -5]),
        ({"offset": 1}, [-4, -5, -5]),
        ({"fixed": 0.0}, [0, 0, 0]),
        ({"fixed": -2.0}, [-2, -2, -2]),
    ],
)
def test_decoding_feeds_the_chosen_return(options, fed):
    recorder = Recorder()
    decode(recorder, torch.rand(1, 4, 2), **options)
    assert recorder.fed == fed


@pytest.mark.parametrize("logit", [torch.nan, -torch.inf])
def test_a_diverged_model_still_gives_a_tour(logit):
    assert decode(Recorder(logit), torch.rand(1, 4, 2)).tolist() == [[0, 1, 2, 3]]


def test_cross_entropy_spreads_over_unvisited_nodes_only():
    loss = action_loss(torch.zeros(1, 3, 4), torch.tensor([[0, 2, 3, 1]]))
    assert loss.item() == pytest.approx(torch.tensor([3.0, 2.0, 1.0]).log().mean().item())


def test_the_expectile_punishes_a_low_prediction_more():
    losses = expectile_loss(torch.tensor([[-6.0], [-2.0]]), torch.tensor([[-4.0], [-4.0]]), alpha=0.99)
    assert losses.tolist() == pytest.approx([0.99 * 4, 0.01 * 4])


def test_the_expectile_is_a_mean_over_steps():
    assert expectile_loss(torch.zeros(1, 2), torch.tensor([[1.0, 3.0]]), alpha=0.5).item() == pytest.approx(2.5)


def test_advice_is_scored_in_the_place_of_the_tours_moves():
    logits = torch.tensor([[[1.0, 1, 3], [1, 1, 1]]]).log()
    loss = action_loss(logits, torch.tensor([[0, 1, 2]]), advice=torch.tensor([[2, 2]]))
    assert loss.item() == pytest.approx(-math.log(3 / 4) / 2)


def test_sampled_tours_follow_the_models_chances_and_the_others_are_greedy():
    chances, each = torch.tensor([0.0, 0.6, 0.3, 0.1]), 8000
    steady = SimpleNamespace(observe=torch.zeros_like, point=lambda _: chances.log().expand(each, 4))
    starts = Starts(torch.zeros(each, dtype=torch.long), torch.arange(each) >= 50, torch.Generator().manual_seed(0))
    tours = decode(SimpleNamespace(begin=lambda *_: steady), torch.rand(1, 4, 2), starts=starts)
    assert tours[:50].unique(dim=0).tolist() == [[0, 1, 2, 3]]
    assert (tours[50:, 1].bincount() / (each - 50)).tolist() == pytest.approx(chances.tolist(), abs=0.015)
