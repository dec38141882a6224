"""Past instances beside their forecasts. A margin is learned from these, and a checkpoint keeps some of them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from datamodules.instances import Batch, Split
from odece.forecasting.predictors import Forecast

SEEN: tuple[Split, ...] = ("train", "validation")
"""The splits that trained or chose the forecaster. Their samples have true optima."""
_ERRORS = 500
"""A margin is estimated from at most this many instances."""
_MOST_STRETCH = 5


class Sample(NamedTuple):
    forecast: Forecast
    batch: Batch

    @property
    def size(self) -> int:
        return len(self.batch.known)

    def take(self, places: Any) -> "Sample":
        mean, spread = self.forecast
        return Sample(Forecast(mean[places], None if spread is None else spread[places]), self.batch.take(places))

    def thinned(self, most: int) -> "Sample":
        """At most that many of the instances, evenly spaced."""
        return self if self.size <= most else self.take(torch.arange(most) * self.size // most)

    def without_optima(self) -> "Sample":
        return self._replace(batch=self.batch._replace(solution=self.batch.solution[:, :0].clone()))

    def error_sizes(self) -> Tensor:
        """(B, U) in spreads, where the forecast has them."""
        mean, spread = self.forecast
        return (self.batch.unknown - mean).abs() / (1 if spread is None else spread.clamp(min=1e-30))


Samples = Mapping[Split, Sample]


def pooled(samples: Iterable[Sample]) -> Sample:
    """The instances of several samples, without their optima."""
    forecasts, batches = zip(*(sample.without_optima() for sample in samples), strict=True)
    return Sample(Forecast.joined(forecasts), Batch(*map(torch.cat, zip(*batches, strict=True))))


def held_out_errors(samples: Samples) -> Sample:
    """Instances whose errors are like those of new ones.

    Where the held-out instances are few, the others join them. A forecaster errs less on what it has seen, so their
    errors are first stretched to the size of the held-out ones.
    """
    fresh = pooled(sample for split, sample in samples.items() if split not in SEEN)
    if fresh.size >= _ERRORS:
        return fresh.thinned(_ERRORS)
    seen = pooled(samples[split] for split in SEEN).thinned(_ERRORS - fresh.size)
    # The largest errors are cut down, since a few of them would decide the ratio.
    fresh_sizes, seen_sizes = fresh.error_sizes(), seen.error_sizes()
    limit = torch.cat([fresh_sizes, seen_sizes]).quantile(0.95, 0)
    ratios = fresh_sizes.minimum(limit).mean(0) / seen_sizes.minimum(limit).mean(0)
    stretch = max(1.0, float(ratios.nanmean().nan_to_num(1)))
    if stretch > _MOST_STRETCH:
        # The forecaster knows these instances by heart.
        return fresh
    stretched = seen.batch.unknown.lerp(seen.forecast.mean, stretch)
    return pooled([fresh, seen._replace(forecast=seen.forecast._replace(mean=stretched))])
