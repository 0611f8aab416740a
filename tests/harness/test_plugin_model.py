"""What a plugin can say about its operator, and that right kernels then pass and wrong ones fail."""

import json

import pytest

from support import tensor

HEAD = """
import os
import numpy as np
from opsim_harness.plugin import *
IN, OUT, LIST = "const aclTensor*", "aclTensor*", "const aclTensorList*"

def on_simulator(api, right, wrong=None):
    array_kernel(api[5:])(wrong if os.environ.get("WRONG") else right)
    implements(api)(lambda plan, *_: (check_contract(plan), launch(plan, api[5:])))
"""
PLUGINS = {
    "own-dtypes": """
declare("aclnnMine", f"{IN} x, {IN} scale, {OUT} out")
fixed = {"scale": "float32", "out": "float32"}
shapes = [{"x": (5, 7), "scale": (7,)}]
ranges = {"scale": (0.01, 0.9)}
register(Fused("mine", "aclnnMine", np.multiply, ["int8"], shapes, ranges=ranges, fixed=fixed))
on_simulator("aclnnMine", np.multiply, lambda x, scale: x * np.trunc(scale))
""",
    "rounding-ties": """
declare("aclnnMine", f"{IN} x, double scale, {OUT} out")
quantize = lambda x, scale: np.clip(np.rint(x / scale), -128, 127)
details = {"attributes": {"scale": [0.1]}, "ranges": {"x": (-9, 9)}, "fixed": {"out": "int8"}}
register(Fused("mine", "aclnnMine", quantize, ["float32"], [{"x": (7, 37)}], **details))
by_reciprocal = lambda x, scale: np.rint(x * np.float32(1 / scale))
on_simulator("aclnnMine", by_reciprocal, lambda x, scale: np.trunc(x / scale))
""",
    "sort-ties": """
declare("aclnnMine", f"{IN} x, {OUT} out")
def is_an_order(x, order):
    is_each_once = (np.sort(order) == np.arange(x.shape[-1])).all(-1, keepdims=True)
    return is_each_once & (np.take_along_axis(x, order, -1) == np.sort(x))
formula = lambda x: np.argsort(x, axis=x.ndim - 1, kind="stable")
details = {"fixed": {"out": "int64"}, "accepts": {"out": is_an_order}}
register(Fused("mine", "aclnnMine", formula, ["int8"], [{"x": (5, 37)}], **details))
first_of_each_value = lambda x: (np.sort(x)[..., None] == x[..., None, :300]).argmax(-1)
on_simulator("aclnnMine", lambda x: x.shape[-1] - 1 - formula(x[..., ::-1]), first_of_each_value)
""",
    "sized-by-values": """
declare("aclnnMine", f"{IN} x, {OUT} out", sized_by_values="out")
register(Fused("mine", "aclnnMine", lambda x: x[x > 0], ["float32"], [{"x": (5, 37)}]))
on_simulator("aclnnMine", lambda x: x[x > 0], lambda x: x[x > 0][:-1])
""",
    "derived-indices": """
declare("aclnnMine", f"{IN} x, {IN} index, {OUT} out")
def scatter(x, index, step=1):
    out = np.zeros_like(x)
    out[index[::step]] = x[::step]
    return out
details = {"fixed": {"index": "int32"}, "derived": {"index": lambda x, index: np.argsort(index)}}
register(Fused("mine", "aclnnMine", scatter, ["float32"], [{"x": (37,), "index": (37,)}], **details))
on_simulator("aclnnMine", lambda x, index: scatter(x, index, -1), lambda x, index: x[index])
""",
    "lists-and-strings": """
declare("aclnnMine", f"{LIST} xs, const aclScalarList* factors, char* mode, {LIST} out")
def scale(xs, factors, mode):
    return [x * factor if mode == "times" else x + factor for x, factor in zip(xs, factors, strict=True)]
attributes = {"factors": [[1.5, -2]], "mode": ["times", "plus it"]}
register(Fused("mine", "aclnnMine", scale, ["float16"], [{"xs": [(5, 7), (3,)]}], attributes))
on_simulator("aclnnMine", scale, lambda xs, factors, mode: scale(xs, factors, "times"))
""",
    "in-place-beside-outputs": """
parameters = f"{OUT} meanRef, {OUT} countRef, {IN} x, {OUT} out"
declare("aclnnMine", parameters, updates="meanRef countRef", writes="out")
step = lambda mean, count, x: (mean + x, count + 1, x - mean)
shapes = [dict.fromkeys(["meanRef", "countRef", "x"], (5, 7))]
register(Fused("mine", "aclnnMine", step, ["float32"], shapes, fixed={"countRef": "int32"}))
on_simulator("aclnnMine", step, lambda mean, count, x: (mean + x, count, x - mean))
""",
    "no-tensor-input": """
declare("aclnnMine", f"int64_t n, {OUT} out")
register(Fused("mine", "aclnnMine", np.eye, ["float32", "int32"], attributes={"n": [3, 40]}))
on_simulator("aclnnMine", np.eye, lambda n: np.eye(n)[::-1])
""",
    "integers-only": """
declare("aclnnMine", f"{IN} self, {OUT} out")
register(Unary("mine", ("aclnnMine",), bounded(np.invert), ["uint32", "int32"]))
on_simulator("aclnnMine", np.invert, np.negative)
""",
    "rule-and-samples": """
def rule(call, x, size):
    require(x.shape, "rank-0", "x needs an axis")
    require(1 <= size <= x.shape[-1], "size-range", "size must be from 1 to the last length")
    return Out(x.dtype, (*x.shape[:-1], x.shape[-1] - size + 1))
def samples(pick):
    x = pick.tensor("x", pick.shape(ranks=range(1, 9), least=1))
    return x, pick.integer("size", 1, min(x.shape[-1], 40), usual=3)
windows = lambda x, size: np.lib.stride_tricks.sliding_window_view(x, size, -1)
MINE = declare("aclnnMine", f"{IN} x, int size, {OUT} out", dtypes=[FLOAT32, FLOAT16], rule=rule)
register(Op(MINE, from_formula(lambda x, size: windows(x, size).max(-1)), samples))
at_most_30 = lambda x, size: windows(x, size)[..., :30].max(-1)
on_simulator("aclnnMine", lambda x, size: -windows(-x, size).min(-1), at_most_30)
""",
}


