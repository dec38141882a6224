import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from odece.forecasting.threads import one_thread


def threads():
    return {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}


def test_the_callers_threads_come_back_even_after_an_error():
    with threadpool_limits(2):
        before = threads()
        with pytest.raises(KeyError), one_thread():
            assert threads() == {1}
            raise KeyError
        assert threads() == before != {1}
