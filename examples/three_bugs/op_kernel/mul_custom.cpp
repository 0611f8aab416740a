// z = x * y in bfloat16, with three bugs. docs/kernels.md finds and mends them.
#include "kernel_operator.h"
#include "mul_custom_tiling.h"

using namespace AscendC;
using T = bfloat16_t;

class MulKernel {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, GM_ADDR z, const MulCustomTiling& tiling)
    {
        int64_t start = GetBlockIdx() * tiling.perCore;
        length = min(tiling.total - start, tiling.perCore);
        perTile = tiling.perTile;
        xGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x) + start);
        yGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y) + start);
        zGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z) + start);
        pipe.InitBuffer(xQueue, 2, perTile * sizeof(T));
        pipe.InitBuffer(yQueue, 2, perTile * sizeof(T));
        pipe.InitBuffer(zQueue, 2, perTile * sizeof(T));
        pipe.InitBuffer(wideBuffer, 2 * perTile * sizeof(float));
    }

    __aicore__ inline void Process()
    {
        for (int64_t offset = 0; offset < length; offset += perTile) {
            ProcessTile(offset, min(length - offset, perTile));
        }
    }

private:
    __aicore__ inline void ProcessTile(int64_t offset, uint32_t count)
    {
        DataCopyExtParams extent{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        LocalTensor<T> x = xQueue.AllocTensor<T>();
        DataCopyPad(x, xGlobal[offset], extent, noPadding);
        xQueue.EnQue(x);
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        DataCopyPad(y, yGlobal[offset], extent, noPadding);

        // The chip has no arithmetic in bfloat16.
        LocalTensor<float> wideX = wideBuffer.Get<float>();
        LocalTensor<float> wideY = wideX[perTile];
        LocalTensor<T> z = zQueue.AllocTensor<T>();
        x = xQueue.DeQue<T>();
        Cast(wideX, x, RoundMode::CAST_NONE, count);
        Cast(wideY, y, RoundMode::CAST_NONE, count);
        Mul(wideX, wideX, wideY, count);
        Cast(z, wideX, RoundMode::CAST_NONE, count);
        xQueue.FreeTensor(x);
        yQueue.FreeTensor(y);
        zQueue.EnQue(z);

        z = zQueue.DeQue<T>();
        DataCopy(zGlobal[offset], z, count);
        zQueue.FreeTensor(z);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, yQueue;
    TQue<TPosition::VECOUT, 1> zQueue;
    TBuf<TPosition::VECCALC> wideBuffer;
    GlobalTensor<T> xGlobal, yGlobal, zGlobal;
    int64_t length = 0;
    int64_t perTile = 0;
};

extern "C" __global__ __aicore__ void mul_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                                 GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(MulCustomTiling);
    GET_TILING_DATA_WITH_STRUCT(MulCustomTiling, tilingData, tiling);
    MulKernel kernel;
    kernel.Init(x, y, z, tilingData);
    kernel.Process();
}
