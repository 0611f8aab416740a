#include "opsim/context_builders.h"

#include <dlfcn.h>

namespace opsim {
namespace {
template <typename Element>
std::string BytesOf(const Element* values, size_t count)
{
    return std::string(reinterpret_cast<const char*>(values), count * sizeof(Element));
}

// A ContinuousVector is its capacity, its size and then its elements.
std::string VectorBytes(size_t count, const std::string& elements)
{
    const size_t counts[] = {count, count};
    return BytesOf(counts, 2) + elements;
}

template <typename Element>
std::string VectorBytes(const std::vector<Element>& values)
{
    return VectorBytes(values.size(), BytesOf(values.data(), values.size()));
}

void Append(gert::RuntimeAttrs& attributes, const std::string& bytes)
{
    attributes.Append(bytes.data(), bytes.size());
}

void Regroup(Operands& operands, const std::vector<uint32_t>& counts)
{
    operands.groups.clear();
    for (const uint32_t count : counts) {
        operands.AddGroup(count);
    }
    operands.tensors.resize(std::accumulate(counts.begin(), counts.end(), size_t{0}));
}
}  // namespace

void CallBuilder::SetGroups(const std::vector<uint32_t>& inputCounts, const std::vector<uint32_t>& outputCounts)
{
    Regroup(call_.node.inputs, inputCounts);
    Regroup(call_.node.outputs, outputCounts);
}

void CallBuilder::AddAttribute(bool value) { call_.node.attributes.Append(&value, sizeof(value)); }
void CallBuilder::AddAttribute(int64_t value) { call_.node.attributes.Append(&value, sizeof(value)); }
void CallBuilder::AddAttribute(float value) { call_.node.attributes.Append(&value, sizeof(value)); }
void CallBuilder::AddAttribute(const std::vector<int64_t>& values) { Append(call_.node.attributes, VectorBytes(values)); }
void CallBuilder::AddAttribute(const std::vector<float>& values) { Append(call_.node.attributes, VectorBytes(values)); }

void CallBuilder::AddAttribute(const ge::AscendString& value)
{
    call_.node.attributes.Append(value.GetString(), value.GetLength() + 1);
}

void CallBuilder::AddAttribute(const std::vector<bool>& values)
{
    Append(call_.node.attributes, VectorBytes(std::vector<uint8_t>(values.begin(), values.end())));
}

void CallBuilder::AddAttribute(const std::vector<ge::AscendString>& values)
{
    std::string texts;
    for (const ge::AscendString& value : values) {
        texts += BytesOf(value.GetString(), value.GetLength() + 1);
    }
    Append(call_.node.attributes, VectorBytes(values.size(), texts));
}

void CallBuilder::AddAttribute(const std::vector<std::vector<int64_t>>& lists)
{
    const size_t start = sizeof(gert::ContinuousVector) + lists.size() * sizeof(size_t);
    std::vector<size_t> offsets;
    std::string inner;
    for (const std::vector<int64_t>& list : lists) {
        offsets.push_back(start + inner.size());
        inner += VectorBytes(list);
    }
    Append(call_.node.attributes, VectorBytes(offsets) + inner);
}

void CallBuilder::SetTensors(Operands& operands, const std::vector<gert::Tensor*>& tensors)
{
    for (size_t index = 0; index < tensors.size() && index < operands.tensors.size(); ++index) {
        if (tensors[index] != nullptr) {
            operands.tensors[index] = *tensors[index];
        }
    }
}

void CallBuilder::Describe(Operands& operands, size_t index, ge::DataType dtype, ge::Format origin,
                           ge::Format storage)
{
    if (index < operands.tensors.size()) {
        operands.tensors[index].SetDataType(dtype);
        operands.tensors[index].MutableFormat() = {origin, storage, {}};
    }
}
}  // namespace opsim

// Host code may as well be linked into the test program itself, so a library that is not there is no error.
ge::graphStatus gert::OpImplSpaceRegistryV2::AddSoToRegistry(const OppSoDesc& description)
{
    for (const ge::AscendString& path : description.so_paths) {
        if (access(path.GetString(), F_OK) == 0 && dlopen(path.GetString(), RTLD_NOW) == nullptr) {
            fprintf(stderr, "%s\n", dlerror());
            return ge::GRAPH_FAILED;
        }
    }
    return ge::GRAPH_SUCCESS;
}
