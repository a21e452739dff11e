import threading

import pytest

from lungrisk.threads import in_threads


def test_a_second_job_has_the_threads_of_the_first():
    """A new thread would get another heap, and retain its own freed memory."""
    first, second = ([*in_threads(lambda _: threading.current_thread(), [0], ahead=1)] for _ in range(2))
    assert first == second != [threading.current_thread()]


def test_work_may_itself_use_threads():
    def total_below(end):
        return sum(in_threads(abs, range(end), ahead=1))

    assert list(in_threads(total_below, [3, 4, 5], ahead=1)) == [3, 6, 10]


def test_no_work_goes_on_after_a_failure():
    begun, ended, is_running = [], [], threading.Event()

    def work(number):
        begun.append(number)
        is_running.set()
        threading.Event().wait(0.02)
        ended.append(number)

    def numbers():
        yield 1
        is_running.wait()
        raise LookupError

    with pytest.raises(LookupError):
        list(in_threads(work, numbers()))
    assert begun == ended == [1]
