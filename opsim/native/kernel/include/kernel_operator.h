// Ascend C for the vector core of architecture 2201. It only packs arguments; Python runs each instruction.
#pragma once

#define __aicore__
#define __global__
#define __vector__
#define __gm__
#define __ubuf__
#define __local_mem__
#define __host_aicore__
#define __host__
#define __BLOCK_LOCAL__
#define __forceinline__ inline
#define __CCE_AICORE__ 220
#define __NPU_ARCH__ 2201
#define __DAV_C220_VEC__
#define __DAV_VEC__
#define GM_ADDR uint8_t*

#include <cfloat>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernel_tiling/kernel_tiling.h"
#include "opsim/kernel/builtins.h"
#include "opsim/kernel/tiling.h"
