// How a kernel gets its tiling data and its key.
#pragma once

#include "opsim/kernel/exchange.h"

namespace opsim_kernel {

template <typename Data>
Data TilingData(const void* tiling)
{
    Data data;
    __builtin_memcpy(static_cast<void*>(&data), tiling, sizeof(data));
    return data;
}

// The names of its instances, among a build's symbols, tell which keys the kernel has.
template <uint64_t key>
bool TilingKeyIs()
{
    return core->tilingKey == key;
}

}  // namespace opsim_kernel

// A struct that the host declares with BEGIN_TILING_DATA_DEF has this name too, unless the kernel takes it.
#define REGISTER_TILING_DEFAULT(Data) using OpsimTilingData = Data
#define REGISTER_TILING_FOR_TILINGKEY(condition, Data)
#define REGISTER_NONE_TILING

#define GET_TILING_DATA_WITH_STRUCT(Data, name, tiling) Data name = ::opsim_kernel::TilingData<Data>(tiling);
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(OpsimTilingData, name, tiling)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Data, name, tiling) Data* name = (Data*)(tiling);
#define GET_TILING_DATA_MEMBER(Data, member, name, tiling) auto name = ((const Data*)(tiling))->member;
#define __tiling_data_ptr__

#define TILING_KEY_IS(key) (::opsim_kernel::TilingKeyIs<(key)>())
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)

// The host's build reads these declarations, and tells which arguments the entry's template gets.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
