"""`opsim-test check` and `opsim-test compare`, on files that the tests write."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest

from opsim.dtypes import BY_NUMPY
from opsim_cases.readers.tensor_files import open_tensor

BF16 = ml_dtypes.bfloat16
FLOAT8S = (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def save_safetensors(path, name, code, values, shape=None):
    entry = {"dtype": code, "shape": shape or values.shape, "data_offsets": [0, values.nbytes]}
    header = json.dumps({"__metadata__": {"format": "pt"}, name: entry}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + values.tobytes())


@pytest.fixture
def square_roots(tmp_path):
    values = np.random.default_rng(0).uniform(0, 9, 4000).astype(BF16)
    exact = np.sqrt(values.astype(np.float32))
    values.tofile(tmp_path / "x.bin")
    exact.astype(BF16).tofile(tmp_path / "right.bin")
    (exact.view(np.uint32) >> 16).astype(np.uint16).tofile(tmp_path / "truncated.bin")


def raw(name):
    return {"file": name, "dtype": "bf16", "shape": [4000]}


@pytest.fixture
def compare(cli, tmp_path):
    def run(got, expected, *options):
        np.save(tmp_path / "got.npy", got)
        np.save(tmp_path / "expected.npy", expected)
        return cli("compare", "got.npy", "expected.npy", *options)

    return run


def test_check_fails_a_truncating_dump_and_replays_it(cli, square_roots):
    assert cli("check", "aclnnSqrt", "self=x.bin:bf16", "--got", "out=right.bin").code == 0
    done = cli("check", "aclnnSqrt", "self=x.bin", "--got", "out=truncated.bin", "--dtype", "bf16")
    assert (done.code, done.rows["aclnnSqrt"]["explanation"]) == (1, "truncation")
    assert "came from files" in done.output
    again = cli("replay", "aclnnSqrt")
    assert (again.code, "truncation" in again.output) == (1, True)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_case_file_carries_outputs(cli, case_file, square_roots, command):
    cases = [
        {"id": name, "api": "aclnnSqrt", "args": {"self": raw("x.bin")}, "got": {"out": raw(f"{name}.bin")}}
        for name in ("right", "truncated")
    ]
    done = cli(command, case_file(*cases))
    assert {name: row["verdict"] for name, row in done.rows.items()} == {"right": "pass", "truncated": "fail"}
    assert ("the back end did not run" in done.output) == (command == "run")


def test_a_dump_does_not_pass_unnoticed_as_golden(cli, case_file, square_roots):
    def run(name):
        case = {"api": "aclnnSqrt", "args": {"self": raw("x.bin")}, "golden": {"out": raw(name)}}
        return cli("run", case_file(case))

    right, truncated = run("right.bin"), run("truncated.bin")
    assert (right.code, "was not tested" in right.output) == (0, True)
    assert (truncated.code, "give them as `got`" in truncated.output) == (1, True)


def test_check_takes_attributes_lists_in_place_forms_and_absent_outputs(cli, tmp_path):
    x, y = normal(4, 8), normal(4, 8, seed=1)
    wide = x.astype(np.float64)
    normed = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + 1e-5)
    np.savez(tmp_path / "d.npz", x=x, y=y, sum=x + 2 * y, both=np.hstack([x, y]), normed=np.float32(normed))
    for words in (
        "aclnnInplaceAdd selfRef=d.npz:x other=d.npz:y alpha=2 --got selfRef=d.npz:sum",
        "aclnnCat tensors=d.npz:x tensors=d.npz:y dim=-1 --got out=d.npz:both",
        "aclnnLayerNorm input=d.npz:x normalizedShape=8 eps=1e-5 --got out=d.npz:normed",
    ):
        done = cli("check", *words.split())
        assert (done.code, done.summary["verified"]) == (0, 1), done.output
    wrong = "aclnnAdd self=d.npz:x other=d.npz:y alpha=1 --got out=d.npz:sum"
    assert cli("check", *wrong.split()).outcomes == {("fail", "accuracy")}


@pytest.mark.parametrize("reference", ["aclnnSqrt", "numpy:sqrt", "mine.py:root", "torch:sqrt"])
@pytest.mark.slow
def test_check_takes_a_reference(cli, tmp_path, square_roots, reference):
    if reference.startswith("torch"):
        pytest.importorskip("torch")
    (tmp_path / "mine.py").write_text("def root(x):\n    return x ** 0.5\n")
    for name, code in (("right", 0), ("truncated", 1)):
        done = cli("check", "aclnnMyRoot", "x=x.bin:bf16", "--got", f"y={name}.bin", "--reference", reference)
        assert done.code == code, done.output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("aclnnSqrt x=x.bin --got out=right.bin", "has no input x; it takes self"),
        ("aclnnSqrt self=x.bin --got out=right.bin", "x.bin: it is no .npy"),
        ("aclnnSqrt self=x.bin:bf16 --got y=right.bin", "aclnnSqrt writes out"),
        ("aclnnSqrt self=x.bin:bf16:40x10 --got out=right.bin", "x.bin: it has 8,000 bytes"),
        ("aclnnSqrt self=x.bin:bf16", "--got"),
        ("aclnnSoftmax self=x.bin:bf16 dim=last --got out=right.bin", "dim=last is no value"),
        ("aclnnSqt self=x.bin:bf16 --got out=right.bin", "did you mean"),
    ],
)
def test_check_refuses_bad_input(cli, square_roots, words, message):
    done = cli("check", *words.split())
    assert (done.code, message in done.output) == (2, True), done.output


def test_an_output_of_the_wrong_shape_does_not_pass(cli, case_file, square_roots):
    done = cli("check", "aclnnSqrt", "self=x.bin:bf16", "--got", "out=right.bin:bf16:40x100")
    assert (done.code, "right.bin" in done.output, "must be [4000]" in done.output) == (2, True, True)
    got = {"out": raw("right.bin") | {"shape": [40, 100]}}
    done = cli("check", case_file({"api": "aclnnSqrt", "args": {"self": raw("x.bin")}, "got": got}))
    assert (done.code, done.outcomes) == (1, {("error", None)})


def test_compare_gives_figures_and_each_tables_verdict(cli, compare):
    exact = np.abs(normal(300, 300)) + 1
    truncated = (exact.view(np.uint32) >> 16).astype(np.uint16)
    done = compare(truncated.view(BF16), exact)
    assert (done.code, "Decided by the vendor's mixed" in done.output) == (0, True)
    assert "default fails" in done.output
    assert "Bias -0.5 ULP (toward zero)" in done.output
    error = np.abs(truncated.view(BF16).astype(np.float64) - exact)
    accuracy = done.rows["got.npy"]["accuracy"]
    assert (accuracy["abs"], accuracy["mere"]) == pytest.approx(
        (error.max(), (error / exact).mean()), rel=1e-4
    )
    strict = cli("compare", "got.npy", "expected.npy", "--tolerance", "default")
    assert strict.rows["got.npy"]["accuracy"]["failed"] == np.count_nonzero(
        error > 3.91e-3 * exact.astype(float)
    )
    assert (strict.code, cli("replay", "got.npy").code) == (1, 1)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x.T.copy(), "transposed"),
        (lambda x: np.roll(x, 3), "3 places earlier"),
        (
            lambda x: np.where(np.arange(x.size).reshape(x.shape) < 9000, x, 0),
            "last 216 elements of the tensor",
        ),
        (lambda x: np.where(np.arange(96) < 88, x, 0), "last 8 elements of each row"),
        (lambda x: x * np.float16(0.5), "times 0.5"),
        (lambda x: x.astype(BF16).view(np.float16), "read as bfloat16"),
        (lambda x: normal(96, 96, dtype=np.float16, seed=1), None),
    ],
)
def test_compare_recognises_a_mistake(compare, spoil, words):
    expected = normal(96, 96, dtype=np.float16)
    done = compare(spoil(expected), expected)
    assert (done.code, "Likely cause" in done.output) == (1, words is not None)
    assert (words or "") in done.output


@pytest.mark.parametrize(
    ("got", "expected", "code"),
    [
        ([1, np.nan, np.inf], [1, np.nan, np.inf], 0),
        ([*[1.0] * 999, np.nan], [1.0] * 1000, 1),
        ([1, -np.inf], [1, np.inf], 1),
        ([2**62 + 1], [2**62], 1),
        ([1 + 1j], [1 + 1.1j], 1),
        ([1.0], [1 + 0j], 2),
        (np.float32([3e38, 1e-40]), np.float32([3e38, 1e-40]), 0),
        (np.float32([0, 0]), np.float32([1e-6, 2e-6]), 1),  # The pass is inconclusive.
        (normal(5, 7).astype(">f4"), np.asfortranarray(normal(5, 7)), 0),
        (np.float32(2), np.float32(3), 1),
    ],
)
def test_compare_on_edge_values(compare, got, expected, code):
    assert compare(got, expected).code == code


def test_a_peer_decides_by_the_ratios(compare, tmp_path):
    exact = normal(200, 200, dtype=np.float64) + 10
    noise = normal(200, 200, seed=1) / 10
    np.save(tmp_path / "peer.npy", np.float32(exact + noise))
    options = "--peer", "peer.npy"
    assert compare(np.float32(exact - 1.4 * noise), exact, *options).code == 0
    done = compare(np.float32(exact - 1.4 * noise), exact, *options, "--level", "L2")
    assert (done.code, "RMSE 1.4 (at most 1.2)" in done.output) == (1, True)


def test_the_faulty_layer_of_an_msprobe_dump_is_named(cli, tmp_path):
    # The names sort in the reverse of the order of execution.
    names = [f"Module.block{30 - layer}.forward.0" for layer in range(30)]
    for side in ("npu", "cpu"):
        folder = tmp_path / side / "step0/rank0/dump_tensor_data"
        folder.mkdir(parents=True)
        state, index = normal(16, 64, dtype=np.float64), {}
        for layer, name in enumerate(names):
            step = np.tanh(state @ normal(64, 64, seed=layer + 1) / 8) / 4
            state = state + step * (1.2 if (side, layer) == ("npu", 17) else 1)
            state = state.astype(np.float16 if side == "npu" else np.float32)
            np.save(folder / f"{name}.output.0.npy", state)
            index[name] = {"input_args": [], "output": [{"data_name": f"{name}.output.0.npy"}]}
        (folder.parent / "dump.json").write_text(json.dumps({"task": "tensor", "data": index}))
    done = cli("compare", "npu", "cpu")
    assert (done.code, done.summary["trend"]["jump"]) == (1, f"step0/rank0/{names[17]}.output.0")
    assert f"first jumps at step0/rank0/{names[17]}" in (done.folder / "index.html").read_text()


def test_an_unpaired_or_unreadable_tensor_fails_a_folder(cli, tmp_path):
    for name in ("a/x", "a/y", "a/z", "b/x", "b/z", "b/w"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, normal(5 if name == "b/z" else 4))
    done = cli("compare", "a", "b")
    assert {name: row["reason"] or row["verdict"] for name, row in done.rows.items()} == {
        "x": "pass",
        "y": "unpaired",
        "z": "error",
        "w": "unpaired",
    }


def test_an_ascend_c_sample_is_compared_with_its_golden_file(cli, tmp_path):
    for name, seed in (("input/input_x", 1), ("output/output_z", 0), ("output/golden", 0)):
        (tmp_path / "add" / name).parent.mkdir(parents=True, exist_ok=True)
        normal(64, dtype=np.float16, seed=seed).tofile(tmp_path / f"add/{name}.bin")
    done = cli("compare", "add", "--dtype", "half")
    assert (done.code, list(done.rows)) == (0, ["output/output_z"])


@pytest.mark.parametrize(("dtype", "code"), [(BF16, "BF16"), *zip(FLOAT8S, ("F8_E4M3", "F8_E5M2"))])
def test_every_format_holds_the_narrow_floats(tmp_path, dtype, code):
    values = normal(3, 5, dtype=dtype)
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "b.npz", x=values)
    np.savez_compressed(tmp_path / "c.npz", x=values)
    values.tofile(tmp_path / "d.bin")
    save_safetensors(tmp_path / "e.safetensors", "x", code, values)
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(values.astype(np.float32)).to(getattr(torch, values.dtype.name))
    torch.save({"layer": [tensor.T.contiguous().T]}, tmp_path / "f.pt")
    for path in tmp_path.glob("[a-f].*"):
        read = open_tensor(path).typed(BY_NUMPY[values.dtype], (3, 5)).values
        assert (read.dtype, read.tobytes()) == (values.dtype, values.tobytes()), path.name


@pytest.mark.slow
def test_bad_files_are_refused_with_their_cause(cli, tmp_path):
    np.save(tmp_path / "good.npy", normal(4, 6))
    whole = (tmp_path / "good.npy").read_bytes()
    (tmp_path / "cut.npy").write_bytes(whole[:-5])
    (tmp_path / "huge.npy").write_bytes(whole.replace(b"(4, 6), }" + b" " * 12, b"(4, 6000000000000), }"))
    (tmp_path / "odd.h5").write_bytes(b"\x89HDF")
    (tmp_path / "short.bin").write_bytes(bytes(48))
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04 and no more")
    (tmp_path / "long.safetensors").write_bytes(struct.pack("<Q", 2**60) + b"{}")
    save_safetensors(tmp_path / "huge.safetensors", "x", "F32", normal(4), shape=[2**40])
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "other.npy", normal(4, 6).T)
    for name, cause in {
        "cut.npy": "truncated",
        "huge.npy": "needs 96,000,000,000,000 bytes",
        "odd.h5": "no .npy, .npz, safetensors or .pt file",
        "short.bin": "may be one of 16 bits",
        "cut.npz": "truncated",
        "long.safetensors": "its header claims",
        "huge.safetensors": "truncated",
        "objects.npy": "never unpickles",
        "other.npy": "has the shape [6, 4], but good.npy has [4, 6]. It holds the expected tensor transposed",
        "absent.npy": "no such file",
        "good.npy": "with itself",
    }.items():
        done = cli("compare", name, "good.npy")
        assert (done.code, name in done.output, cause in done.output) == (2, True, True), done.output


def test_a_pt_file_with_objects_is_not_unpickled(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save({"x": torch.ones(2), "path": tmp_path}, tmp_path / "a.pt")
    with pytest.raises(ValueError, match="never unpickles"):
        open_tensor(tmp_path / "a.pt")
