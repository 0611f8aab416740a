"""A unit test of host code builds against `sdk --unit-tests`, and runs with no simulator."""

import subprocess

import pytest
from projects import EXAMPLES

from support import program

UNIT_TEST = r"""
#include "aclnn_scaled_diff.h"
#include "base/context_builder/op_tiling_context_builder.h"
#include "graph/operator_reg.h"
#include "opdev/make_op_executor.h"
#include "register/tilingdata_base.h"

REG_OP(Gathering).INPUT(x, TensorType({DT_FLOAT})).ATTR(axis, Int, 0).OP_END_FACTORY_REG(Gathering)
OP_TYPE_REGISTER(Gathering);

static ge::graphStatus ShapeFromArguments(gert::InferShapeContext* context)
{
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    *context->GetOutputShape(0) = {context->GetDynamicInputShape(0, 1)->GetDim(0),
                                   context->GetRequiredInputTensor(2)->GetData<int64_t>()[1],
                                   -*attrs->GetInt(0), int64_t(*attrs->GetFloat(1) * 10), *attrs->GetBool(2),
                                   attrs->GetListInt(3)->GetData()[0], int64_t(strlen(attrs->GetStr(4)))};
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_INFERSHAPE(Gathering).InferShape(ShapeFromArguments);

BEGIN_TILING_DATA_DEF(Counts)
TILING_DATA_FIELD_DEF(uint64_t, total);
END_TILING_DATA_DEF

static aclTensor* Floats(int64_t length)
{
    return aclCreateTensor(&length, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &length, 1, nullptr);
}

int main()
{
    uint64_t bytes;
    aclOpExecutor* executor;
    printf("%d\n", aclnnScaledDiffGetWorkspaceSize(Floats(3), Floats(4), 2, Floats(3), &bytes, &executor));
    printf("%d\n", aclnnScaledDiffGetWorkspaceSize(Floats(3), Floats(3), 2, Floats(3), &bytes, &executor));

    const aclTensor* parts[] = {Floats(2), Floats(3)};
    const int64_t numbers[] = {8, 4};
    const aclIntArray* array = executor->AllocIntArray(numbers, 2);
    aclTensor* out = executor->AllocTensor(ge::DT_FLOAT, ge::FORMAT_ND, ge::FORMAT_ND);
    INFER_SHAPE(Gathering,
                OP_INPUT(executor->AllocTensorList(parts, 2), nullptr,
                         executor->ConvertToTensor(array, op::DataType::DT_INT64)),
                OP_OUTPUT(out), OP_ATTR(-5, 0.6f, true, array, "a,]"));
    puts(op::ToString(out->GetViewShape()).GetString());

    Counts original, copy;
    copy = original;
    copy.set_total(7);
    original.SaveToBuffer(&bytes, sizeof(bytes));
    printf("%lu\n", bytes);
}
"""


@pytest.mark.slow
def test_statuses_and_shapes_need_no_simulator(cli, tmp_path):
    compiler, project = program("g++"), EXAMPLES / "scaled_diff"
    assert cli("sdk", "sdk", "--unit-tests").code == 0
    (tmp_path / "test.cpp").write_text(UNIT_TEST)
    folders = ["sdk/include", project / "op_api", "sdk/fallback"]
    sources = ["test.cpp", *project.glob("op_api/*.cpp"), "sdk/lib64/libopsim_host.a"]
    subprocess.run(
        [compiler, "-std=c++17", *(f"-I{each}" for each in folders), *sources], cwd=tmp_path, check=True
    )
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["161002", "0", "[3, 4, 5, 6, 1, 8, 3]", "7"]
