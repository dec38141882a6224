"""Keeps the long-run rate of failures at a target, by moving the margin after each outcome.

This is adaptive conformal inference (Gibbs and Candes 2021). After T periods the rate differs from the target by the
margin's net move, divided by T times the step. That holds for any sequence of outcomes, as long as the margin stays
inside its limits. It says nothing of any one period, so it is no certificate.
"""

from odece.risk.tradeoff import LEAST_MARGIN, MOST_MARGIN

STEP = 0.1
"""In spreads."""


def moved_margin(margin: float, pull: float) -> float:
    """The margin after a period in which the share of plans that failed was `pull` above the risk."""
    return min(max(margin + STEP * pull, LEAST_MARGIN), MOST_MARGIN)
