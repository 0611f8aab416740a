// A tiny library with the public aclnn API. It shares no code with the simulator.
#pragma once
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

struct Tensor {
    std::vector<int64_t> shape;
    int dtype;
    char* data;
};
struct Scalar {
    int dtype;
    char bytes[16];
};
using Work = std::function<void()>;
struct Stream {
    std::vector<Work> queue;
    bool is_stuck = false;
    int status = 0;  // of the next sync
};
extern std::string unread_errors;
extern unsigned op_timeout_seconds;

inline int number_in(const char* variable) {
    const char* found = std::getenv(variable);
    return found ? std::atoi(found) : 0;
}

inline bool is_set(const char* variable, const char* value) {
    const char* found = std::getenv(variable);
    return found && !std::strcmp(found, value);
}
