"""Counts outcomes, and prints them."""

import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, fields

from .cases import Case
from .workspace import note

MESSAGE_LINES = 14
PROGRESS_SECONDS = 30


@dataclass
class Tally:
    run: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    excluded: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Failure:
    program: str
    routine: str
    case: int
    name: str
    message: list[str]


class Report:
    def __init__(self, planned: int, show: int, rerun: Callable[[Case], list[str]]) -> None:
        self.planned = planned
        self.show = show
        self.rerun = rerun
        self.routines: dict[tuple[str, str], Tally] = defaultdict(Tally)
        self.failures: list[Failure] = []
        self.skips: Counter[str] = Counter()
        self.reached: set[Case] = set()
        self.lock = threading.Lock()
        self.last_progress = time.monotonic()

    @property
    def total(self) -> Tally:
        return Tally(*map(sum, zip(*map(astuple, self.routines.values()), strict=True)))

    @property
    def unreached(self) -> int:
        return self.planned - len(self.reached)

    def exclude(self, case: Case) -> None:
        self.routines[case.program, case.routine].excluded += 1

    def add(self, case: Case, name: str, outcome: str, seconds: float, output: list[str]) -> None:
        with self.lock:
            self.reached.add(case)
            tally = self.routines[case.program, case.routine]
            tally.run += 1
            tally.seconds += seconds
            if outcome == "passed":
                tally.passed += 1
            elif outcome == "skipped":
                tally.skipped += 1
                self.skips[output[-1].rpartition("/")[2] if output else "no reason given"] += 1
            else:
                tally.failed += 1
                self.fail(case, name, output[:MESSAGE_LINES])
            if time.monotonic() - self.last_progress > PROGRESS_SECONDS:
                self.last_progress = time.monotonic()
                note(f"{len(self.reached)} of {self.planned} cases, {len(self.failures)} failed")

    def fail(self, case: Case, name: str, message: list[str]) -> None:
        self.failures.append(Failure(case.program, case.routine, case.number, name, message))
        if len(self.failures) <= self.show:
            lines = [*(line[:200] for line in message), *self.rerun(case)]
            print(f"\nFAILED {case.program} {name}", *lines, sep="\n    ", flush=True)

    def print(self) -> None:
        rows = {" ".join(key): tally for key, tally in sorted(self.routines.items())}
        rows["total"] = total = self.total
        width = max(map(len, [*rows, "routine"]))
        print(f"\n{'routine':{width}}", *(f"{field.name:>8}" for field in fields(Tally)))
        for label, tally in rows.items():
            *counts, seconds = astuple(tally)
            print(f"{label:{width}}", *(f"{count:8}" for count in counts), f"{seconds:8.1f}")
        print()
        if self.skips:
            print("skipped for want of:", ", ".join(f"{k} ({n})" for k, n in self.skips.items()))
        if len(self.failures) > self.show:
            print(f"{len(self.failures) - self.show} failures not shown (--show, --json)")
        if self.unreached:
            print(f"stopped early: {self.unreached} of {self.planned} cases were not run")
        print(f"{total.passed} passed, {total.failed} failed")
        sys.stdout.flush()

    def as_json(self) -> dict[str, object]:
        return {
            "total": asdict(self.total),
            "not_run": self.unreached,
            "routines": [
                {"program": program, "routine": routine, **asdict(tally)}
                for (program, routine), tally in sorted(self.routines.items())
            ],
            "skips": self.skips,
            "failures": [asdict(failure) for failure in self.failures],
        }
