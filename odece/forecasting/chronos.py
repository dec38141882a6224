"""Chronos-2, a pretrained forecaster, for histories that are too short to learn from.

Each group and index value is a series of its own. Its unknowns are forecast together, from their latest values and
from the features and known columns. Shapes use S series, T steps, K unknown columns and Q quantiles.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from datamodules.series.layout import Layout
from odece.forecasting.forecaster import Forecaster
from surefoot_base.errors import InputError, require
from surefoot_base.files import digest_of

MODEL = "amazon/chronos-2"
_PUBLISHERS = ("amazon/", "autogluon/")
"""A checkpoint names its source, and may not have us download from just anyone. Other models come as folders."""
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_SPARSE = 0.1
"""A series is sparse if more than this share of its values are zero."""
_LONGEST_GAP = 512
"""Of a longer gap between the history and the future, in steps, whole cycles are left out."""


class Chronos(Forecaster):
    """Forecasts by Chronos-2, with no training. Its quantiles give the forecast and its spread.

    Args:
        source: The model's name on the Hugging Face hub, or a folder with its `config.json` and `model.safetensors`.
        revision: A commit on the hub, or the digest of a folder's weights. By default, what the first fit finds.
        context: How many of the latest steps it looks at. The time that a forecast takes grows in proportion.
    """

    tried_periods = 14

    def __init__(self, source: str | Path = MODEL, revision: str | None = None, context: int = 1024) -> None:
        require(isinstance(context, int) and 16 <= context <= 8192, "context", context, "from 16 to 8192 steps")
        self.from_hub = str(source).startswith(_PUBLISHERS) and not Path(source).is_dir()
        self.source = str(source) if self.from_hub else str(Path(source).expanduser().absolute())
        self.revision = revision
        self.context = context

    def __str__(self) -> str:
        return "Chronos-2"

    def take_layout(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, history: pd.DataFrame) -> None:
        """Nothing is learned. The model is fetched, and held to one revision from now on."""
        _require_extra()
        folder, self.revision = (_downloaded if self.from_hub else _checked)(self.source, self.revision)
        self._pipeline = _loaded(folder, self.revision)

    def predict(self, history: pd.DataFrame, future: pd.DataFrame) -> pd.DataFrame:
        unknowns = self.layout.unknown_columns
        rows = pd.concat([history, future], ignore_index=True)
        is_asked = np.arange(len(rows)) >= len(history)
        series = self._series_of(rows)
        steps, first_ahead = self._steps_of(rows, is_asked)
        used = (steps >= 0) & np.isin(series, series[is_asked])

        def laid_out(values: np.ndarray, blank: Any) -> np.ndarray:
            grid = np.full((series.max() + 1, steps.max() + 1, *values.shape[1:]), blank, values.dtype)
            grid[series[used], steps[used]] = values[used]
            return grid

        outcomes = laid_out(rows[unknowns].to_numpy(float), np.nan)[:, :first_ahead].swapaxes(1, 2)  # (S, K, T)
        covariates = {name: laid_out(rows[name].to_numpy(float), np.nan) for name in self._numeric_inputs}
        for feature in self.layout.categorical:
            covariates[feature.name] = laid_out(rows[feature.name].to_numpy(str), "")
        mean, spread = self._forecast(outcomes, covariates, steps.max() + 1 - first_ahead)
        asked = series[is_asked], slice(None), steps[is_asked] - first_ahead
        forecasts = dict(zip(unknowns, mean[asked].T, strict=True))
        spreads = {f"{name}_spread": values for name, values in zip(unknowns, spread[asked].T, strict=True)}
        return future.assign(**forecasts, **spreads)

    @property
    def _numeric_inputs(self) -> list[str]:
        return [*self.layout.numeric, *self.layout.known_columns]

    def _series_of(self, rows: pd.DataFrame) -> np.ndarray:
        keys = [*self.layout.timing.group, *self.layout.timing.index]
        return rows.groupby(keys, dropna=False, sort=False).ngroup().to_numpy() if keys else np.zeros(len(rows), int)

    def _steps_of(self, rows: pd.DataFrame, is_asked: np.ndarray) -> tuple[np.ndarray, int]:
        """Each row's step, counted from the start of the context, and the first step that must be forecast.

        Periods without rows keep their steps, so that the days and weeks stay in their rhythm.
        """
        clock = self.layout.clock
        times = rows[self.layout.timing.time].to_numpy("datetime64[s]")
        periods = clock.periods(times)
        steps = periods * self.layout.steps
        if clock.stepped:
            steps += np.searchsorted(clock.offsets, (times - clock.starts(periods)).astype(np.int64))
        first_asked = steps[is_asked].min()
        is_known = rows[self.layout.unknown_columns].notna().any(axis=1).to_numpy() & (steps < first_asked)
        first_ahead = steps[is_known].max() + 1 if is_known.any() else first_asked
        cycle = self.layout.steps * max(clock.seasons, default=1)
        left_out = max(first_asked - first_ahead - _LONGEST_GAP, 0) // cycle * cycle
        start = max(first_ahead - self.context, steps.min())
        is_ahead = steps >= first_ahead
        steps[is_ahead] -= left_out
        steps[is_ahead & (steps < first_ahead)] = start - 1
        return steps - start, int(first_ahead - start)

    def _forecast(
        self, outcomes: np.ndarray, covariates: dict[str, np.ndarray], ahead: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The forecasts and the standard deviations, each (S, K, ahead). They are NaN where no outcome was seen."""
        past = outcomes.shape[2]
        has_outcomes = ~np.isnan(outcomes).all(2)
        levels = np.array(self._pipeline.quantiles)
        quantiles = np.full((*outcomes.shape[:2], ahead, len(levels)), np.nan)  # (S, K, ahead, Q)
        chosen = np.flatnonzero(has_outcomes.any(1))
        inputs = [
            {
                "target": outcomes[series],
                "past_covariates": {name: values[series, :past] for name, values in covariates.items()},
                "future_covariates": {name: values[series, past:] for name, values in covariates.items()},
            }
            for series in chosen
        ]
        if inputs:
            # Where the processor has bfloat16, it is three times as fast, and moves forecasts by 1% of their errors.
            with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
                predicted = self._pipeline.predict(inputs, prediction_length=int(ahead), batch_size=64)
            quantiles[chosen] = np.stack([each.double().numpy().swapaxes(1, 2) for each in predicted])
        # The model makes up numbers for a series of blanks, and knows no floor under one that is never negative.
        quantiles[~has_outcomes] = np.nan
        never_negative = ~(outcomes < 0).any(2)
        quantiles[never_negative] = quantiles[never_negative].clip(min=0)
        is_sparse = (outcomes == 0).sum(2) > _SPARSE * (~np.isnan(outcomes)).sum(2)
        return _moments(levels, quantiles, is_sparse)


