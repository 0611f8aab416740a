"""The options of `opsim-test run` that pytest takes too, and where a pytest process keeps its run."""

from typing import Any

import pytest

VALUED = (
    "plugin backend lib device soc fault binaries timeout seed tolerance "
    "max-elements baseline max-skips repeat min-line min-branch min-taken gcov gcov-tool out "
    "source reference opbase"
)
FLAGS = "no-precheck strict-padding no-cov host-only no-auto-sync sanitize"
RUN = pytest.StashKey[Any]()  # a PytestRun, once a test has needed one
