// Flags, and hazards between the pipes of one core.

SCENE(WaitForAnotherId)
{
    SetFlag<HardEvent::MTE2_V>(EVENT_ID2);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID2);
    if (wrong) {
        WaitFlag<HardEvent::MTE2_V>(EVENT_ID3); // finds flag-never-set
    }
    stage.DoubleAll();
}

SCENE(FetchedIdIsNotTaken)
{
    constexpr HardEvent event = HardEvent::MTE3_MTE2;
    TEventID one = wrong ? stage.pipe.FetchEventID(event) : stage.pipe.AllocEventID<event>();
    TEventID other = stage.pipe.FetchEventID(event);
    SetFlag<event>(one); // and here
    SetFlag<event>(other); // finds flag-set-twice
    WaitFlag<event>(one);
    WaitFlag<event>(other);
    stage.DoubleAll();
}

SCENE(LastFlagNeverAwaited)
{
    for (int tile = 0; tile < 3; ++tile) {
        if (tile > 0) {
            WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
        }
        SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID0); // finds flag-left-set
    }
    if (!wrong) {
        WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
    }
    stage.DoubleAll();
}

SCENE(ComputedBeforeItArrives)
{
    Floats tensor = stage.inQueue.AllocTensor<float>();
    DataCopyPad(tensor, stage.x, Row(COUNT), NO_PADDING); // and here
    if (!wrong) {
        stage.inQueue.EnQue(tensor);
        stage.inQueue.DeQue<float>();
    }
    Adds(stage.first, tensor, 0.0f, COUNT); // finds pipe-hazard
    stage.inQueue.FreeTensor(tensor);
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(CopiedOutBeforeItIsComputed)
{
    stage.LoadFirst();
    Muls(stage.second, stage.first, 2.0f, COUNT); // and here
    if (wrong) {
        Order<HardEvent::MTE3_V>();
    } else {
        Order<HardEvent::V_MTE3>();
    }
    DataCopyPad(stage.y, stage.second, Row(COUNT)); // finds pipe-hazard
}

SCENE(FlagSetTooEarly)
{
    if (wrong) {
        SetFlag<HardEvent::MTE2_V>(EVENT_ID4);
    }
    DataCopyPad(stage.first, stage.x, Row(COUNT), NO_PADDING); // and here
    if (!wrong) {
        SetFlag<HardEvent::MTE2_V>(EVENT_ID4);
    }
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID4);
    Adds(stage.second, stage.first, 0.0f, COUNT); // finds pipe-hazard
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(NextTileOverwritesATBuf)
{
    for (uint32_t offset = 0; offset < COUNT; offset += 125) {
        DataCopyPad(stage.first, stage.x[offset], Row(125), NO_PADDING); // finds pipe-hazard
        Order<HardEvent::MTE2_V>();
        AfterVectors();
        Adds(stage.second, stage.first, 0.0f, 125); // and here
        if (!wrong) {
            Order<HardEvent::V_MTE2>();
        }
        stage.StoreDoubled(stage.y[offset], stage.second, 125);
    }
}

SCENE(ResultOverwrittenWhileItLeaves)
{
    stage.LoadFirst();
    for (uint32_t offset = 0; offset < COUNT; offset += 128) {
        uint32_t count = offset == 0 ? 128 : COUNT - 128;
        Muls(stage.second, stage.first[offset], 2.0f, count); // finds pipe-hazard
        Order<HardEvent::V_MTE3>();
        DataCopyPad(stage.y[offset], stage.second, Row(count)); // and here
        if (!wrong) {
            Order<HardEvent::MTE3_V>();
        }
    }
}

template <typename Queue>
void PassThrough(Stage& stage)
{
    Queue queue;
    stage.pipe.InitBuffer(queue, 1, TILE_BYTES);
    Floats tensor = queue.template AllocTensor<float>();
    DataCopy(tensor, stage.x, 64); // and here
    queue.EnQue(tensor);
    tensor = queue.template DeQue<float>();
    DataCopy(stage.work, tensor, 64); // finds pipe-hazard
    queue.FreeTensor(tensor);
}

SCENE(CopiedOutOfAnInputQueue)
{
    if (wrong) {
        PassThrough<TQue<TPosition::VECIN, 1>>(stage);
    } else {
        PassThrough<TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>>(stage);
    }
    stage.DoubleAll();
}

SCENE(WorkspaceReadBackTooSoon)
{
    stage.LoadFirst();
    DataCopy(stage.work, stage.first, TILE); // and here
    if (!wrong) {
        Order<HardEvent::MTE3_MTE2>();
    }
    DataCopy(stage.second, stage.work, TILE); // finds pipe-hazard
    Order<HardEvent::MTE2_V>();
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(PaddingOverwrittenByTheNextCopy)
{
    stage.LoadFirst();
    Muls(stage.second, stage.first, 2.0f, COUNT);
    Order<HardEvent::V_MTE3>();
    DataCopy(stage.y, stage.first, 8); // and here
    if (!wrong) {
        PipeBarrier<PIPE_MTE3>();
    }
    DataCopyPad(stage.y, stage.second, Row(COUNT)); // finds pipe-hazard
    // A last tile may step back and write the same values again.
    DataCopyPad(stage.y[240], stage.second[240], Row(10));
}

SCENE(RowsThatInterleave)
{
    stage.LoadFirst();
    DataCopy(stage.work, stage.first, DataCopyParams{4, 1, 0, 1}); // and here
    DataCopy(stage.work[wrong ? 16 : 8], stage.first, DataCopyParams{4, 1, 0, 1}); // finds pipe-hazard
    stage.DoubleAll();
}

SCENE(NoBarrierBetweenVectors)
{
    stage.LoadFirst();
    Adds(stage.second, stage.first, 0.0f, COUNT); // and here
    if (!wrong) {
        AfterVectors();
    }
    Adds(stage.second, stage.second, 0.0f, COUNT); // finds pipe-hazard without auto-sync
    stage.StoreDoubled(stage.y, stage.second);
}

SCENE(ScalarReadsTooSoon)
{
    Duplicate(stage.first, 1.0f, 8); // and here
    if (!wrong) {
        Order<HardEvent::V_S>();
    }
    stage.first.GetValue(0); // finds pipe-hazard without auto-sync
    stage.DoubleAll();
}

SCENE(ScalarWritesTooLate)
{
    stage.first.SetValue(0, 1.0f); // and here
    if (!wrong) {
        Order<HardEvent::S_MTE3>();
    }
    DataCopyPad(stage.work, stage.first, Row(1)); // finds pipe-hazard without auto-sync
    stage.DoubleAll();
}

// ReduceSum makes the scalar unit wait for it, and so the copy that is issued next.
SCENE(SumCopiedOutAtOnce)
{
    stage.LoadFirst();
    if (wrong) {
        WholeReduceSum(stage.second, stage.first, 64, 1, 1, 1, 8); // and here
    } else {
        ReduceSum(stage.second, stage.first, stage.second[64], 64);
    }
    DataCopyPad(stage.work, stage.second, Row(1)); // finds pipe-hazard
    stage.DoubleAll();
}
