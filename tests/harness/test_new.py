"""`opsim-test new`, from headers and golden scripts."""

import ast
import subprocess
import sys

import pytest

TAIL = "uint64_t* workspaceSize, aclOpExecutor** executor"
TYPES = {"c": "const aclTensor*", "m": "aclTensor*", "i": "int64_t", "f": "double", "s": "const aclScalar*"}


def header(api, short, comment=""):
    """Write `c:x m:out` as the declaration of a const x and a mutable out."""
    parameters = ", ".join(f"{TYPES[each[0]]} {each[2:]}" for each in short.split())
    return f"{comment}\nACLNN_API aclnnStatus {api}GetWorkspaceSize({parameters}, {TAIL});\n"


def declared(path):
    """Return the parameters and the keywords of the file's `declare`."""
    calls = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call))
    call = next(each for each in calls if getattr(each.func, "id", "") == "declare")
    return call.args[1].value, {each.arg: each.value.value for each in call.keywords}


def run_some(cli, suite, *options, plugin="p.py"):
    return cli("run", suite, "--plugin", plugin, "-k", "values and fp32", *options)


@pytest.mark.parametrize(
    ("api", "short", "comment", "writes", "updates", "is_unsure"),
    [
        ("aclnnA", "c:gradOutput c:output m:gradInput", "", "gradInput", None, False),
        ("aclnnA", "c:x f:eps c:y c:scaleOut", "", "y scaleOut", None, False),
        ("aclnnA", "c:x c:yOut c:rstdOutOptional", "", "yOut rstdOutOptional", None, False),
        ("aclnnA", "c:gradOut c:x c:grad_x c:grad_w", "", "grad_x grad_w", None, True),
        ("aclnnA", "c:x c:z c:y", "/** @param [out] z: a\n @param y [out] b */", "z y", None, False),
        ("aclnnA", "c:x m:y", "// @param [in] y", "y", None, False),
        ("aclnnA", "c:x m:labels m:y", "// @param[in] labels\n// @param[out] y", "y", None, True),
        ("aclnnA", "c:x c:state", "/* @param[in,out] state */", None, "state", False),
        ("aclnnInplaceA", "c:self c:other", "", None, "self", False),
        ("aclnnInplaceA", "m:selfRef m:other", "", None, "selfRef", False),
        ("aclnnInplaceA", "s:selfRef c:other", "", None, "other", True),
        (
            "aclnnA",
            "m:varRef c:mOptionalRef c:grad f:lr c:normOut",
            "",
            "normOut",
            "varRef mOptionalRef",
            False,
        ),
        ("aclnnA", "c:x m:runningMean f:eps m:out m:saved", "", "out saved", "runningMean", True),
        ("aclnnA", "m:selfRef i:dim c:index m:outRef", "", "outRef", None, True),
        ("aclnnA", "m:var c:alpha c:delta", "", None, "var", True),
    ],
)
def test_directions(cli, tmp_path, api, short, comment, writes, updates, is_unsure):
    (tmp_path / "a.h").write_text(header(api, short, comment))
    done = cli("new", api, "--header", "a.h", "-o", "p.py")
    _, found = declared(tmp_path / "p.py")
    assert (found.get("writes"), found.get("updates")) == (writes, updates)
    assert ("Check:" in done.output, "# Check:" in (tmp_path / "p.py").read_text()) == (is_unsure, is_unsure)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_an_untidy_header_gives_a_tidy_file_that_runs(cli, tmp_path, encoding):
    # In GBK, the last byte of the comment below is a backslash.
    text = f"""#pragma once
#define IN
typedef const struct aclTensor *Input;
using Count = long long;
#if 0
int aclnnOddGetWorkspaceSize(int old, {TAIL});
#endif
#ifdef __cplusplus
extern "C" {{
#endif
/* aclnnOddGetWorkspaceSize(not this one) */
// 誠
DEPRECATED("a (b") __attribute__((visibility("default"))) aclnnStatus
aclnnOddGetWorkspaceSize (IN Input lambda, /* a, b) */ aclTensor const *const lambda_, const Count np = 3,
    const bool = true, float epsilon = 1e-3f,  // one, two
    aclTensor* __restrict out, {TAIL}) NOEXCEPT;
#ifdef __cplusplus
}}
#endif
"""
    (tmp_path / "a.h").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert cli("new", "odd", "--header", "a.h", "-o", "p.py").code == 0
    assert declared(tmp_path / "p.py")[0] == (
        "const aclTensor* lambda, const aclTensor* lambda_, int64_t np, bool argument4, float epsilon, "
        "aclTensor* out"
    )
    written = (tmp_path / "p.py").read_text()
    assert '{"np": [3], "argument4": [True, False], "epsilon": [0.001]}' in written
    assert run_some(cli, "odd").outcomes == {("pass", None)}
    pytest.importorskip("ruff")
    for command in (["check", "--select", "E,F,I"], ["format", "--check"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--isolated", tmp_path / "p.py"], check=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (header("aclnnOther", "c:x m:out"), "it declares aclnnOther"),
        ("", "it declares no first phase"),
        (f"\nint aclnnAGetWorkspaceSize(Odd* x, {TAIL});", "a.h:2: aclnnAGetWorkspaceSize: the type of 'Odd"),
        ("int aclnnAGetWorkspaceSize(aclTensor* x);", "last two parameters"),
        ("int aclnnAGetWorkspaceSize(aclTensor* x,", "cannot parse"),
        (header("aclnnA", "i:n"), "no tensor"),
    ],
)
def test_a_header_that_cannot_be_used_is_refused(cli, tmp_path, text, message):
    (tmp_path / "a.h").write_text(text)
    done = cli("new", "a", "--header", "a.h")
    assert (done.code, message in done.output, (tmp_path / "a.py").exists()) == (2, True, False)


