#pragma once

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t COUNT = 250;
constexpr uint32_t TILE = 256;
constexpr uint32_t TILE_BYTES = TILE * sizeof(float);

using Floats = LocalTensor<float>;
using Global = GlobalTensor<float>;

inline DataCopyExtParams Row(uint32_t count)
{
    return {1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
}

const DataCopyPadExtParams<float> NO_PADDING{false, 0, 0, 0};

inline void AfterVectors()
{
    PipeBarrier<PIPE_V>();
}

template <HardEvent event>
void Order()
{
    SetFlag<event>(EVENT_ID5);
    WaitFlag<event>(EVENT_ID5);
}

struct Stage {
    Stage(GM_ADDR xAddress, GM_ADDR yAddress, GM_ADDR workAddress)
    {
        x.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(xAddress));
        y.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(yAddress));
        work.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(workAddress));
        pipe.InitBuffer(inQueue, 2, TILE_BYTES);
        pipe.InitBuffer(outQueue, 2, TILE_BYTES);
        pipe.InitBuffer(firstBuffer, TILE_BYTES);
        pipe.InitBuffer(secondBuffer, TILE_BYTES);
        first = firstBuffer.Get<float>();
        second = secondBuffer.Get<float>();
    }

    // The caller frees the tensor.
    Floats Load(const Global& from, uint32_t count = COUNT)
    {
        Floats tensor = inQueue.AllocTensor<float>();
        DataCopyPad(tensor, from, Row(count), NO_PADDING);
        inQueue.EnQue(tensor);
        return inQueue.DeQue<float>();
    }

    // Returns a tensor of outQueue that is ready to be copied out. The caller frees it.
    Floats Doubled(const Floats& tensor, uint32_t count = COUNT)
    {
        Floats result = outQueue.AllocTensor<float>();
        AfterVectors();
        Muls(result, tensor, 2.0f, count);
        outQueue.EnQue(result);
        return outQueue.DeQue<float>();
    }

    void StoreDoubled(const Global& to, const Floats& tensor, uint32_t count = COUNT)
    {
        Floats result = Doubled(tensor, count);
        DataCopyPad(to, result, Row(count));
        outQueue.FreeTensor(result);
    }

    void Double(const Global& to, const Global& from, uint32_t count)
    {
        Floats tensor = Load(from, count);
        StoreDoubled(to, tensor, count);
        inQueue.FreeTensor(tensor);
    }

    void DoubleAll() { Double(y, x, COUNT); }

    // Leaves x in `first`, with zeros after it, and all pipes idle.
    void LoadFirst()
    {
        DataCopyPad(first, x, Row(COUNT), DataCopyPadExtParams<float>{true, 0, TILE - COUNT, 0});
        PipeBarrier<PIPE_ALL>();
    }

    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    TBuf<TPosition::VECCALC> firstBuffer, secondBuffer;
    Floats first, second;
    Global x, y, work;
};

struct Scene;
static const Scene* lastScene = nullptr;

struct Scene {
    Scene(const char* name, void (*play)(Stage&, bool)) : name(name), play(play), previous(lastScene)
    {
        lastScene = this;
    }

    const char* name;
    void (*play)(Stage&, bool);
    const Scene* previous;
};

#define SCENE(Name)                              \
    static void Name(Stage& stage, bool wrong);  \
    static const Scene Name##Scene(#Name, Name); \
    static void Name(Stage& stage, bool wrong)
