"""What differs between the test programs of the two releases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """A record of rocsparse-test's case file: its size, and the offsets of some fields."""

    size: int
    types: slice
    graph: int
    function: int
    category: int
    hardware: int
    # What stands from `hardware` on in a record that may run on any machine.
    anywhere: bytes


@dataclass(frozen=True)
class Release:
    name: str
    soname: int  # of librocsparse and libhipsparse
    hip: int  # the SONAME of libamdhip64
    library: str  # cargo's name for ours
    case_file: str
    layout: Layout


RELEASES = {
    release.name: release
    for release in (
        Release(
            "5.7",
            soname=0,
            hip=5,
            library="librocsparse.so",
            case_file="usr/share/rocsparse/2.5.4/test/rocsparse_test.data",
            layout=Layout(672, slice(64, 96), 344, 473, 601, 633, b"all"),
        ),
        Release(
            "6.4",
            soname=1,
            hip=6,
            library="librocsparse6.so",
            case_file="usr/share/librocsparse1-tests/data/rocsparse_test.data",
            layout=Layout(
                768, slice(64, 120), 408, 539, 667, 699, b"all".ljust(32, b"\0") + b"none"
            ),
        ),
    )
}
