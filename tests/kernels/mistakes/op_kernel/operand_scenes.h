// Alignment, the ranges of fields, overlap, dtypes and cast modes.

SCENE(UnalignedSource)
{
    stage.LoadFirst();
    Add(stage.second, stage.first, stage.first[wrong ? 4 : 8], 64); // finds alignment
    stage.DoubleAll();
}

SCENE(UnalignedCopyIntoUb)
{
    DataCopyPad(stage.first[wrong ? 3 : 8], stage.x[3], Row(5), NO_PADDING); // finds alignment
    stage.DoubleAll();
}

SCENE(UnalignedSourceOfAReduction)
{
    stage.LoadFirst();
    WholeReduceSum(stage.second[1], stage.first[wrong ? 1 : 0], 64, 1, 1, 1, 8); // finds alignment
    stage.DoubleAll();
}

SCENE(TooManyRepeats)
{
    int repeats = wrong ? 256 : 255;
    Duplicate(stage.first, 0.0f, 64, repeats, 1, 0); // finds field-range
    stage.DoubleAll();
}

SCENE(MaskOfHalvesOnFloats)
{
    Duplicate(stage.first, 0.0f, wrong ? 128 : 64, 1, 1, 8); // finds field-range
    stage.DoubleAll();
}

SCENE(TooManyRows)
{
    TBuf<TPosition::VECCALC> rows;
    stage.pipe.InitBuffer(rows, 4096 * 32);
    LocalTensor<uint8_t> bytes = rows.Get<uint8_t>();
    uint16_t count = wrong ? 4096 : 4095;
    Duplicate(rows.Get<float>(), 0.0f, 4096 * 8);
    AfterVectors();
    DataCopy(bytes, bytes, DataCopyParams{count, 1, 0, 0}); // finds field-range
    stage.DoubleAll();
}

SCENE(RowLengthInElements)
{
    DataCopyExtParams row{1, wrong ? COUNT : COUNT * 4, 0, 0, 0};
    DataCopyPad(stage.first, stage.x, row, NO_PADDING); // finds field-range
    stage.DoubleAll();
}

SCENE(PaddingInBytes)
{
    DataCopyPadExtParams<float> padding{true, 0, static_cast<uint8_t>(wrong ? 24 : 6), 0};
    DataCopyPad(stage.first, stage.x, Row(10), padding); // finds field-range
    stage.DoubleAll();
}

SCENE(ShiftedWithinARepeat)
{
    stage.LoadFirst();
    Adds(stage.first, stage.first[wrong ? 8 : 64], 1.0f, 128); // finds overlap
    stage.DoubleAll();
}

SCENE(WidenedInPlace)
{
    LocalTensor<half> halves = stage.firstBuffer.Get<half>()[wrong ? 0 : TILE];
    Duplicate(halves, half(1.0f), TILE);
    AfterVectors();
    Cast(stage.first, halves, RoundMode::CAST_NONE, TILE); // finds overlap
    stage.DoubleAll();
}

SCENE(ArithmeticInBfloat16)
{
    LocalTensor<bfloat16_t> narrow = stage.secondBuffer.Get<bfloat16_t>();
    stage.LoadFirst();
    Cast(narrow, stage.first, RoundMode::CAST_RINT, COUNT);
    if (wrong) {
        AfterVectors();
        Add(narrow, narrow, narrow, COUNT); // finds dtype
    }
    stage.DoubleAll();
}

SCENE(DivisionOfIntegers)
{
    LocalTensor<int32_t> integers = stage.firstBuffer.Get<int32_t>();
    Duplicate(integers, 3, TILE);
    AfterVectors();
    if (wrong) {
        Div(integers, integers, integers, TILE); // finds dtype
    } else {
        Mul(integers, integers, integers, TILE);
    }
    stage.DoubleAll();
}

SCENE(IntegersComparedForOrder)
{
    LocalTensor<int32_t> integers = stage.firstBuffer.Get<int32_t>();
    LocalTensor<uint8_t> bits = stage.secondBuffer.Get<uint8_t>();
    Duplicate(integers, 3, TILE);
    AfterVectors();
    CompareScalar(bits, integers, 0, wrong ? CMPMODE::LT : CMPMODE::EQ, TILE); // finds dtype
    stage.DoubleAll();
}

SCENE(BytesCastStraightToFloat)
{
    stage.LoadFirst();
    if (wrong) {
        Cast(stage.second, stage.firstBuffer.Get<int8_t>(), RoundMode::CAST_NONE, TILE); // finds dtype
    } else {
        Cast(stage.secondBuffer.Get<half>(), stage.firstBuffer.Get<int8_t>(), RoundMode::CAST_NONE, TILE);
    }
    stage.DoubleAll();
}

SCENE(NarrowedWithoutRounding)
{
    RoundMode mode = wrong ? RoundMode::CAST_NONE : RoundMode::CAST_RINT;
    stage.LoadFirst();
    Cast(stage.secondBuffer.Get<bfloat16_t>(), stage.first, mode, COUNT); // finds cast-mode
    stage.DoubleAll();
}

SCENE(WidenedWithRounding)
{
    RoundMode mode = wrong ? RoundMode::CAST_RINT : RoundMode::CAST_NONE;
    stage.LoadFirst();
    Cast(stage.second, stage.firstBuffer.Get<half>(), mode, COUNT); // finds cast-mode
    stage.DoubleAll();
}
