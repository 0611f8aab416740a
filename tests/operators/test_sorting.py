"""The Topk suite takes every right answer, and no wrong one."""

import json

import numpy as np
import pytest


def topk_with(flaw):
    def topk(source, k, dim, largest, is_sorted):
        rows = np.moveaxis(np.atleast_1d(source), dim, -1)
        keys = rows.astype(np.float32) if rows.dtype.name == "bfloat16" else rows
        if flaw == "in-float16" and rows.dtype == np.float32:
            keys = rows = rows.astype(np.float16)
        # Unlike the simulator, this lets the last of equal values win, and takes NaN for the smallest.
        places = np.broadcast_to(np.arange(rows.shape[-1]), rows.shape)
        if largest or flaw == "always-largest":
            order = np.lexsort((places, keys, keys == keys))[..., ::-1]
        else:
            order = np.lexsort((-places, keys, keys == keys))
        indices = order[..., :k]
        if flaw == "skips-the-best-if-unsorted" and not is_sorted:
            indices = np.roll(order, -1, -1)[..., :k]
        if flaw == "never-sorted" or not is_sorted:
            indices = np.sort(indices)
        values = np.take_along_axis(rows, indices, -1)
        if flaw == "repeats-the-index-of-a-tie":
            indices = indices.copy()
            indices[..., 1:] = np.where(
                values[..., 1:] == values[..., :-1], indices[..., :-1], indices[..., 1:]
            )
        if flaw == "counts-from-the-end":
            indices = indices - rows.shape[-1]
        return np.moveaxis(values, -1, dim), np.moveaxis(indices, -1, dim)

    return {"aclnnTopk": topk}


@pytest.mark.slow
def test_other_ties_and_any_order_of_an_unsorted_result_pass(judge):
    assert judge("topk", "topk_with", "none").code == 0


@pytest.mark.parametrize(
    "flaw",
    [
        "repeats-the-index-of-a-tie",
        "never-sorted",
        "always-largest",
        "skips-the-best-if-unsorted",
        "counts-from-the-end",
    ],
)
def test_a_wrong_topk_fails(judge, flaw):
    assert ("fail", "accuracy") in judge(
        "topk", "topk_with", flaw, "-k", "fp32", "--max-elements", 200
    ).outcomes


@pytest.mark.slow
def test_only_the_first_generation_may_sort_in_float16(judge):
    for soc, code in (("ascend910", 0), ("ascend910b", 1)):
        assert (
            judge("topk", "topk_with", "in-float16", "--soc", soc, "-k", "fp32", "--max-elements", 200).code
            == code
        )


def test_a_failure_shrinks_to_one_tie(judge, cli):
    flaw = "repeats-the-index-of-a-tie"
    rows = judge("topk", "topk_with", flaw, "-k", "ties").rows
    failed = next(name for name, row in rows.items() if row["verdict"] == "fail")
    done = cli("replay", failed, "--shrink")
    (shrunk,) = done.folder.parent.rglob("shrunk/*.jsonl")
    assert np.prod(json.loads(shrunk.read_text())["args"]["self"]["shape"]) <= 4
    assert "Many answers are right" in done.output
