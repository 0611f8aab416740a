// The length of the input's first axis chooses a fault, so that one build holds them all.
#pragma once

enum Fault {
    NONE = 100,
    TILING_FAILS,
    KEY_NOT_SELECTED,
    KEY_MADE_BY_HAND,
    BLOCKS_NEVER_SET,
    BLOCKS_PAST_THE_LIMIT,
    BLOCKS_WITH_NO_WORK,
    DATA_EMPTY,
    DATA_TOO_LARGE,
    WORKSPACE_NEGATIVE,
    WORKSPACE_WRAPPED,
    LOCAL_MEMORY_TOO_LARGE,
    TILING_KEEPS_STATE,
    INFERENCE_FAILS,
    SHAPE_WRONG,
    DTYPE_WRONG,
    STATUS_DROPPED,
    NOT_MADE_CONTIGUOUS,
    UNKNOWN_KERNEL,
    // CANN tolerates these.
    BLOCKS_TAKE_TURNS,
    WORKSPACE_NEVER_SET,
};
