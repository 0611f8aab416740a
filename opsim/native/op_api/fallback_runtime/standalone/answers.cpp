// A unit test runs with no Python. A launch then succeeds and does nothing, and only shapes are worked out.
#include "opsim/context_builders.h"
#include "opsim/op_api/bridge.h"

namespace {
// A value of the JSON that bridge.cpp writes. An object is read as the list of its keys and values.
struct Value {
    char opening = ' ';
    std::string text;
    std::vector<Value> items;

    bool IsBool() const { return text == "true" || text == "false"; }
    float Real() const { return std::stod(items[1].text); }
    int64_t Integer() const { return std::strtoull(text.c_str(), nullptr, 10); }
};

Value Read(const char*& json)
{
    Value value{*json};
    if (*json == '[' || *json == '{') {
        for (++json; *json != ']' && *json != '}'; json += *json == ',' || *json == ':') {
            value.items.push_back(Read(json));
        }
        ++json;
    } else if (*json == '"') {
        value.text.assign(json + 1, strcspn(json + 1, "\""));
        json += value.text.size() + 2;
    } else {
        value.text.assign(json, strcspn(json, ",]}"));
        json += value.text.size();
    }
    return value;
}

struct Operands {
    explicit Operands(const Value& list)
    {
        for (const Value& operand : list.items) {
            const size_t before = tensors.size();
            for (const Value& each : operand.opening == '{' ? operand.items[1].items : std::vector{operand}) {
                if (!each.items.empty()) {
                    tensors.push_back(reinterpret_cast<aclTensor*>(each.items[0].Integer()));
                }
            }
            counts.push_back(tensors.size() - before);
        }
    }

    std::vector<gert::Tensor*> Describe()
    {
        std::vector<gert::Tensor*> pointers;
        for (const aclTensor* tensor : tensors) {
            const bool isOnHost = tensor->GetPlacement() == gert::kOnHost;
            gert::Tensor& each = descriptions.emplace_back(
                gert::StorageShape(), gert::StorageFormat(tensor->GetOriginalFormat(), tensor->GetStorageFormat(), {}),
                tensor->GetPlacement(), tensor->GetDataType(), isOnHost ? tensor->GetData() : nullptr);
            each.MutableOriginShape() = each.MutableStorageShape() = tensor->GetViewShape();
            pointers.push_back(&each);
        }
        return pointers;
    }

    std::vector<uint32_t> counts;
    std::vector<aclTensor*> tensors;
    std::list<gert::Tensor> descriptions;
};

template <typename Element, typename Convert>
std::vector<Element> ElementsOf(const Value& list, Convert convert)
{
    std::vector<Element> elements;
    for (const Value& item : list.items) {
        elements.push_back(std::invoke(convert, item));
    }
    return elements;
}

void AppendAttribute(gert::OpInferShapeContextBuilder& builder, const Value& value)
{
    const auto isTrue = [](const Value& each) { return each.text == "true"; };
    if (value.opening == '"') {
        builder.AppendAttr(ge::AscendString(value.text.c_str()));
    } else if (value.opening == '{') {
        builder.AppendAttr(value.Real());
    } else if (value.opening != '[') {
        builder.AppendAttr(value.IsBool() ? int64_t{isTrue(value)} : value.Integer());
    } else if (!value.items.empty() && value.items[0].opening == '{') {
        builder.AppendAttr(ElementsOf<float>(value, &Value::Real));
    } else if (!value.items.empty() && value.items[0].IsBool()) {
        builder.AppendAttr(ElementsOf<bool>(value, isTrue));
    } else {
        builder.AppendAttr(ElementsOf<int64_t>(value, &Value::Integer));
    }
}

// The launch has its op type, its engine and its place, and then a list for each role.
aclnnStatus InferShapes(const Value& launch)
{
    const char* opType = launch.items[0].text.c_str();
    const auto* functions = gert::OpImplRegistry::GetInstance().GetOpImpl(opType);
    CHECK_COND(functions != nullptr && functions->infer_shape != nullptr, ACLNN_ERR_INNER,
               "No infershape function of %s is linked into this test.", opType);
    Operands inputs(launch.items[3]), outputs(launch.items[4]);
    gert::OpInferShapeContextBuilder builder;
    builder.OpType(opType).OpName(opType).IOInstanceNum(inputs.counts, outputs.counts);
    builder.InputTensors(inputs.Describe()).OutputTensors(outputs.Describe());
    for (const Value& attribute : launch.items[5].items) {
        AppendAttribute(builder, attribute);
    }
    auto holder = builder.Build();
    CHECK_RET(functions->infer_shape(holder.GetContext()) == ge::GRAPH_SUCCESS, ACLNN_ERR_INNER_INFERSHAPE_ERROR);
    for (size_t index = 0; index < outputs.tensors.size(); ++index) {
        opsim::Resize(outputs.tensors[index], *holder.GetContext()->GetOutputShape(index));
    }
    return ACLNN_SUCCESS;
}
}  // namespace

bool opsim::HasPython() noexcept { return false; }

int64_t opsim::AskPython(Request request, const char* details) noexcept
{
    return request == Request::kInferShapes ? ::InferShapes(Read(details)) : 0;
}
