"""The compiled branch-and-bound, for linear programs that fit a dense tableau."""
