import contextlib

import numpy as np
import pytest
import torch
from scipy.stats import binomtest, norm

from odece import Outcome
from odece.risk.certificate import CannotCertify, certify
from odece.risk.tradeoff import TradeOff


def curve(fails, count):
    """`fails(margin)` gives (count,) flags. Regret is a tenth of the margin."""

    def outcome(margin):
        ones = torch.ones(count, dtype=torch.float64)
        return Outcome(ones > 0, ~torch.from_numpy(fails(margin)), ones + margin / 10, ones)

    return TradeOff(outcome)


def steady(margin):
    return norm.sf(margin)


def just_unsafe(margin):
    """A long plateau a hair above the target, which tempts a search that tests many margins."""
    return 0.0 if margin >= 4 else 0.051


def bumpy(margin):
    return 0.06 if 2.2 < margin < 2.6 else norm.sf(margin)


@pytest.mark.parametrize("risk", [steady, just_unsafe, bumpy])
def test_certificates_are_wrong_no_more_often_than_the_confidence_allows(risk):
    """Failures are drawn afresh at each margin, which is the hardest case for multiple tests."""
    rng, wrong, margins = np.random.default_rng(0), 0, []
    for _ in range(200):
        margins.append(certify(curve(lambda t: rng.random(400) < risk(t), 400), 4, 0.05, 0.9).margin)
        wrong += risk(margins[-1]) > 0.05
    assert binomtest(int(wrong), 200, 0.1, alternative="greater").pvalue > 0.05
    assert min(margins) < 4


def test_it_takes_the_smallest_margin_that_passes():
    errors = norm.ppf((np.arange(1000) + 0.5) / 1000)
    certificate = certify(curve(lambda t: errors > t, 1000), 4, 0.05, 0.95)
    # Of 1,000 instances at most 38 may fail; 36 do at a margin of 1.8, and 40 at 1.75.
    assert (certificate.margin, certificate.failures) == (1.8, 36)


@pytest.mark.parametrize(("count", "passes"), [(58, False), (59, True)])
def test_it_says_how_many_instances_it_would_take(count, passes):
    flawless = curve(lambda t: np.full(count, t < 1), count)
    if passes:
        assert certify(flawless, 2, 0.05, 0.95).margin == 1
    else:
        with pytest.raises(CannotCertify, match="would take 59 instances"):
            certify(flawless, 2, 0.05, 0.95)


def test_it_says_when_more_instances_will_not_help():
    with pytest.raises(CannotCertify, match="More instances will not help"):
        certify(curve(lambda t: np.arange(100) < 20, 100), 2, 0.05, 0.95)


@pytest.mark.parametrize("shift", [-3, 0, 5])
def test_the_matched_point_is_where_the_curve_crosses_the_risk(shift):
    errors = norm.ppf((np.arange(2000) + 0.5) / 2000) + shift
    point = curve(lambda t: errors > t, 2000).matched(0.05)
    assert point.margin == pytest.approx(1.645 + shift, abs=0.01)
    assert (point.infeasibility, point.regret) == pytest.approx((0.05, point.margin / 10))


def test_a_start_so_wide_that_it_leaves_no_solution_is_not_the_end():
    errors = norm.ppf((np.arange(300) + 0.5) / 300)
    certificate = certify(curve(lambda t: (errors > t) | (t > 3.2), 300), 6, 0.1, 0.95)
    assert 1.4 < certificate.margin < 1.9 and certificate.failures < 20


def test_further_starts_keep_the_confidence():
    """Every margin is a hair unsafe, so every certificate is wrong."""
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(1000):
        with contextlib.suppress(CannotCertify):
            wrong += bool(certify(curve(lambda t: rng.random(60) < 0.101, 60), 6, 0.1, 0.9))
    assert wrong > 0 and binomtest(wrong, 1000, 0.1, alternative="greater").pvalue > 0.05
