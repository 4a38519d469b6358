"""Tells whose cuSPARSE ran, from the library's own trace of calls."""

import ctypes
import os
import re
from collections import Counter
from pathlib import Path

TRACE_LEVEL = 5
OUR_LINE = re.compile(r"\[Api\]\[cusparse(\w+)\] library=rocsparse-rs\b")


def environment(library: Path | None) -> dict[str, str]:
    """For a process that runs on this library, or with None, on its client's own."""
    variables = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    if library is not None:
        variables["LD_PRELOAD"] = str(library.resolve(strict=True))
    return variables


def calls_in(log: Path) -> Counter[str]:
    """How often a log names each function of ours, without its prefix."""
    with log.open(errors="replace") as lines:
        return Counter(match[1] for match in map(OUR_LINE.search, lines) if match)


def functions_in(log: Path) -> set[str]:
    return set(calls_in(log))


def start(log: Path) -> None:
    """Sends the preloaded library's trace to a new file."""
    process = ctypes.CDLL(None)
    if not hasattr(process, "cusparseLoggerOpenFile"):
        raise RuntimeError("no libcusparse.so.12 is in LD_PRELOAD")
    if process.cusparseLoggerOpenFile(bytes(log)) or process.cusparseLoggerSetLevel(TRACE_LEVEL):
        raise RuntimeError(f"cannot trace to {log}")


def stop() -> None:
    ctypes.CDLL(None).cusparseLoggerSetLevel(0)
