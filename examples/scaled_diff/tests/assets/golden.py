"""The oracle of ScaledDiff. opsim finds it here, and follows its steps to bound each element."""

__golden__ = {"kernel": {"scaled_diff": "scaled_diff_golden"}}


def scaled_diff_golden(x1, x2, *, scale=1.0, **context):
    return (x1 - x2) * scale
