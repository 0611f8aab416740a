// What nearly every OpDef, infershape and tiling file needs. This is the precompiled header.
//
// Users' files lean on the standard headers that CANN's happen to include, so those are all here.
// Names that could clash with a user's own are in other headers, which come only when they are asked for.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <cmath>
#include <csignal>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "opsim/platform.h"
#include "opsim/registry.h"

// Tilings open these namespaces before, or without, any header that fills them.
namespace AscendC {
}
namespace ops {
}
namespace Ops::Base {
}
