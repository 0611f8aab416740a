// Undefined data. The right way of each scene computes on some too, and never uses the results.

SCENE(AccumulatorNeverCleared)
{
    stage.LoadFirst();
    Duplicate(stage.second, 0.0f, wrong ? 128 : COUNT);
    AfterVectors();
    Add(stage.second, stage.second, stage.first, TILE); // causes undefined-output
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(RealsClearedByTakingThemFromThemselves)
{
    // That clears integers, but leaves a NaN a NaN.
    LocalTensor<int32_t> integers = stage.secondBuffer.Get<int32_t>();
    stage.LoadFirst();
    if (wrong) {
        Sub(stage.second, stage.second, stage.second, TILE); // causes undefined-output
    } else {
        Sub(integers, integers, integers, TILE);
    }
    AfterVectors();
    Add(stage.second, stage.second, stage.first, TILE);
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(ShiftKeepsAnUndefinedBit)
{
    LocalTensor<uint32_t> words = stage.secondBuffer.Get<uint32_t>();
    stage.LoadFirst();
    ShiftRight(words, words, 16u, TILE); // causes undefined-output
    AfterVectors();
    ShiftRight(words, words, wrong ? 15u : 16u, TILE);
    AfterVectors();
    Add(stage.second, stage.second, stage.first, TILE);
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(TailDroppedOnTheWayIn)
{
    DataCopy(stage.first, stage.x, wrong ? COUNT : TILE); // causes undefined-output
    Order<HardEvent::MTE2_V>();
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(FewerComputedThanCopiedOut)
{
    stage.LoadFirst();
    Floats result = stage.Doubled(stage.first, wrong ? COUNT - 1 : COUNT);
    DataCopy(stage.y, result, TILE); // finds undefined-output
    stage.outQueue.FreeTensor(result);
}

SCENE(CompareOfPartOfARepeat)
{
    LocalTensor<uint8_t> bits = stage.secondBuffer.Get<uint8_t>();
    DataCopyPad(stage.first, stage.x, Row(COUNT), NO_PADDING);
    Order<HardEvent::MTE2_V>();
    // The last byte holds two defined bits and six undefined ones.
    Compare(bits, stage.first, stage.first, CMPMODE::EQ, wrong ? COUNT : TILE); // causes undefined-output
    AfterVectors();
    Select(stage.first, bits, stage.first, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, TILE);
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(SelectTakesTheUndefinedSide)
{
    TBuf<TPosition::VECCALC> buffer;
    stage.pipe.InitBuffer(buffer, 32);
    LocalTensor<uint8_t> bits = buffer.Get<uint8_t>();
    stage.LoadFirst();
    CompareScalar(bits, stage.first, wrong ? 0.0f : 1e30f, CMPMODE::LT, TILE);
    AfterVectors();
    constexpr SELMODE mode = SELMODE::VSEL_TENSOR_TENSOR_MODE;
    Select(stage.first, bits, stage.first, stage.second, mode, COUNT); // causes undefined-output
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(MaskLetsUndefinedBitsThrough)
{
    TBuf<TPosition::VECCALC> buffer;
    stage.pipe.InitBuffer(buffer, TILE_BYTES);
    LocalTensor<uint16_t> mask = buffer.Get<uint16_t>();
    LocalTensor<uint16_t> words = stage.firstBuffer.Get<uint16_t>();
    stage.LoadFirst();
    Duplicate(mask, static_cast<uint16_t>(wrong ? 1 : 0), 2 * TILE);
    AfterVectors();
    And(mask, mask, stage.secondBuffer.Get<uint16_t>(), 2 * TILE); // causes undefined-output
    AfterVectors();
    Or(words, words, mask, 2 * TILE);
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(SumTakesInThePadding)
{
    DataCopyPad(stage.first, stage.x, Row(COUNT), NO_PADDING); // and here
    Order<HardEvent::MTE2_V>();
    ReduceSum(stage.second, stage.first, stage.second[64], wrong ? TILE : COUNT);
    stage.second.GetValue(0); // finds undefined-scalar
    stage.DoubleAll();
}

SCENE(MaximumTakesInWhatFollowsTheInput)
{
    DataCopy(stage.first, stage.x, TILE); // and here
    Order<HardEvent::MTE2_V>();
    ReduceMax(stage.second, stage.first, stage.second[64], wrong ? TILE : COUNT);
    stage.second.GetValue(0); // finds undefined-scalar
    stage.DoubleAll();
}

SCENE(ScalarOfAnUnwrittenLane)
{
    stage.first.SetValue(0, 1.0f);
    stage.first.GetValue(wrong ? 1 : 0); // finds undefined-scalar
    stage.DoubleAll();
}

SCENE(WorkspaceTakenToBeZero)
{
    stage.LoadFirst();
    if (!wrong) {
        Duplicate(stage.second, 0.0f, TILE);
        Order<HardEvent::V_MTE3>();
        DataCopy(stage.work, stage.second, TILE);
        PipeBarrier<PIPE_ALL>();
    }
    SetAtomicAdd<float>();
    DataCopy(stage.work, stage.first, TILE); // causes undefined-output
    SetAtomicNone();
    PipeBarrier<PIPE_ALL>();
    stage.Double(stage.y, stage.work, COUNT);
}

SCENE(RawPointerFillsAnotherBuffer)
{
    stage.LoadFirst();
    float* raw = reinterpret_cast<float*>(stage.second.GetPhyAddr());
    for (uint32_t index = 0; index < COUNT; ++index) {
        raw[index] = 0;
    }
    TBuf<TPosition::VECCALC> untouched;
    stage.pipe.InitBuffer(untouched, TILE_BYTES);
    PipeBarrier<PIPE_ALL>();
    Floats zeros = wrong ? untouched.Get<float>() : stage.second;
    Add(stage.first, stage.first, zeros, COUNT); // causes undefined-output
    stage.StoreDoubled(stage.y, stage.first);
}
