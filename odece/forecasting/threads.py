"""Keeps the numerical libraries to one thread."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """For long runs of small matrices. Threads gain little there, and on a busy machine they cost tenfold.

    It also works as a decorator. The solvers' own threads are left as they are.
    """
    before = torch.get_num_threads()
    with _pools(len(sys.modules)).limit(limits=1):
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@lru_cache(1)
def _pools(imported: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only once more modules have been `imported`."""
    return ThreadpoolController()