@pytest.fixture
def plugin(tmp_path):
    def write(text):
        (tmp_path / "mine.py").write_text(HEAD + text)
        return "--plugin", "mine.py"

    return write


@pytest.mark.parametrize("name", PLUGINS)
@pytest.mark.slow
def test_the_right_kernel_passes_and_the_wrong_one_fails(cli, plugin, monkeypatch, name):
    done = cli("run", "mine", *plugin(PLUGINS[name]))
    assert (done.code, done.outcomes) == (0, {("pass", None)}), done.output
    monkeypatch.setenv("WRONG", "1")
    done = cli("run", "mine", *plugin(PLUGINS[name]))
    assert (done.code, {verdict for verdict, _ in done.outcomes}) == (1, {"pass", "fail"})


@pytest.mark.slow
def test_one_generator_serves_refusals_fuzzing_and_shrinking(cli, plugin, monkeypatch):
    options = plugin(PLUGINS["rule-and-samples"])
    groups = {name.split("/")[1] for name in cli("run", "mine", "-k", "refused", *options).rows}
    assert {"refused-size-range", "refused-rank-0", "refused-dtype", "refused-output-shape"} <= groups
    assert cli("fuzz", "mine", "--count", 200, "--seed", 1, *options).code == 0
    monkeypatch.setenv("WRONG", "1")
    done = cli("fuzz", "mine", "--count", 800, "--seed", 1, *options)
    shrunk = [json.loads(path.read_text())["args"] for path in done.folder.glob("shrunk/*")]
    assert [(each["size"] > 30, each["x"]["shape"][-1] < 100) for each in shrunk] == [(True, True)]


def test_forms_are_derived_for_a_plugin_too(cli, plugin):
    text = """
MINE = declare(
    "aclnnMine", f"{IN} self, {IN} other, {OUT} out", dtypes={"self other": [FLOAT32]},
    rule=like_first, forms=[with_scalar("other"), in_place()],
)
def samples(pick):
    first, second = pick.signature.inputs
    shape = pick.shape()
    other = pick.tensor("other", shape) if second.holds_tensors else pick.scalar("other", [1.5])
    return pick.tensor(first.name, shape), other
register(Op(MINE, from_formula(lambda a, b: a * a + b), samples, split=BY_ELEMENT))
on_simulator("aclnnMine", lambda a, b: a * a + b)
"""
    done = cli("run", "mine", *plugin(text))
    assert (done.code, done.outcomes) == (0, {("pass", None)})
    verified = {row["api"] for row in done.rows.values() if row["checked"]}
    assert verified == {"aclnnMine", "aclnnMines", "aclnnInplaceMine", "aclnnInplaceMines"}


def test_a_kernel_s_name_does_not_disturb_a_built_in(cli, plugin):
    options = plugin('array_kernel("Silu")(np.negative)\narray_kernel("Contiguous")(np.negative)\n')
    assert cli("run", "silu", "-k", "stepped", *options).outcomes == {("pass", None)}


