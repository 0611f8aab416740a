"""The Nonzero suite judges the positions, and the shape that the launch gives its output."""

import numpy as np
import pytest


def nonzero_with(flaw):
    def nonzero(source):
        is_set = source > 0 if flaw == "only-positive" else source.astype(bool)
        if flaw == "skips-nan":
            is_set = is_set & (source == source)
        found = np.moveaxis(np.indices(source.shape), 0, -1)[is_set]
        if flaw == "column-major" and found.size:
            found = found[np.lexsort(found.T)]
        if flaw == "stale-shape":
            found = np.pad(found, [(0, source.size - len(found)), (0, 0)])
        return found

    return {"aclnnNonzero": nonzero}


def test_another_nonzero_passes(judge):
    assert judge("nonzero", "nonzero_with", "none").code == 0


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ("stale-shape", "shape"),
        ("only-positive", "shape"),
        ("skips-nan", "shape"),
        ("column-major", "accuracy"),
    ],
)
def test_a_wrong_nonzero_fails(judge, flaw, reason):
    assert ("fail", reason) in judge(
        "nonzero", "nonzero_with", flaw, "-k", "fp32", "--max-elements", 400
    ).outcomes
