"""Finds where scalar spills could overwrite a vector register's idle lanes: see docs/amd.md."""

import re

# The compiler also writes lanes for atomic additions, but only active ones, and not by number.
SPILL = re.compile(r"v_writelane_b32 v(\d+), \w+, \d+$")
WHOLE_WAVE = re.compile(r"s_or_saveexec_b\d+ \S+ -1$")
FIRST_OPERAND = re.compile(r"(?:^|:: )\w+ v\[?(\d+)(?::(\d+))?")


def hazard(instructions: list[str]) -> str | None:
    """The first instruction that shares or moves a register with spilled scalars in its lanes.

    >>> spill = "v_writelane_b32 v8, s2, 0"
    >>> hazard([spill, "v_readlane_b32 s2, v8, 0", "v_mad_u64_u32 v[0:1], null, v2, 3, v[7:8]"])
    >>> hazard(["v_writelane_b32 v8, s2, s3", "v_mov_b32_e32 v8, 0"])
    >>> hazard(["v_dual_mov_b32 v7, 0 :: v_dual_mov_b32 v8, 0", spill])
    'v_dual_mov_b32 v7, 0 :: v_dual_mov_b32 v8, 0'
    >>> hazard([spill, "ds_load_b128 v[6:9], v0"])
    'ds_load_b128 v[6:9], v0'
    >>> hazard([spill, "s_or_saveexec_b64 s[4:5], -1", "v_accvgpr_write_b32 a0, v8"])
    's_or_saveexec_b64 s[4:5], -1'
    """
    holders = {int(spill[1]) for line in instructions if (spill := SPILL.match(line))}

    def shares(line: str) -> bool:
        return not SPILL.match(line) and any(
            holders.intersection(range(int(first), int(last or first) + 1))
            for first, last in FIRST_OPERAND.findall(line)
        )

    found = (line for line in instructions if WHOLE_WAVE.match(line) or shares(line))
    return next(found, None) if holders else None
