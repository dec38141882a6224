"""The risk of a task without time: a margin that held-out instances certify or, failing that, estimate."""

import copy
import warnings
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy.special import stdtrit

from datamodules.instances import Batch, Measure, Split
from odece.decisions.rule import Rule
from odece.forecasting.predictors import Forecast
from odece.risk.certificate import CannotCertify, Certificate, certify
from odece.risk.checks import Refuted, require_upheld
from odece.risk.samples import SEEN, Sample, Samples, held_out_errors
from odece.risk.tradeoff import TradeOff
from odece.risk.trial import Trial
from surefoot_base.checkpoints import plain
from surefoot_base.errors import InputError

DEFAULT_RISK = 0.05
_ENOUGH_FAILURES = 5
"""A validation split can place a margin if at least this many of its plans may fail."""
_KEPT_NUMBERS = 200_000
"""A checkpoint keeps about this many numbers of each split."""
_FEWEST_KEPT, _MOST_KEPT = 100, 2000


class Certified:
    """Sets the margin of a rule, and says what is known of its risk."""

    def __init__(self, rule: Rule, measure: Measure) -> None:
        self.rule = rule
        self.measure = measure
        self.risk: float | None = None
        self.confidence: float | None = None
        self.certificate: Certificate | None = None
        self.caveat: str | None = None
        """What stands in the place of a certificate."""
        self.samples: dict[Split, Sample] = {}
        """Some instances of each split, for margins that are asked for later. Checkpoints before format 3 have none."""

    def curve(self, sample: Sample, rule: Rule | None = None) -> TradeOff:
        rule = rule or self.rule
        outlook = partial(rule.outlook, sample.forecast, sample.batch.known)
        return Trial(rule.planner, outlook, sample.batch, self.measure).curve()

    def prepare(self, samples: Samples, risk: float | None) -> None:
        """Set the margin's units, the start of a certificate's search, and the validation margin for `risk`."""
        self.risk = risk
        self.certificate = self.confidence = self.caveat = None
        self.rule.measure(*(samples[split] for split in SEEN))
        if self.rule.problem.rows:
            curve = self.curve(samples["validation"])
            self.rule.margin.start.fill_(curve.safest())
            if risk is not None:
                self.rule.margin.size.fill_(curve.matched(risk).margin)

    def settle(self, samples: Samples, confidence: float | None, scarce: bool, chronological: bool = False) -> None:
        """Certify the prepared risk, given a `confidence`. If that fails, estimate the margin from all the samples.

        Where instances are `scarce`, it is also estimated if the validation split was too small to place it.
        """
        self.confidence = confidence
        if self.risk is None or not self.rule.problem.rows:
            return
        if confidence is not None:
            try:
                self.certify(samples, self.risk, confidence)
            except CannotCertify as error:
                if chronological and isinstance(error, Refuted):
                    raise
                warnings.warn(f"{error} {self._estimate(samples, self.risk)}", stacklevel=2)
        elif scarce and self.risk * samples["validation"].size < _ENOUGH_FAILURES:
            self._estimate(samples, self.risk)

    def certify(self, samples: Samples, risk: float, confidence: float) -> TradeOff:
        """Take the smallest margin that the calibration split certifies, and return that split's curve."""
        if "calibration" not in samples:
            raise CannotCertify("No instances were held out for calibration.")
        curve = self.curve(samples["calibration"])
        certificate = certify(curve, float(self.rule.margin.start), risk, confidence)
        if "test" in samples:
            require_upheld(self.curve(samples["test"]).rate(certificate.margin), risk)
        self.rule.margin.size.fill_(certificate.margin)
        self.certificate = certificate
        self.risk = risk
        self.confidence = confidence
        self.caveat = None
        return curve

    def _estimate(self, samples: Samples, risk: float) -> str:
        curve = self.curve(held_out_errors(samples))
        self.rule.margin.size.fill_(margin := _margin_for(curve, risk))
        rate = curve.rate(margin)
        self.caveat = (
            f"The risk is not certified. The margin comes from the errors of {rate.instances} instances of all "
            f"splits, of which {rate.infeasibility:.1%} fail at it."
        )
        return self.caveat

    def breaches(self, sample: Sample, margin: float) -> np.ndarray:
        """(B,) by how many spreads each plan at this margin breaks its worst row. It is infinite with no plan."""
        forecast, batch = sample
        x, found = self.rule.solve(forecast, batch.known, margin)
        worst = (self.rule.problem.g(x, batch.known, batch.unknown) / self.rule.margin.row_spread).amax(1)
        # Rounding keeps the solver's noise from ranking rows that are met exactly.
        return worst.round(decimals=6).where(found, torch.inf).cpu().numpy()

    def keep(self, samples: Samples) -> None:
        """Keep as many of the samples' instances as suit a checkpoint."""
        self.samples = {}
        for split, sample in samples.items():
            sample = sample if split in SEEN else sample.without_optima()
            width = sum(part[0].numel() for part in (*sample.forecast, *sample.batch) if part is not None)
            self.samples[split] = sample.thinned(min(max(_KEPT_NUMBERS // width, _FEWEST_KEPT), _MOST_KEPT))
        vars(self).pop("_own_curve", None)

    def rule_for(self, risk: float | None, blanked: Samples | None = None) -> Rule:
        """The rule for another risk, or for the forecasts of `blanked` samples, which had to do without some inputs.

        The margin is estimated from held-out errors. The allowance for chance that a certificate has beyond such an
        estimate is added, so that a lower risk never gives a bolder plan. It fades as the risk grows.
        """
        risk = risk or self.risk
        if blanked is None and (risk == self.risk or not self.rule.problem.rows):
            return self.rule
        rule = copy.copy(self.rule)
        rule.margin = copy.deepcopy(self.rule.margin)
        if blanked is not None:
            rule.measure(*(blanked[split] for split in SEEN))
        if risk is None or not rule.problem.rows:
            return rule
        if self.risk is None:
            raise InputError("This policy has no margin to move. Give it one with `surefoot calibrate`.")
        allowance = float(self.rule.margin.size) - _margin_for(self._own_curve, self.risk)
        allowance *= min(1, self.risk / risk) * float((self.rule.margin.row_spread / rule.margin.row_spread).mean())
        curve = self._own_curve if blanked is None else self.curve(held_out_errors(blanked), rule)
        rule.margin.size.fill_(_margin_for(curve, risk) + allowance)
        return rule

    @cached_property
    def _own_curve(self) -> TradeOff | None:
        return self.curve(held_out_errors(self.samples)) if self.samples else None

    def promise(self) -> str:
        if not self.rule.problem.rows:
            return "No constraint can break, so the policy has no risk to state."
        if self.certificate is None:
            return self.caveat or "The risk is not certified. `surefoot calibrate` does that."
        return (
            f"The policy is certified for an infeasibility of at most {100 * self.certificate.risk:g}%"
            f"{' of uncertain rows' if self.measure == 'rows' else ''}, with "
            f"{100 * self.certificate.confidence:g}% confidence, on instances like those it was calibrated on."
        )

    def to_data(self) -> dict[str, Any]:
        return {
            "risk": plain(self.risk),
            "confidence": plain(self.confidence),
            "certificate": self.certificate and plain(self.certificate._asdict()),
            "caveat": self.caveat,
            "errors": self.rule.errors,
            "samples": {split: [list(part) for part in sample] for split, sample in self.samples.items()},
        }

    def restore(self, data: dict[str, Any]) -> None:
        self.risk = data["risk"]
        self.confidence = data["confidence"]
        self.certificate = data["certificate"] and Certificate(**data["certificate"])
        self.caveat = data["caveat"]
        self.rule.errors = data["errors"]
        self.keep({split: Sample(Forecast(*parts[0]), Batch(*parts[1])) for split, parts in data["samples"].items()})


def _margin_for(curve: TradeOff | None, risk: float) -> float:
    """The margin at which a new instance fails with a chance of `risk`.

    A new instance needs more margin than the k-th neediest of n with a chance of k / (n + 1). From the nearest such
    chance to the risk, or with no instances at all, the errors are taken to be like Student's t.
    """
    if curve is None:
        return _beyond(risk)
    count = curve.rate(2).instances
    rank = min(max(1, round(risk * (count + 1))), count)
    return curve.crossing((rank - 1) / count + 1e-9)[0] + _beyond(risk) - _beyond(rank / (count + 1))


def _beyond(chance: float) -> float:
    """The number of spreads that an error with fairly heavy tails exceeds with this chance."""
    return -float(stdtrit(10, chance))
