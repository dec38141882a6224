"""The compiled branch-and-bound for small dense linear programs."""