def _moments(levels: np.ndarray, quantiles: np.ndarray, is_sparse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The forecast and the standard deviation that `quantiles` (S, K, ahead, Q) give.

    The forecast is the mean of the central quantiles, since the tails are the least sure. A series with many zeros has
    most of its mean in the upper tail, so it takes all. The model's own "mean" is its median, which is far lower there.
    """
    weights = np.diff([0, *(levels[:-1] + levels[1:]) / 2, 1])
    mean = quantiles @ weights
    central = quantiles[..., np.abs(levels - 0.5) < 0.41].mean(3)
    spread = np.sqrt((quantiles - mean[..., None]) ** 2 @ weights)
    return np.where(is_sparse[..., None], mean, central), spread


def _require_extra() -> None:
    try:
        import chronos  # noqa: F401
    except ImportError as error:
        raise InputError(
            "The forecaster 'chronos' needs Surefoot's extra 'chronos'. Run `pip install chronos-forecasting`, or "
            "install `surefoot[chronos]`."
        ) from error


def _downloaded(name: str, revision: str | None) -> tuple[Path, str]:
    """The model's folder in the hub's cache, and its commit. A commit that is there already needs no network."""
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(name, _CONFIG, revision=revision)).parent
        hf_hub_download(name, _WEIGHTS, revision=folder.name)
    # The hub's client passes on the errors of whichever library it connects with.
    except Exception as error:
        which = f"{name!r} at the revision {revision}" if revision else repr(name)
        raise InputError(
            f"The model {which} cannot be fetched from the Hugging Face hub: {' '.join(str(error).split())[:200]} "
            "Without a network, give a folder that holds it, as in `chronos:FOLDER`."
        ) from error
    return folder, folder.name


def _checked(source: str, revision: str | None) -> tuple[Path, str]:
    """A user's folder, and the digest of its weights."""
    folder = Path(source)
    if lacking := [name for name in (_CONFIG, _WEIGHTS) if not (folder / name).is_file()]:
        raise InputError(f"{folder}: is no folder of a Chronos-2 model, since there is no {lacking[0]} in it.")
    digest = digest_of(folder / _WEIGHTS)
    if revision not in (None, digest):
        raise InputError(
            f"{folder}: holds other weights than those that the policy was fitted with. Put them back, or fit anew."
        )
    return folder, digest


@cache
def _loaded(folder: Path, revision: str) -> Any:
    """The model's class is fixed and its weights are no pickle, so no code comes with them."""
    from chronos.chronos2 import Chronos2Model, Chronos2Pipeline
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        model = Chronos2Model.from_pretrained(folder, use_safetensors=True, attn_implementation="sdpa")
    # Each of several libraries has errors of its own for a file that it cannot use.
    except Exception as error:
        raise InputError(f"{folder}: holds no usable Chronos-2 model: {' '.join(str(error).split())[:200]}") from error
    finally:
        if had_bars:
            logging.enable_progress_bar()
    return Chronos2Pipeline(model.eval())
