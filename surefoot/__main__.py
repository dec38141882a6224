"""`python -m surefoot`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts the working folder first, where a user's own `solvers/` would hide ours.
    if Path(sys.path[0]) == Path.cwd() != Path(__file__).parents[1]:
        del sys.path[0]
    from surefoot.cli import main

    main()
