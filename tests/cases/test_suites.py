"""What the suites hold: their classes, values placed in rows, and the wrong kernels that they catch."""

import json
import re
import runpy
from pathlib import Path

import pytest

from opsim.dtypes import FLOAT32, PACKED
from opsim.registry import suites
from opsim.socs import DEFAULT_SOC
from opsim_cases.classes import coverage_by_op
from opsim_cases.data import draw
from opsim_cases.model import Placed, TensorSpec
from opsim_cases.samples.layouts import LAYOUTS
from opsim_cases.samples.variations import reshaped
from opsim_cases.suites import suite_cases

WRONG_KERNELS = Path(__file__).with_name("wrong_kernels.py")

KERNELS = runpy.run_path(str(WRONG_KERNELS))["KERNELS"]


def softmax_case(name, **source):
    return {"id": name, "api": "aclnnSoftmax", "args": {"self": {"dtype": "fp32", **source}, "dim": -1}}


@pytest.mark.parametrize("suite", list(suites()))
@pytest.mark.slow
def test_no_built_in_suite_lacks_a_class_or_a_pair(suite):
    coverages = coverage_by_op(suite_cases(suite, DEFAULT_SOC), DEFAULT_SOC).values()
    assert coverages
    assert [each for coverage in coverages for each in coverage.lacking] == []


@pytest.mark.parametrize("suite", ["softmax", "reduce_sum", "amax", "arg_max", "cumsum", "cat"])
def test_an_operator_with_an_axis_gets_each_at_each_rank_and_each_past_16_bits(suite):
    (coverage,) = coverage_by_op(suite_cases(suite, DEFAULT_SOC), DEFAULT_SOC).values()
    covered = {" ".join(f"{aspect}:{name}" for aspect, name in classes) for classes in coverage.covered}
    wanted = {f"rank:{rank} axis:{axis}" for rank in range(1, 9) for axis in range(rank)}
    wanted |= {f"size:{position}-axis-past-2^16" for position in ("named", "outer", "middle", "inner")}
    wanted |= {f"place:{place} size:large" for place in ("start", "middle", "end", "block")}
    assert wanted - covered == set()


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.slow
def test_a_kernel_that_is_wrong_in_one_corner_fails_there(cli, name):
    suite, api, _, corner = KERNELS[name]
    backend = ["--backend", f"{WRONG_KERNELS}:make", "--device", name]
    done = cli("run", suite, "-k", f"{api}/ and {corner}", *backend, "--maxfail", 1, "-j", 1)
    assert {row["reason"] for row in done.rows.values() if row["verdict"] == "fail"} == {"accuracy"}


def test_a_users_file_is_classified_by_its_own_arguments(cli, case_file):
    cases = softmax_case("a", shape=[2, 3], values=["nan", 1, 2, 3, 4, 5]), softmax_case("b", shape=[70_000])
    output = cli("list", case_file(*cases), "--classes", "--markdown").output
    assert "| rank | 2 of 9 | 0, 3, 4, 5 and 3 more |" in output
    assert "| dtype | 1 of 4 | bf16, fp16, fp64 |" in output
    assert "| place | 1 of 4 | block, end, middle |" in output
    assert re.search(r"\| dtype x size \| 1 of 4 \| bf16/large", output)


def test_rows_take_the_places_in_turn_along_any_axis():
    placed = Placed(9.0, ("last", "first-half", "nowhere"), axes=(0,))
    spec = TensorSpec(FLOAT32, (4, 4), values=(0.0,), placed=placed)
    assert draw(spec, "", (0, 0)).T.tolist() == [[0, 0, 0, 9], [9, 9, 0, 0], [0, 0, 0, 0], [0, 0, 0, 9]]
    assert draw(reshaped(spec, (3,)), "", (0, 0)).tolist() == [0, 0, 9]
    assert draw(reshaped(spec, ()), "", (0, 0)) == 9


@pytest.mark.slow
def test_a_placed_value_survives_shrinking_and_its_case_file(cli, case_file):
    placed = {"value": "-inf", "places": ["all-but-last"]}
    backend = ["--backend", f"{WRONG_KERNELS}:make", "--device", "masked-block"]
    assert cli("run", case_file(softmax_case("masked", shape=[5, 3000], placed=placed)), *backend).code == 1
    (saved,) = cli("replay", "masked", "--shrink").folder.glob("shrunk/*")
    assert json.loads(saved.read_text())["args"]["self"] == {
        "dtype": "float32",
        "shape": [1025],
        "placed": placed,
    }
    assert cli("run", saved, *backend, "--out", "again").code == 1
    assert cli("run", saved, "--out", "again").code == 0


def test_an_unknown_place_is_refused(cli, case_file):
    done = cli("run", case_file(softmax_case("a", shape=[3], placed={"value": 1, "places": ["top"]})))
    assert done.code == 2
    assert "'top'" in done.output


@pytest.mark.parametrize("dtype", PACKED)
def test_a_view_of_4_bit_elements_starts_on_a_byte(dtype):
    for shape in ((5,), (3, 37), (4, 5, 7)):
        assert [name for name, layout in LAYOUTS.items() if layout(TensorSpec(dtype, shape)).offset % 2] == []
