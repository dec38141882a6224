"""Grids of training runs: what to run, running one, and spreading them over workers."""
