#pragma once

#include <cstdint>

// The lengths count elements.
struct MulCustomTiling {
    int64_t total;
    int64_t perCore;
    int64_t perTile;
};
