#include "kernel_operator.h"
#include "scaled_diff_tiling_data.h"

using namespace AscendC;

constexpr int32_t BUFFERS = 2;

template <typename T>
class ScaledDiffKernel {
public:
    __aicore__ inline void Init(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, const ScaledDiffTilingData& tiling)
    {
        int64_t start = GetBlockIdx() * tiling.perCore;
        length = tiling.total - start < tiling.perCore ? tiling.total - start : tiling.perCore;
        perTile = tiling.perTile;
        scale = tiling.scale;
        x1Global.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x1) + start, length);
        x2Global.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x2) + start, length);
        yGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y) + start, length);
        pipe.InitBuffer(x1Queue, BUFFERS, perTile * sizeof(T));
        pipe.InitBuffer(x2Queue, BUFFERS, perTile * sizeof(T));
        pipe.InitBuffer(yQueue, BUFFERS, perTile * sizeof(T));
        if constexpr (IS_HALF) {
            pipe.InitBuffer(x1Wide, perTile * sizeof(float));
            pipe.InitBuffer(x2Wide, perTile * sizeof(float));
        }
    }

    __aicore__ inline void Process()
    {
        for (int64_t offset = 0; offset < length; offset += perTile) {
            uint32_t count = length - offset < perTile ? length - offset : perTile;
            CopyIn(offset, count);
            Compute(count);
            CopyOut(offset, count);
        }
    }

private:
    static constexpr bool IS_HALF = sizeof(T) == sizeof(half);

    __aicore__ inline void CopyIn(int64_t offset, uint32_t count)
    {
        DataCopyExtParams extent{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        LocalTensor<T> x1 = x1Queue.AllocTensor<T>();
        LocalTensor<T> x2 = x2Queue.AllocTensor<T>();
        DataCopyPad(x1, x1Global[offset], extent, noPadding);
        DataCopyPad(x2, x2Global[offset], extent, noPadding);
        x1Queue.EnQue(x1);
        x2Queue.EnQue(x2);
    }

    __aicore__ inline void Compute(uint32_t count)
    {
        LocalTensor<T> x1 = x1Queue.DeQue<T>();
        LocalTensor<T> x2 = x2Queue.DeQue<T>();
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        if constexpr (IS_HALF) {
            LocalTensor<float> left = x1Wide.Get<float>();
            LocalTensor<float> right = x2Wide.Get<float>();
            Cast(left, x1, RoundMode::CAST_NONE, count);
            Cast(right, x2, RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
            ScaleDifference(left, left, right, count);
            Cast(y, left, RoundMode::CAST_RINT, count);
            PipeBarrier<PIPE_V>();
        } else {
            ScaleDifference(y, x1, x2, count);
        }
        yQueue.EnQue(y);
        x1Queue.FreeTensor(x1);
        x2Queue.FreeTensor(x2);
    }

    __aicore__ inline void ScaleDifference(const LocalTensor<float>& result, const LocalTensor<float>& left,
                                           const LocalTensor<float>& right, uint32_t count)
    {
        Sub(result, left, right, count);
        PipeBarrier<PIPE_V>();
        Muls(result, result, scale, count);
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void CopyOut(int64_t offset, uint32_t count)
    {
        DataCopyExtParams extent{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> y = yQueue.DeQue<T>();
        DataCopyPad(yGlobal[offset], y, extent);
        yQueue.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFERS> x1Queue, x2Queue;
    TQue<TPosition::VECOUT, BUFFERS> yQueue;
    TBuf<TPosition::VECCALC> x1Wide, x2Wide;
    GlobalTensor<T> x1Global, x2Global, yGlobal;
    int64_t length = 0;
    int64_t perTile = 0;
    float scale = 1;
};

extern "C" __global__ __aicore__ void scaled_diff(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, GM_ADDR workspace,
                                                  GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(ScaledDiffTilingData);
    GET_TILING_DATA(tilingData, tiling);
    if (TILING_KEY_IS(1)) {
        ScaledDiffKernel<float> kernel;
        kernel.Init(x1, x2, y, tilingData);
        kernel.Process();
    } else if (TILING_KEY_IS(2)) {
        ScaledDiffKernel<half> kernel;
        kernel.Init(x1, x2, y, tilingData);
        kernel.Process();
    }
}
