"""Bugs planted in the host functions of built-in operators fail those operators' suites."""

import pytest

# This host function lets one kind of wrong call through, and is the built-in one otherwise.
OVERLOOKING = """
from opsim.dtypes import STANDARD
from opsim.nn.entry_points import ENTRY_POINTS
from opsim_harness.plugin import InvalidParam, implements

built_in = ENTRY_POINTS["{api}"].host_function.function

@implements("{api}")
def first_phase(plan, *arguments):
    first, out = arguments[0], arguments[-1]
    try:
        built_in(plan, *arguments)
    except InvalidParam as error:
        if not ({condition}):
            raise
"""


@pytest.mark.parametrize(
    ("suite", "api", "condition", "group"),
    [
        (
            "softmax",
            "aclnnSoftmax",
            "error.rule == 'dtype' and first.dtype.kind == 'int' and first.dtype in STANDARD",
            "dtype",
        ),
        ("softmax", "aclnnSoftmax", "error.rule == 'dtype' and 'for out' in error.message", "dtype"),
        ("silu", "aclnnSilu", "error.rule == 'dtype' and first.dtype in STANDARD", "dtype"),
        ("cat", "aclnnCat", "error.rule == 'dtype' and 'for tensors' in error.message", "dtype"),
        ("cat", "aclnnCat", "error.rule == 'cast'", "cast"),
        ("embedding", "aclnnEmbedding", "error.rule == 'leading-axes'", "leading-axes"),
    ],
)
def test_a_check_that_is_left_out(cli, tmp_path, suite, api, condition, group):
    (tmp_path / "bug.py").write_text(OVERLOOKING.format(api=api, condition=condition))
    done = cli("run", suite, "-k", "refused", "--plugin", "bug.py")
    failing = {name.split("/")[1] for name, row in done.rows.items() if row["verdict"] != "pass"}
    assert (done.code, failing) == (1, {f"refused-{group}"})
