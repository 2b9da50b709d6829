import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from mrgpu_kernels.runtime.cuda_admission import Admission


@pytest.mark.parametrize("room", [1, 2, 5])
def test_every_job_finishes_however_few_fit(room):
    admission, memory = Admission(Mock()), threading.Semaphore(room)
    crowd, started, failures = threading.Barrier(6), set(), []

    def job(number):
        fits = memory.acquire(blocking=False)
        if number < 6 and number not in started:
            started.add(number)
            crowd.wait(30)
        if not fits:
            failures.append(number)
            raise MemoryError
        memory.release()
        return number

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda n: admission.run(lambda: job(n)), range(60))) == [*range(60)]
    assert len(failures) >= 6 - room


def test_a_job_that_fails_alone_is_given_up_and_the_rest_recover():
    release, huge = Mock(), Mock(side_effect=MemoryError)
    admission = Admission(release)
    with pytest.raises(MemoryError):
        admission.run(huge)
    assert (huge.call_count, release.call_count) == (2, 1)
    for _ in range(50):
        admission.run(int)
    together = threading.Barrier(3, timeout=30)
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(admission.run, [together.wait] * 3)) == [0, 1, 2]


def test_other_errors_are_not_retried():
    job = Mock(side_effect=ValueError)
    with pytest.raises(ValueError):
        Admission(Mock()).run(job)
    assert job.call_count == 1