def test_a_plugin_replaces_a_built_in_and_the_run_says_so(cli, plugin):
    text = """
declare("aclnnSubs", f"{IN} x, {OUT} out")
register(Fused("mine", "aclnnSubs", np.negative, ["float32"], [{"x": (5,)}]))
on_simulator("aclnnSubs", np.negative)
"""
    done = cli("run", "mine", "sub", "-k", "mine or special-values or refused-null", *plugin(text))
    assert (done.code, done.summary["warnings"]) == (0, ["A plugin replaces the built-in aclnnSubs."])
    assert {row["source"] for row in done.rows.values() if row["api"] == "aclnnSubs"} == {"mine"}
    assert "aclnnInplaceSubs" in {row["api"] for row in done.rows.values()}


def test_a_sheet_of_kernels_finds_a_plugin_by_its_kernel_s_name(cli, plugin, tmp_path):
    text = """
names = {"kernel": "LeakyThing", "kernel_attributes": {"alpha": "slope"}}
declare("aclnnMine", f"{IN} x, double alpha, {OUT} out", **names)
register(Fused("mine", "aclnnMine", np.multiply, ["float32"], [{"x": (5,)}], {"alpha": [2]}))
on_simulator("aclnnMine", np.multiply)
"""
    (tmp_path / "sheet.csv").write_text(
        "testcase_name,op_name,input_shapes,input_dtypes,output_shapes,output_dtypes,attributes\n"
        'one,leaky_thing,"((4, 3),)","(\'float32\',)","((4, 3),)","(\'float32\',)",{\'slope\': 0.5}\n'
    )
    (row,) = cli("run", "sheet.csv", *plugin(text)).rows.values()
    assert (row["verdict"], row["api"], row["checked"]) == ("pass", "aclnnMine", 12)


def test_a_measured_bound_is_named_in_the_result(cli, plugin):
    text = """
declare("aclnnMine", f"{IN} x, {OUT} out")
register(Fused("mine", "aclnnMine", lambda x: np.asarray(x) * 3, ["float32"], [{"x": (5,)}]))
on_simulator("aclnnMine", lambda x: x * 3)
"""
    done = cli("run", "mine", "-k", "shape and not refused", *plugin(text))
    assert all("The bound was measured by" in row["remarks"][0] for row in done.rows.values())


@pytest.mark.parametrize(
    ("formula", "shapes", "words"),
    [
        ("lambda x: undefined", '[{"x": (5,)}]', "mine.py:12: NameError"),
        ("lambda x: (x, x)", '[{"x": (5,)}]', "returns 2 result(s), but aclnnMine writes out"),
        ("lambda x: x", '[{"x": 5}]', "shapes must give x a shape"),
        ("lambda x: x", '[{"y": (5,)}]', "has no parameter 'y'"),
        ("lambda x: x.reshape(2)", '[{"x": (5,)}]', "does not take the example"),
    ],
)
def test_a_mistake_is_named(cli, plugin, formula, shapes, words):
    text = f"""
declare("aclnnMine", f"{{IN}} x, {{OUT}} out")
register(Fused("mine", "aclnnMine", {formula}, ["float32"], {shapes}))
"""
    done = cli("run", "mine", *plugin(text))
    assert (done.code, words in done.output) == (2, True), done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "is_cut"),
    [
        ("x / np.sqrt((x * x).mean(-1, keepdims=True)) * w", True),
        ("x - x.mean(0) + w", True),
        ("x / np.abs(x).max() * w", False),
        ("x * np.arange(x.size).reshape(x.shape) + w", False),
        ("np.cumsum(np.cumsum(x, 0), 1) * w", False),
    ],
)
def test_a_large_call_is_judged_in_parts_where_the_formula_allows(
    cli, plugin, case_file, tmp_path, formula, is_cut
):
    text = f"""
declare("aclnnMine", f"{{IN}} x, {{IN}} w, {{OUT}} out")
def formula(x, w):
    with open("sizes", "a") as sizes:
        print(type(x) is not np.ndarray and x.size, file=sizes)
    return {formula}
def wrong(x, w):
    out = formula(x, w)
    out[-1, -1] *= 1.5
    return out
register(Fused("mine", "aclnnMine", formula, ["float32"], [{{"x": (5, 7), "w": (7,)}}]))
on_simulator("aclnnMine", formula, wrong)
"""
    args = {"x": tensor("float32", 750, 750, range=[1, 2]), "w": tensor("float32", 750, range=[1, 2])}
    options = [case_file({"id": "large", "api": "aclnnMine", "args": args}), *plugin(text)]
    assert cli("run", *options).rows["large"]["checked"] == 750 * 750
    assert ("562500" not in (tmp_path / "sizes").read_text().split()) == is_cut
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WRONG", "1")
        assert "out[749, 749] is" in cli("run", *options).rows["large"]["message"]
