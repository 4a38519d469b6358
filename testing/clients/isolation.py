"""A pytest plugin that keeps one test's fault from costing the results of others.

After a fault on the GPU, every later CUDA call in the process fails. So a worker of pytest-xdist
that has had one exits, and is replaced. With CLIENT_RESULTS naming a file, each result is added to
it as it arrives, as a line of JSON, and survives a run that is cut short.
"""

import ctypes
import functools
import json
import os

import pytest

IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ

# The CUresults of an illegal address, a trap and the like, which last as long as the context.
LASTING_ERRORS = {700, 702, 710, 714, 715, 716, 717, 718, 719}


@functools.cache
def driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def pytest_runtest_teardown() -> None:
    if IS_WORKER and (cuda := driver()) and cuda.cuCtxSynchronize() in LASTING_ERRORS:
        os._exit(1)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        record(report)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        record(report)


def record(report: pytest.TestReport | pytest.CollectReport) -> None:
    if IS_WORKER or "CLIENT_RESULTS" not in os.environ:
        return
    result = {"test": report.nodeid, "outcome": report.outcome}
    if report.failed:
        result["reason"] = report.longreprtext[-1500:] + report.capstderr[-500:]
    with open(os.environ["CLIENT_RESULTS"], "a") as results:
        results.write(json.dumps(result) + "\n")