def test_a_built_in_name_is_mentioned(cli):
    done = cli("new", "silu")
    assert (done.code, "aclnnSilu is built in" in done.output) == (0, True)


KERNEL_GOLDEN = """
import numpy as np
__golden__ = {"kernel": {"damp": "damp_golden"}}

def damp_golden(x, bias=None, *, damping_rate=0.5, **kwargs):
    y = x * damping_rate if bias is None else x * damping_rate + bias
    return y.astype(kwargs["output_dtypes"][0]), x > 0
"""


@pytest.mark.slow
def test_a_kernels_golden_gives_the_signature_and_finds_a_fault(cli, tmp_path):
    (tmp_path / "golden.py").write_text(KERNEL_GOLDEN)
    (tmp_path / "plugins").mkdir()
    assert cli("new", "damp", "--golden", "golden.py", "-o", "plugins/p.py").code == 0
    assert declared(tmp_path / "plugins/p.py")[0] == (
        "const aclTensor* x, const aclTensor* biasOptional, double damping_rate, "
        "aclTensor* out1, aclTensor* out2"
    )
    assert run_some(cli, "damp", plugin="plugins/p.py").outcomes == {("pass", None)}
    # The script is the oracle, so a kernel of other mathematics fails.
    plugin = tmp_path / "plugins/p.py"
    plugin.write_text(plugin.read_text().replace(")(formula)", ")(lambda x, b, r: formula(x, b, r * 1.001))"))
    assert run_some(cli, "damp", plugin="plugins/p.py").code == 1


def test_a_header_is_matched_to_a_kernels_golden(cli, tmp_path):
    (tmp_path / "golden.py").write_text(KERNEL_GOLDEN)
    (tmp_path / "a.h").write_text(header("aclnnDamp", "c:self c:biasOptional i:mode f:dampingRate m:out"))
    done = cli("new", "damp", "--header", "a.h", "--golden", "golden.py", "-o", "p.py")
    assert "does not take mode" in done.output
    assert "vendor(self, biasOptional, damping_rate=dampingRate)" in (tmp_path / "p.py").read_text()
    assert run_some(cli, "damp").outcomes == {("pass", None)}


@pytest.mark.parametrize(
    ("api", "short", "method"),
    [
        (
            "aclnnLift",
            "c:self s:by m:out i:mode",
            "(x, by, out, mode, **_): out.copy_(x.add(by.item()).to(out.dtype))",
        ),
        ("aclnnInplaceLift", "m:selfRef s:by", "(x, by, **_): x.add_(by.item())"),
    ],
)
@pytest.mark.slow
def test_an_entry_points_golden_gets_torch_tensors_and_may_work_in_place(cli, tmp_path, api, short, method):
    pytest.importorskip("torch")
    (tmp_path / "golden.py").write_text(
        f"__spec__ = {{{api!r}: 'Spec'}}\nclass Spec:\n    def golden{method}\n"
    )
    (tmp_path / "a.h").write_text(header(api, short))
    assert cli("new", api, "--header", "a.h", "--golden", "golden.py", "-o", "p.py").code == 0
    plugin = tmp_path / "p.py"
    plugin.write_text(plugin.read_text().replace(")(formula)", ")(lambda x, by, *_: x + by)"))
    suite = "inplace_lift" if "Inplace" in api else "lift"
    done = cli("run", suite, "--plugin", "p.py", "-k", "values and fp16")
    assert (done.code, done.outcomes) == (0, {("pass", None)})


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("\nimport no_such_module", "golden.py:2 imports no_such_module, which is not installed"),
        ("def a(x):\n    import no_such_module", "golden.py:2 imports no_such_module"),
        ("def a(x:", "SyntaxError"),
        ("def a(x, *, window): return x", "shows no type for window; give --header"),
        ("__golden__ = {'kernel': {'b': 'f'}}\ndef f(x): return x", "it has them for b"),
        ("", "has no __golden__"),
    ],
)
def test_a_golden_script_that_cannot_be_used_is_refused(cli, tmp_path, script, message):
    (tmp_path / "golden.py").write_text(script)
    done = cli("new", "a", "--golden", "golden.py")
    assert (done.code, message in done.output) == (2, True)


def test_a_golden_function_that_fails_its_trials_still_gets_a_file(cli, tmp_path):
    (tmp_path / "golden.py").write_text("def a(x):\n    return x.reshape(7, 7)")
    done = cli("new", "a", "--golden", "golden.py")
    assert (done.code, "golden.py:2: cannot reshape" in " ".join(done.output.split())) == (0, True)
