"""Runs Debian's rocsparse-test and hipsparse-test on our library; see docs/testing.md."""
