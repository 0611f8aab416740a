#pragma once

#include <cstdint>

struct MistakesTiling {
    char scene[48];
    int64_t isWrong;
};
