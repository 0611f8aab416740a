// An operator's prototype matters only in a graph, so these macros discard it. Some tilings include one.
#pragma once

#include "opsim/graph.h"

namespace opsim {
struct Prototype {
    constexpr Prototype Part() const { return {}; }
};
}  // namespace opsim

#define REG_OP(type) inline constexpr auto opsim_prototype_of_##type = ::opsim::Prototype()
#define INPUT(...) Part()
#define OPTIONAL_INPUT(...) Part()
#define DYNAMIC_INPUT(...) Part()
#define OUTPUT(...) Part()
#define DYNAMIC_OUTPUT(...) Part()
#define ATTR(...) Part()
#define REQUIRED_ATTR(...) Part()
#define DATATYPE(...) Part()
#define OP_END_FACTORY_REG(type) Part();
