// Races between cores, and SyncAll.

constexpr uint32_t SHARE = COUNT / 2;

inline void DoubleOwnShare(Stage& stage)
{
    uint32_t start = GetBlockIdx() * SHARE;
    stage.Double(stage.y[start], stage.x[start], SHARE);
}

SCENE(TailRoundedUpIntoTheNextCore) // on 2 blocks
{
    uint32_t start = GetBlockIdx() * SHARE;
    Floats tensor = stage.Load(stage.x[start], 128);
    Floats result = stage.Doubled(tensor, 128);
    DataCopyPad(stage.y[start], result, Row(wrong ? 128 : SHARE)); // finds core-race
    stage.inQueue.FreeTensor(tensor);
    stage.outQueue.FreeTensor(result);
}

SCENE(RowsOfTwoCoresMeet) // on 2 blocks
{
    stage.LoadFirst();
    Global rows = stage.work[GetBlockIdx() * (wrong ? 16 : 8)];
    DataCopy(rows, stage.first, DataCopyParams{4, 1, 0, 1}); // finds core-race
    DoubleOwnShare(stage);
}

SCENE(ReadsAnotherCoreWithoutSyncAll) // on 2 blocks
{
    stage.LoadFirst();
    DataCopy(stage.work[GetBlockIdx() * 8], stage.first, 8); // and here
    if (wrong) {
        PipeBarrier<PIPE_ALL>();
    } else {
        SyncAll();
    }
    DataCopy(stage.second, stage.work, 16); // finds core-race
    DoubleOwnShare(stage);
}

SCENE(CoresFillWithDifferentValues) // on 2 blocks
{
    InitGlobalMemory(stage.work, 16, wrong ? float(GetBlockIdx()) : 0.0f); // finds core-race
    SyncAll();
    DoubleOwnShare(stage);
}

SCENE(SumWithoutAtomics) // on 2 blocks
{
    stage.LoadFirst();
    if (!wrong) {
        SetAtomicAdd<float>();
    }
    DataCopy(stage.work, stage.first, 8); // finds core-race
    SetAtomicNone();
    DoubleOwnShare(stage);
}

SCENE(ClearedWhileOthersAccumulate) // on 2 blocks
{
    stage.LoadFirst();
    if (GetBlockIdx() == 0) {
        Duplicate(stage.second, 0.0f, TILE);
        Order<HardEvent::V_MTE3>();
        DataCopyPad(stage.y, stage.second, Row(COUNT)); // and here
    }
    if (wrong) {
        PipeBarrier<PIPE_ALL>();
    } else {
        SyncAll();
    }
    SetAtomicAdd<float>();
    DataCopyPad(stage.y, stage.first, Row(COUNT)); // finds core-race
    SetAtomicNone();
}

SCENE(ScalarsOfTwoCoresInOneLine) // on 2 blocks
{
    stage.work.SetValue(GetBlockIdx() * (wrong ? 15 : 16), 1.0f); // finds cache-line
    DoubleOwnShare(stage);
}

SCENE(IdleCoreSkipsSyncAll) // on 3 blocks
{
    bool isIdle = GetBlockIdx() == 2;
    if (isIdle && wrong) {
        return;
    }
    SyncAll(); // finds sync-deadlock
    if (!isIdle) {
        DoubleOwnShare(stage);
    }
}
