"""Warnings about the new rows of a task with time, in the light of the `history` that a model has."""

import warnings

import numpy as np

from datamodules.outliers import usual_range, warn_of_strangers
from datamodules.readers.table import Table
from datamodules.series.layout import Layout
from datamodules.series.panel import Panel
from datamodules.series.reading import first_time, locate, warn_of_missing_outcomes, whose

_LONG = 28
"""A gap of more periods than this is no holiday."""


def check_asked(layout: Layout, history: Panel, asked: Panel, table: Table) -> None:
    """For rows that are to be decided."""
    warn_of_strangers(table, layout.ranges)
    _warn_of_gaps(layout, asked, table)
    if layout.timing.index:
        _warn_of_missing_levels(layout, table)
    _warn_if_stale(layout, history, asked)


def check_observed(layout: Layout, history: Panel, observed: Panel, table: Table) -> None:
    """For rows with their outcomes, which the model is about to take in."""
    outcomes = np.moveaxis(history.values[..., layout.first_unknown :], 3, 0)
    ranges = layout.ranges | dict(zip(layout.unknown_columns, map(usual_range, outcomes), strict=True))
    warn_of_strangers(table, ranges, "If it is a slip, update again with the row corrected, which replaces it.")
    warn_of_missing_outcomes(layout, observed, table)
    known, new = (panel.first + np.flatnonzero(panel.present.any(0)) for panel in (history, observed))
    later = np.append(known[-1], new[new > known[-1]])
    if (leaps := np.diff(later) > max(_LONG, 2 * np.diff(known).max())).any():
        before, after = map(layout.clock.name, later[leaps.argmax() :][:2])
        warnings.warn(
            f"{table.path}: leaps from {before} to {after}. If that date is a slip, go back to an earlier checkpoint "
            "or fit again, since no update takes a row out.",
            stacklevel=2,
        )


def with_outcomes(layout: Layout, panel: Panel) -> np.ndarray:
    """(G, P) the instances of which any outcome is known."""
    return ~np.isnan(layout.unknown_of(panel)).all(2)


def _warn_of_gaps(layout: Layout, asked: Panel, table: Table) -> None:
    """A few gaps are ordinary. An instance that is mostly gaps is probably a table that was cut short."""
    missing = np.isnan(asked.values[..., : layout.feature_count])
    if missing.size and (sparse := asked.present & (missing.mean((2, 3)) > 0.5)).any():
        warnings.warn(
            f"{table.path}: {sparse.sum()} instances lack most of their features, the first on "
            f"{first_time(layout, asked, sparse)}. Recent values stand in.",
            stacklevel=2,
        )


def _warn_of_missing_levels(layout: Layout, table: Table) -> None:
    """A plan covers every value of the index, also one that its instance has no row for."""
    at, levels = locate(layout, table), len(layout.levels)
    instances, numbers = np.unique(np.stack([at.period, at.group], 1), axis=0, return_inverse=True)
    given = np.zeros((len(instances), levels), bool)
    given[numbers.ravel(), at.cell % levels] = True
    if not given.all():
        instance, level = np.argwhere(~given)[0]
        period, group = instances[instance]
        warnings.warn(
            f"{table.path}: has no row for {' and '.join(layout.timing.index)} {' '.join(layout.levels[level])!r}"
            f"{whose(at.groups[group])} on {layout.clock.name(period)}. The plan provides for it "
            "all the same. To stop that, give it rows with outcomes of 0 in the history, or take it out of the model.",
            stacklevel=2,
        )


def _warn_if_stale(layout: Layout, history: Panel, asked: Panel) -> None:
    """Outcomes are stale if one is lacking that the same point of the last cycle had, so weekends off are not."""
    outcomes, observed, name = layout.unknown_of(history), with_outcomes(layout, history), layout.clock.name
    cycle, numbers = max(layout.clock.seasons, default=1), {group: at for at, group in enumerate(history.groups)}
    for group, wanted in zip(asked.groups, asked.present, strict=True):
        period = asked.first + int(np.flatnonzero(wanted)[-1])
        due = period - layout.timing.lead
        had = history.first + np.flatnonzero(observed[numbers[group]] if group in numbers else [])
        if not len(had):
            message = f"The model has no outcomes{whose(group)} yet, so it plans as for a typical group."
        elif len(had := had[had <= due]) and np.isin(np.arange(had[-1], due)[:cycle] + 1 - cycle, had).any():
            message = (
                f"The outcomes{whose(group)} are stale: the latest is of {name(had[-1])}, and the plan for "
                f"{name(period)} should know those up to {name(due)}. It may fail more often than stated. Give the "
                "model the rows since then, with `update`."
            )
        elif (
            len(had) >= _LONG
            and (lost := np.isnan(outcomes[numbers[group], had[-_LONG:] - history.first]).all(0)).any()
        ):
            message = (
                f"{layout.unknown[lost.argmax()].name!r}{whose(group)} has had no outcome for {_LONG} periods or more, "
                "so its forecast is a guess. If that means none, give the model those rows with 0."
            )
        else:
            continue
        warnings.warn(message, stacklevel=2)
        return
