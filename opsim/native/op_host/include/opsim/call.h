// What stands behind a context. Only opsim's own runtime includes this.
#pragma once

#include "opsim/contexts.h"

namespace opsim {
// One use of GET_TPL_TILING_KEY.
struct EncodedKey {
    uint64_t key;
    size_t declaration;
    std::vector<uint64_t> arguments;
    Place place;
};

struct Call {
    gert::ComputeNodeInfo node;
    fe::PlatFormInfos* platform = nullptr;
    void* compile_info = nullptr;
    const char* compiled_json = "{}";  // A kernel that is built from Ascend C has no compile information.
    int32_t deterministic = 0;
    int32_t deterministic_level = 0;
    gert::TilingData* data = nullptr;
    gert::ContinuousVector* workspaces = nullptr;

    uint64_t key = 0;
    uint32_t block_count = 0;
    uint32_t aicpu_block_count = 0;
    uint32_t local_memory_size = 0;
    uint32_t schedule_mode = 0;
    int32_t condition = 0;
    bool needs_atomic = false;
    gert::Dim3 simt_block{0, 0, 0};
    gert::Dim3 simt_grid{0, 0, 0};
    std::vector<ge::DataType> inferred_dtypes;

    Place key_place;
    Place block_count_place;
    Place workspaces_place;
    Place data_place;
    size_t overflow = 0;
    std::vector<EncodedKey> encoded_keys;
    const char* unsupported = nullptr;
};

// The call that Python is making, for the functions that are given no context. Otherwise it is null.
extern Call* g_current_call;

void NoteDataSize(size_t size, size_t capacity, Place place) noexcept;
}  // namespace opsim
