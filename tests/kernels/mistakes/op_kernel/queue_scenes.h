// The life of a queue's tensors.

SCENE(DeQueWithoutEnQue)
{
    Floats tensor = stage.inQueue.AllocTensor<float>();
    if (!wrong) {
        stage.inQueue.EnQue(tensor);
    }
    tensor = stage.inQueue.DeQue<float>(); // finds queue-empty
    stage.inQueue.FreeTensor(tensor);
    stage.DoubleAll();
}

SCENE(NeverFreed)
{
    for (int tile = 0; tile < 3; ++tile) {
        Floats tensor = stage.outQueue.AllocTensor<float>(); // finds queue-exhausted
        if (!wrong) {
            stage.outQueue.FreeTensor(tensor);
        }
    }
    stage.DoubleAll();
}

SCENE(QueueNeverInitialized)
{
    TQue<TPosition::VECIN, 1> queue;
    if (!wrong) {
        stage.pipe.InitBuffer(queue, 1, TILE_BYTES);
    }
    Floats tensor = queue.AllocTensor<float>(); // finds no-buffer
    queue.FreeTensor(tensor);
    stage.DoubleAll();
}

SCENE(DeeperThanDeclared)
{
    Floats one = stage.inQueue.AllocTensor<float>();
    Floats other = stage.inQueue.AllocTensor<float>();
    stage.inQueue.EnQue(one);
    if (!wrong) {
        stage.inQueue.DeQue<float>();
    }
    stage.inQueue.EnQue(other); // finds queue-depth
    if (wrong) {
        stage.inQueue.DeQue<float>();
    }
    stage.inQueue.DeQue<float>();
    stage.inQueue.FreeTensor(one);
    stage.inQueue.FreeTensor(other);
    stage.DoubleAll();
}

SCENE(FreedToAnotherQueue)
{
    Floats tensor = stage.inQueue.AllocTensor<float>(); // and here
    if (wrong) {
        stage.outQueue.FreeTensor(tensor); // finds wrong-queue
    } else {
        stage.inQueue.FreeTensor(tensor);
    }
    stage.DoubleAll();
}

SCENE(EnQueOfATBuf)
{
    Floats tensor = stage.outQueue.AllocTensor<float>();
    stage.outQueue.EnQue(wrong ? stage.first : tensor); // finds wrong-queue
    stage.outQueue.DeQue<float>();
    stage.outQueue.FreeTensor(tensor);
    stage.DoubleAll();
}

SCENE(FreedTwice)
{
    Floats tensor = stage.Load(stage.x);
    stage.StoreDoubled(stage.y, tensor);
    stage.inQueue.FreeTensor(tensor); // and here
    if (wrong) {
        stage.inQueue.FreeTensor(tensor); // finds double-free
    }
}

SCENE(FreedBeforeItsLastUse)
{
    Floats tensor = stage.Load(stage.x);
    if (wrong) {
        stage.inQueue.FreeTensor(tensor); // and here
    }
    Adds(stage.first, tensor, 0.0f, COUNT); // finds use-after-free
    if (!wrong) {
        stage.inQueue.FreeTensor(tensor);
    }
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(TensorOfAnEarlierTile)
{
    Floats earliest = stage.Load(stage.x);
    stage.inQueue.FreeTensor(earliest);
    stage.inQueue.FreeTensor(stage.Load(stage.x));
    Floats latest = stage.Load(stage.x);
    Adds(stage.first, wrong ? earliest : latest, 0.0f, COUNT); // finds use-after-free
    stage.inQueue.FreeTensor(latest);
    stage.StoreDoubled(stage.y, stage.first);
}

SCENE(FreedWhileInTheQueue)
{
    stage.DoubleAll();
    Floats tensor = stage.outQueue.AllocTensor<float>();
    stage.outQueue.EnQue(tensor); // and here
    if (!wrong) {
        stage.outQueue.DeQue<float>();
    }
    stage.outQueue.FreeTensor(tensor); // finds missing-deque
}

SCENE(LeftInTheQueue)
{
    stage.DoubleAll();
    stage.inQueue.EnQue(stage.inQueue.AllocTensor<float>()); // finds missing-deque
    if (!wrong) {
        stage.inQueue.FreeTensor(stage.inQueue.DeQue<float>());
    }
}
