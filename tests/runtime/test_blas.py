import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gwsolve.runtime.blas import _libraries, one_blas_thread


def counts():
    return {entry["num_threads"] for entry in _libraries().info()}


def set_from_a_passing_thread(limits):
    # A thread that set the limit and still lives would keep others from changing it.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_libraries().limit, limits=limits).result()


@pytest.fixture
def threaded():
    before = max(counts(), default=1)
    set_from_a_passing_thread(2)
    yield counts()
    set_from_a_passing_thread(before)


def test_the_limit_outlasts_the_first_caller_and_ends_with_the_last(threaded):
    has_entered, may_leave = threading.Event(), threading.Event()

    def first():
        with one_blas_thread():
            has_entered.set()
            may_leave.wait()

    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(first)
        has_entered.wait()
        with one_blas_thread():
            may_leave.set()
            call.result()
            assert counts() <= {1}
        assert counts() == threaded


def test_an_error_lifts_the_limit(threaded):
    with pytest.raises(KeyboardInterrupt), one_blas_thread():
        raise KeyboardInterrupt
    assert counts() == threaded
