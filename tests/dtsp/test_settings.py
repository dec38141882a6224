import pytest

from dtsp import DecisionTransformer
from dtsp.designs import Geometric
from surefoot_base.errors import InputError


def test_short_arguments_and_network_args_give_the_same_network():
    own = {"bound_edges": True, "replanning": 3, "detours": 0.5}
    short, nested = (DecisionTransformer(network="geometric", **given) for given in (own, {"network_args": own}))
    assert short.design == nested.design == Geometric(128, 8, 2, 2, "length", True, True, 3, 0.5)
    assert len(DecisionTransformer(network_args={"nodes": 7}).network.embed_step.weight) == 6


def test_an_option_of_the_geometric_network_still_works_on_the_fast_configs():
    with pytest.warns(UserWarning, match="model.bound_edges selects the geometric network"):
        assert DecisionTransformer(network="local", bound_edges=True).network.bound_edges


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": "local", "network_args": {"candidate": 5}}, "no such setting.*candidates"),
        ({"network": "geometric", "network_args": {"horizon": 5}}, "The geometric network's are distance_terms"),
        ({"network": "local", "network_args": {"groups": 2.5}}, "groups must be a whole number"),
        ({"network": "local", "network_args": {"groups": "many"}}, "groups must be a whole number"),
        ({"network": "local", "network_args": {"groups": 0}}, "groups must be from 1"),
        ({"nodes": 50, "network_args": {"nodes": 30}}, "the same as model.nodes"),
        ({"bound_edges": True}, "unless model.network is geometric"),
        ({"network": "geometric", "replanning": 2}, "unless model.bound_edges"),
    ],
)
def test_a_setting_that_does_not_fit_its_network_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DecisionTransformer(**settings)
