// Stands in for opbase's readers of inputs whose values the host holds.
#pragma once

#include "opsim/log.h"
#include "opsim/op_host.h"

namespace opsim {
// Calls `read` with a value of the tensor's element type, if that is an integer of 32 or 64 bits.
template <typename Reader>
bool WithIntegerType(const gert::Tensor* tensor, Reader read) noexcept
{
    switch (tensor == nullptr ? ge::DT_UNDEFINED : tensor->GetDataType()) {
        case ge::DT_INT32:
            return read(int32_t());
        case ge::DT_INT64:
            return read(int64_t());
        case ge::DT_UINT32:
            return read(uint32_t());
        case ge::DT_UINT64:
            return read(uint64_t());
        default:
            return false;
    }
}

inline bool HasValues(const gert::Tensor* tensor) noexcept
{
    if (tensor->GetAddr() == nullptr) {
        OPSIM_HOST_ERROR("constant input", "The host does not hold the tensor's values.");
    }
    return tensor->GetAddr() != nullptr;
}
}  // namespace opsim

namespace Ops::Base {
// Users' code comes to rely on this directive, which opbase's header has.
using namespace ge;

template <typename Element, typename Number>
bool GetValueToInteger(const gert::Tensor* tensor, Number& value) noexcept
{
    if (!opsim::HasValues(tensor) || tensor->GetSize() == 0) {
        return false;
    }
    value = static_cast<Number>(*tensor->GetData<Element>());
    return true;
}

template <typename Element>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) noexcept
{
    if (!opsim::HasValues(tensor)) {
        return false;
    }
    shape.SetScalar();
    std::for_each_n(tensor->GetData<Element>(), tensor->GetShapeSize(), [&](Element each) { shape.AppendDim(each); });
    return true;
}

template <typename Context, typename Number>
bool GetConstInt(const Context* context, int64_t index, Number& value) noexcept
{
    const gert::Tensor* tensor = context == nullptr ? nullptr : context->GetInputTensor(index);
    return opsim::WithIntegerType(tensor, [&](auto type) { return GetValueToInteger<decltype(type)>(tensor, value); });
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t index, gert::Shape& shape) noexcept
{
    const gert::Tensor* tensor = context == nullptr ? nullptr : context->GetInputTensor(index);
    return opsim::WithIntegerType(tensor, [&](auto type) { return GetValueToShape<decltype(type)>(tensor, shape); });
}
}  // namespace Ops::Base
