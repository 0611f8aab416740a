#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BUFFERS = 2;
constexpr int64_t PER_TILE = 4096;

template <typename T>
class LeakyReluKernel {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, int64_t total, int64_t perCore, float negativeSlope)
    {
        int64_t start = GetBlockIdx() * perCore;
        length = total - start < perCore ? total - start : perCore;
        slope = negativeSlope;
        xGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x) + start, length);
        yGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y) + start, length);
        pipe.InitBuffer(xQueue, BUFFERS, PER_TILE * sizeof(T));
        pipe.InitBuffer(yQueue, BUFFERS, PER_TILE * sizeof(T));
        pipe.InitBuffer(wideBuffer, PER_TILE * sizeof(float));
    }

    __aicore__ inline void Process()
    {
        for (int64_t offset = 0; offset < length; offset += PER_TILE) {
            uint32_t count = length - offset < PER_TILE ? length - offset : PER_TILE;
            CopyIn(offset, count);
            Compute(count);
            CopyOut(offset, count);
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t offset, uint32_t count)
    {
        DataCopyExtParams extent{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        LocalTensor<T> x = xQueue.AllocTensor<T>();
        DataCopyPad(x, xGlobal[offset], extent, noPadding);
        xQueue.EnQue(x);
    }

    __aicore__ inline void Compute(uint32_t count)
    {
        LocalTensor<T> x = xQueue.DeQue<T>();
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        if constexpr (sizeof(T) == sizeof(half)) {
            // In float16 the slope itself would be rounded.
            LocalTensor<float> wide = wideBuffer.Get<float>();
            Cast(wide, x, RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
            LeakyRelu(wide, wide, slope, count);
            PipeBarrier<PIPE_V>();
            Cast(y, wide, RoundMode::CAST_RINT, count);
            PipeBarrier<PIPE_V>();
        } else {
            LeakyRelu(y, x, slope, count);
        }
        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
    }

    __aicore__ inline void CopyOut(int64_t offset, uint32_t count)
    {
        DataCopyExtParams extent{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> y = yQueue.DeQue<T>();
        DataCopyPad(yGlobal[offset], y, extent);
        yQueue.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFERS> xQueue;
    TQue<TPosition::VECOUT, BUFFERS> yQueue;
    TBuf<TPosition::VECCALC> wideBuffer;
    GlobalTensor<T> xGlobal, yGlobal;
    int64_t length = 0;
    float slope = 0;
};

extern "C" __global__ __aicore__ void leaky_relu_custom(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                        GM_ADDR tiling)
{
    GET_TILING_DATA(tilingData, tiling);
    LeakyReluKernel<DTYPE_X> kernel;
    kernel.Init(x, y, tilingData.total, tilingData.perCore, tilingData.negativeSlope);
    kernel.Process();
}
