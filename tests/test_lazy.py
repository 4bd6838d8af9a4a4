import threading
from concurrent.futures import ThreadPoolExecutor

from visdis.lazy import lazy_property


def test_two_objects_compute_at_once_and_each_only_once():
    both_are_computing = threading.Barrier(2, timeout=60)

    class Run:
        @lazy_property
        def result(self):
            return both_are_computing.wait()

    runs = [Run(), Run()]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda run: run.result, runs))
    assert sorted(results) == [0, 1]
    assert [run.result for run in runs] == results
