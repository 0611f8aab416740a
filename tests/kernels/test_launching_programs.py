"""Programs that launch their own kernels, under `exec`."""

import pytest

from support import program

pytestmark = pytest.mark.slow
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, float factor, bool waits)
{
    TPipe pipe;
    TBuf<> buffer;
    GlobalTensor<float> input, output;
    pipe.InitBuffer(buffer, 256);
    input.SetGlobalBuffer((__gm__ float*)x + 64 * GetBlockIdx());
    output.SetGlobalBuffer((__gm__ float*)y + 64 * GetBlockIdx());
    LocalTensor<float> values = buffer.Get<float>();
    DataCopy(values, input, 64);
    if (waits) { PipeBarrier<PIPE_ALL>(); }
    Muls(values, values, factor, 64);
    PipeBarrier<PIPE_ALL>();
    DataCopy(output, values, 64);
}
"""
ON_A_STREAM = """
#include "acl/acl.h"
int main(int count, char**)
{
    float values[128];
    for (int index = 0; index < 128; ++index) { values[index] = index; }
    aclrtStream stream;
    uint8_t *x, *y;
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
    aclrtMalloc((void**)&x, 512, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, 512, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, 512, values, 512, ACL_MEMCPY_HOST_TO_DEVICE);
    scale<<<2, nullptr, stream>>>(x, y, 3.0f, count == 1);
    aclrtSynchronizeStream(stream);
    aclrtMemcpy(values, 512, y, 512, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(x), aclrtFree(y), aclrtDestroyStream(stream), aclrtResetDevice(0), aclFinalize();
    return values[127] == 381 ? 0 : 9;
}
"""
IN_THE_DEBUGGER = """
#include "tikicpulib.h"
int main(int count, char**)
{
    float *x = (float*)GmAlloc(512), *y = (float*)GmAlloc(512);
    x[127] = 127;
    ICPU_RUN_KF(scale, 2, (uint8_t*)x, (uint8_t*)y, 3.0f, count == 1);
    return y[127] == 381 ? 0 : 9;
}
"""


@pytest.mark.parametrize("main", [ON_A_STREAM, IN_THE_DEBUGGER], ids=["<<<>>>", "ICPU_RUN_KF"])
def test_a_launch_gives_its_values_and_is_checked(cli, tmp_path, main):
    program("g++")
    (tmp_path / "test.cpp").write_text(KERNEL + main)
    right = cli("exec", "test.cpp")
    assert right.code == 0, right.output

    wrong = cli("exec", "test.cpp", "--", "without the barrier")
    row, line = wrong.rows["test.cpp/launch 1/scale"], KERNEL[: KERNEL.index("Muls")].count("\n") + 1
    assert wrong.code == 1 and row["place"] == f"test.cpp:{line}" and "[pipe-hazard]" in row["message"]
