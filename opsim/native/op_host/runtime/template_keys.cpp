#include "opsim/template_keys.h"

#include "opsim/call.h"
#include "opsim/json.h"

namespace opsim {
namespace {
struct DeclaredParameter {
    const char* name;
    const char* kind;
    int bits;
    std::vector<uint64_t> values;
};

struct DeclaredTemplate {
    const char* op_type;
    Place place;
    std::vector<DeclaredParameter> parameters;
    Place selections_place;
    const char* selections;
};

std::vector<DeclaredTemplate>& DeclaredTemplates()
{
    static std::vector<DeclaredTemplate> all;
    return all;
}

bool IsUint(const char* kind) { return strcmp(kind, "uint") == 0; }

std::vector<uint64_t> ListedValues(const TemplateParameter& parameter)
{
    std::vector<uint64_t> values;
    const TemplateValue* next = parameter.values.begin();
    const TemplateValue* const end = parameter.values.end();
    if (IsUint(parameter.kind) && next != end) {
        const uint64_t form = next++->value;
        uint64_t ranges = form == ASCENDC_TPL_UI_LIST || next == end ? 0 : next++->value;
        for (; ranges != 0 && end - next >= 2; --ranges, next += 2) {
            for (uint64_t value = next[0].value; value <= next[1].value; ++value) {
                values.push_back(value);
            }
        }
        next = form == ASCENDC_TPL_UI_RANGE ? end : next;
    }
    for (; next != end; ++next) {
        values.push_back(next->value);
    }
    return values;
}

// The fields are packed from bit 0. That of a uint holds its place among the declared values.
uint64_t PackedKey(const std::vector<DeclaredParameter>& parameters, const std::vector<uint64_t>& arguments)
{
    uint64_t key = 0;
    int used_bits = 0;
    for (size_t index = 0; index < parameters.size() && index < arguments.size(); ++index) {
        const DeclaredParameter& parameter = parameters[index];
        uint64_t field = arguments[index];
        if (IsUint(parameter.kind)) {
            field = std::find(parameter.values.begin(), parameter.values.end(), field) - parameter.values.begin();
        }
        if (used_bits + parameter.bits > 64 || (IsUint(parameter.kind) && field == parameter.values.size())) {
            return INVALID_TILING_KEY;
        }
        key |= field << used_bits;
        used_bits += parameter.bits;
    }
    return key;
}
}  // namespace

size_t DeclareTemplate(const char* opType, Place place, std::initializer_list<TemplateParameter> parameters) noexcept
{
    DeclaredTemplate declared{opType, place, {}, {}, ""};
    for (const TemplateParameter& parameter : parameters) {
        declared.parameters.push_back({parameter.name, parameter.kind, parameter.bits, ListedValues(parameter)});
    }
    DeclaredTemplates().push_back(declared);
    return DeclaredTemplates().size() - 1;
}

bool SelectTemplates(Place place, const char* selections) noexcept
{
    if (!DeclaredTemplates().empty()) {
        DeclaredTemplates().back().selections_place = place;
        DeclaredTemplates().back().selections = selections;
    }
    return true;
}

uint64_t EncodeTemplateKey(size_t declaration, Place place, TemplateValues arguments) noexcept
{
    std::vector<uint64_t> values;
    for (const TemplateValue argument : arguments) {
        values.push_back(argument.value);
    }
    const uint64_t key = PackedKey(DeclaredTemplates()[declaration].parameters, values);
    if (g_current_call != nullptr) {
        g_current_call->encoded_keys.push_back({key, declaration, values, place});
    }
    return key;
}

OPSIM_EXPORT const char* opsim_template_declarations()
{
    static JsonWriter json;
    json = JsonWriter();
    json.Open('[');
    for (const DeclaredTemplate& declared : DeclaredTemplates()) {
        json.Open('{').Key("op_type").Text(declared.op_type).Key("place").Text(declared.place);
        json.Key("selections_text").Text(declared.selections);
        json.Key("selections_place").Text(declared.selections_place);
        json.Key("parameters").Open('[');
        for (const DeclaredParameter& parameter : declared.parameters) {
            json.Open('{').Key("name").Text(parameter.name).Key("kind").Text(parameter.kind);
            json.Key("bits").Integer(parameter.bits).Key("values").Open('[');
            for (const uint64_t value : parameter.values) {
                json.Unsigned(value);
            }
            json.Close(']').Close('}');
        }
        json.Close(']').Close('}');
    }
    return json.Close(']').Result();
}
}  // namespace opsim
