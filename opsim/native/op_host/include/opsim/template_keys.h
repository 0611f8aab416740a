// The host's side of template arguments: declaring them, and packing their values into a tiling key.
#pragma once

#include "opsim/op_host.h"

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_VECTORCORE 9
#define ASCENDC_TPL_MIX_AICORE 10
#define ASCENDC_TPL_MIX_VECTOR_CORE 11

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

namespace opsim {
// Braces around these take integers of any width, booleans and enumerators.
struct TemplateValue {
    template <typename Number>
    constexpr TemplateValue(Number number) noexcept : value(static_cast<uint64_t>(number))
    {
    }
    uint64_t value;
};
using TemplateValues = std::initializer_list<TemplateValue>;

struct TemplateParameter {
    const char* name;
    const char* kind;
    int bits;
    TemplateValues values;  // For a uint, the first says whether ranges or a list follow.
};

// This returns the number of the declaration.
size_t DeclareTemplate(const char* opType, Place place, std::initializer_list<TemplateParameter> parameters) noexcept;
// The selections belong to the latest declaration. Python parses them, as CANN's build does.
bool SelectTemplates(Place place, const char* selections) noexcept;
uint64_t EncodeTemplateKey(size_t declaration, Place place, TemplateValues arguments) noexcept;
}  // namespace opsim

#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::opsim::TemplateParameter{#name, "dtype", 8, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) ::opsim::TemplateParameter{#name, "type", 8, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) ::opsim::TemplateParameter{#name, "format", 8, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::opsim::TemplateParameter{#name, "uint", bits, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::opsim::TemplateParameter{#name, "bool", 1, {__VA_ARGS__}}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) ::opsim::TemplateParameter{#name, "kernel type", 8, {__VA_ARGS__}}

#define ASCENDC_TPL_ARGS_DECL(opType, ...)                     \
    static const size_t VAR_UNUSED g_tilingDeclareParams =     \
        ::opsim::DeclareTemplate(#opType, {__FILE__, __LINE__}, {__VA_ARGS__})

#define OPSIM_SPELLING(...) #__VA_ARGS__
#define ASCENDC_TPL_SEL(...)                                                \
    static const bool VAR_UNUSED OPSIM_PASTE(opsim_selected_, __COUNTER__) = \
        ::opsim::SelectTemplates({__FILE__, __LINE__}, OPSIM_SPELLING(__VA_ARGS__));

#define GET_TPL_TILING_KEY(...) \
    ::opsim::EncodeTemplateKey(g_tilingDeclareParams, {__FILE__, __LINE__}, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...)                         \
    do {                                                            \
        (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__));   \
    } while (0)
