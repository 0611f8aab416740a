"""The ForeachAddListV2 suite looks at every entry, and at alpha."""

import numpy as np
import pytest


def add_list_with(flaw):
    def add(first, second, alpha):
        if flaw == "alpha-on-the-first":
            first, second = second, first
        if flaw == "no-alpha":
            alpha = 1
        if first.dtype == np.int32 and flaw != "int32-as-float":
            return first + second * np.int32(alpha)
        if first.dtype == np.float16:
            return first + second * np.float16(alpha)
        total = first.astype(np.float32) + second.astype(np.float32) * np.float32(alpha)
        # Like CANN, this adds narrow integers as floats, and saturates.
        limits = np.iinfo(first.dtype) if first.dtype.kind in "iu" else None
        return np.clip(total, limits.min, limits.max) if limits else total

    def add_list(firsts, seconds, alpha):
        sums = [add(first, second, alpha) for first, second in zip(firsts, seconds)]
        return sums[:32] + firsts[32:] if flaw == "only-32-entries" else sums

    return {"aclnnForeachAddListV2": add_list}


def test_sums_in_float16_and_saturated_narrow_integers_pass(judge):
    assert judge("foreach_add_list_v2", "add_list_with", "none").code == 0


@pytest.mark.parametrize("flaw", ["no-alpha", "alpha-on-the-first", "only-32-entries", "int32-as-float"])
def test_a_wrong_add_list_fails(judge, flaw):
    assert ("fail", "accuracy") in judge(
        "foreach_add_list_v2", "add_list_with", flaw, "--maxfail", 1
    ).outcomes
