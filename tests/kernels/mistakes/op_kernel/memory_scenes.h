// The bounds of UB, of its buffers, and of the tensors in GM.

constexpr uint32_t UB_LEFT = 192 * 1024 - 6 * TILE_BYTES;

SCENE(OneBlockTooManyForUb)
{
    TBuf<TPosition::VECCALC> rest;
    stage.pipe.InitBuffer(rest, UB_LEFT + (wrong ? 1 : 0)); // finds ub-capacity
    stage.DoubleAll();
}

SCENE(DoubleBufferingNotCounted)
{
    TQue<TPosition::VECIN, 1> queue;
    stage.pipe.InitBuffer(queue, 2, wrong ? UB_LEFT : UB_LEFT / 2); // finds ub-capacity
    stage.DoubleAll();
}

SCENE(TooManyBuffers)
{
    TBuf<TPosition::VECCALC> buffers[59];
    for (int index = 0; index < (wrong ? 59 : 58); ++index) {
        stage.pipe.InitBuffer(buffers[index], 32); // finds buffer-count
    }
    stage.DoubleAll();
}

SCENE(DataWhereSelectKeepsItsScratch)
{
    TBuf<TPosition::VECCALC> rest;
    stage.pipe.InitBuffer(rest, UB_LEFT); // and here
    Floats chosen = rest.Get<float>()[(UB_LEFT - 8192) / sizeof(float) - (wrong ? 0 : TILE)];
    LocalTensor<uint8_t> bits = stage.secondBuffer.Get<uint8_t>();
    stage.LoadFirst();
    Compare(bits, stage.first, stage.first, CMPMODE::EQ, TILE);
    AfterVectors();
    Select(chosen, bits, stage.first, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, COUNT); // finds select-scratch
    stage.StoreDoubled(stage.y, chosen);
}

SCENE(ScratchSizedForHalves)
{
    TBuf<TPosition::VECCALC> wide;
    stage.pipe.InitBuffer(wide, TILE * (wrong ? sizeof(half) : sizeof(float))); // and here
    Duplicate(wide.Get<float>(), 1.0f, TILE); // finds ub-bounds
    stage.DoubleAll();
}

SCENE(ReadPastABuffer)
{
    stage.LoadFirst();
    Abs(stage.second, stage.first[8], wrong ? TILE : TILE - 8); // finds ub-bounds
    stage.DoubleAll();
}

SCENE(RepeatStrideLeavesTheBuffer)
{
    Duplicate(stage.second, 0.0f, 64, 4, 1, wrong ? 9 : 8); // finds ub-bounds
    stage.DoubleAll();
}

SCENE(ScalarPastABuffer)
{
    stage.first.SetValue(wrong ? TILE : TILE - 1, 1.0f); // finds ub-bounds
    stage.DoubleAll();
}

SCENE(FarOutsideUb)
{
    Duplicate(stage.first[wrong ? 1 << 24 : 0], 0.0f, 8); // finds ub-bounds
    stage.DoubleAll();
}

SCENE(BufferNeverInitialized)
{
    TBuf<TPosition::VECCALC> scratch;
    if (!wrong) {
        stage.pipe.InitBuffer(scratch, TILE_BYTES);
    }
    Duplicate(scratch.Get<float>(), 0.0f, TILE); // finds no-buffer
    stage.DoubleAll();
}

// The allocator's padding ends at element 264.
SCENE(WritePastTheOutput)
{
    Duplicate(stage.second, 0.0f, TILE);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(stage.y[COUNT], stage.second, Row(wrong ? 15 : 14)); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(ReadPastTheInput)
{
    DataCopy(stage.first, stage.x[wrong ? 16 : 8], TILE); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(ReadBeforeTheInput)
{
    DataCopy(stage.first, stage.x[wrong ? -8 : 0], 64); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(WorkspaceTooSmall)
{
    stage.LoadFirst();
    DataCopy(stage.work[wrong ? TILE : 0], stage.first, TILE); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(ScalarPastTheInput)
{
    stage.x.GetValue(wrong ? 2 * COUNT : COUNT - 1); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(GlobalTensorNeverSet)
{
    Global unset;
    DataCopy(stage.first, wrong ? unset : stage.x, 64); // finds gm-bounds
    stage.DoubleAll();
}

SCENE(TailDroppedOnTheWayOut)
{
    stage.LoadFirst();
    Floats result = stage.Doubled(stage.first);
    DataCopy(stage.y, result, COUNT); // finds dropped-tail
    if (!wrong) {
        DataCopyPad(stage.y[248], result[248], Row(2));
    }
    stage.outQueue.FreeTensor(result);
}

SCENE(CopyOfLessThanABlock)
{
    stage.Double(stage.y, stage.x, wrong ? 248 : COUNT);
    DataCopy(stage.y[248], stage.first, 2); // finds dropped-tail
}
