"""PyTorch and JAX on our library, against dense results. They need an NVIDIA GPU.

    LD_PRELOAD=$PWD/target/release/libcusparse.so.12 python3 -m pytest testing/clients -n 8

With --control and no preload, the same tests run on NVIDIA's library.
"""

import os
import re

import api_trace
import pytest

pytest_plugins = ["isolation"]

# Or each of JAX's processes would take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_addoption(parser):
    parser.addoption("--control", action="store_true", help="run on NVIDIA's library")


@pytest.fixture
def ours_ran(request, tmp_path):
    """Asserts that one of these functions of ours has run, in any precision, since the last check.

    The fixture's user must first wait for the work, if the client calls from another thread.
    """
    if request.config.getoption("--control"):
        assert "cusparse" not in os.environ.get("LD_PRELOAD", ""), "the control has a preload"
        yield lambda *names: None
        return

    log = tmp_path / "trace"

    def check(*names):
        functions = api_trace.functions_in(log)
        wanted = re.compile(f"[SDCZ]?({'|'.join(names)})")
        assert any(map(wanted.fullmatch, functions)), f"ours ran only {sorted(functions)}"
        api_trace.start(log)

    api_trace.start(log)
    yield check
    api_trace.stop()
