"""Whole models, which join a forecaster, a way to decide and a risk. They load and decide without Lightning."""
