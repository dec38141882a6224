"""Planners' habits: how likely each leg is, learned from a dated log, and plans that follow it."""

from dtsp.habits.module import Habits

__all__ = ["Habits"]
