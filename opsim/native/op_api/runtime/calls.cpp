// What Python calls to make a phase's arguments and to run it. An executor serves as the arguments' owner.
#include <cxxabi.h>

#include "opsim/json.h"
#include "opsim/op_api/bridge.h"

namespace {
using opsim::kRealRegisters;
using opsim::kMostWords;

int64_t (*python)(int request, const char* details) = nullptr;

// On x86-64 and AArch64, reals and words fill separate registers, and whatever is left over takes one word of
// the stack each. So one type of function can stand for every entry point.
template <size_t... Reals, size_t... Words>
aclnnStatus CallWith(void* function, const double* reals, const uint64_t* words, std::index_sequence<Reals...>,
                     std::index_sequence<Words...>)
{
    using Function = aclnnStatus (*)(decltype(Reals * 1.0)..., decltype(Words * uint64_t{1})...);
    return reinterpret_cast<Function>(function)(reals[Reals]..., words[Words]...);
}

aclnnStatus ReportException(const char* what) noexcept
{
    const std::type_info* type = abi::__cxa_current_exception_type();
    char* readable = type == nullptr ? nullptr : abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
    opsim::JsonWriter details;
    details.Open('[').Text(readable == nullptr ? "an exception" : readable).Text(what).Close(']');
    free(readable);
    opsim::AskPython(opsim::Request::kException, details.Result());
    return ACLNN_ERR_INNER;
}
}  // namespace

bool opsim::HasPython() noexcept { return python != nullptr; }

int64_t opsim::AskPython(Request request, const char* details) noexcept
{
    return python == nullptr ? 0 : python(static_cast<int>(request), details);
}

OPSIM_EXPORT void opsim_api_connect(decltype(python) callback) { python = callback; }

OPSIM_EXPORT aclnnStatus opsim_api_call(void* function, const double* reals, const uint64_t* words)
{
    try {
        return CallWith(function, reals, words, std::make_index_sequence<kRealRegisters>(),
                        std::make_index_sequence<kMostWords>());
    } catch (const std::exception& error) {
        return ReportException(error.what());
    } catch (...) {
        return ReportException("");
    }
}

OPSIM_EXPORT aclOpExecutor* opsim_api_new_owner() { return new aclOpExecutor(); }
OPSIM_EXPORT void opsim_api_delete(aclOpExecutor* executor) { delete executor; }

// The words are the dtype, format, offset, address, rank and storage's rank; then shape, strides and storage.
OPSIM_EXPORT aclTensor* opsim_api_tensor(aclOpExecutor* owner, const int64_t* words)
{
    const int64_t rank = words[4];
    const int64_t* shape = words + 6;
    return owner->Own(opsim::NewCallersTensor(shape, rank, static_cast<aclDataType>(words[0]), shape + rank,
                                              words[2], static_cast<aclFormat>(words[1]), shape + 2 * rank,
                                              words[5], reinterpret_cast<void*>(words[3])));
}

OPSIM_EXPORT aclScalar* opsim_api_scalar(aclOpExecutor* owner, const void* value, int64_t dtype)
{
    return owner->Own(new aclScalar(value, op::ToOpDataType(static_cast<aclDataType>(dtype))));
}

#define OPSIM_EXPORT_SEQUENCE(name, Kind, Entry)                                                  \
    OPSIM_EXPORT void* opsim_api_##name(aclOpExecutor* owner, Entry const* entries, int64_t count) \
    {                                                                                             \
        return owner->Alloc##Kind(entries, count);                                                \
    }
OPSIM_EXPORT_SEQUENCE(int_array, IntArray, int64_t)
OPSIM_EXPORT_SEQUENCE(float_array, FloatArray, float)
OPSIM_EXPORT_SEQUENCE(bool_array, BoolArray, bool)
OPSIM_EXPORT_SEQUENCE(tensor_list, TensorList, aclTensor*)
OPSIM_EXPORT_SEQUENCE(scalar_list, ScalarList, aclScalar*)

OPSIM_EXPORT const op::Shape* opsim_api_shape(const aclTensor* tensor) { return &tensor->GetViewShape(); }

OPSIM_EXPORT void opsim_api_resize(aclTensor* tensor, const int64_t* lengths, int64_t rank)
{
    op::Shape shape;
    op::ToShape(lengths, rank, shape);
    opsim::Resize(tensor, shape);
}
