// The graph engine's own classes. Tilings use ge::Shape; the rest appear in functions that only a graph calls.
#pragma once

#include "opsim/contexts.h"

// A function of any arguments that stops the call, and reports its own name as unsupported.
#define OPSIM_LACKING(Result, name, ...)            \
    template <typename... Arguments>                \
    Result name(Arguments&&...) __VA_ARGS__         \
    {                                               \
        ::opsim::Unsupported(#name);                \
    }

namespace ge {
class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& lengths) : lengths_(lengths) {}
    size_t GetDimNum() const noexcept { return lengths_ == UNKNOWN_RANK ? 0 : lengths_.size(); }
    int64_t GetDim(size_t axis) const noexcept { return axis < lengths_.size() ? lengths_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return lengths_; }

    graphStatus SetDim(size_t axis, int64_t length) noexcept
    {
        if (axis >= lengths_.size()) {
            return GRAPH_FAILED;
        }
        lengths_[axis] = length;
        return GRAPH_SUCCESS;
    }

    // Unlike gert::Shape, this one gives 0 for a scalar.
    int64_t GetShapeSize() const noexcept
    {
        int64_t size = lengths_.empty() ? 0 : 1;
        for (const int64_t length : lengths_) {
            if (length < 0) {
                return UNKNOWN_DIM;
            }
            if (MulOverflow(size, length, size)) {
                return 0;
            }
        }
        return size;
    }

private:
    std::vector<int64_t> lengths_;
};

struct TensorDesc {
    OPSIM_LACKING(Shape, GetShape, const)
    OPSIM_LACKING(Shape, GetOriginShape, const)
    OPSIM_LACKING(Format, GetFormat, const)
    OPSIM_LACKING(Format, GetOriginFormat, const)
    OPSIM_LACKING(DataType, GetDataType, const)
    OPSIM_LACKING(void, SetShape)
    OPSIM_LACKING(void, SetOriginShape)
    OPSIM_LACKING(void, SetFormat)
    OPSIM_LACKING(void, SetOriginFormat)
    OPSIM_LACKING(void, SetDataType)
};

struct Tensor {
    OPSIM_LACKING(TensorDesc, GetTensorDesc, const)
    OPSIM_LACKING(uint8_t*, GetData, const)
    OPSIM_LACKING(size_t, GetSize, const)
};

struct Operator {
    using OpListInt = std::vector<int64_t>;
    std::string GetName() const { opsim::Unsupported("GetName"); }
    graphStatus GetName(AscendString&) const { opsim::Unsupported("GetName"); }
    std::string GetOpType() const { opsim::Unsupported("GetOpType"); }
    graphStatus GetOpType(AscendString&) const { opsim::Unsupported("GetOpType"); }
    OPSIM_LACKING(size_t, GetInputsSize, const)
    OPSIM_LACKING(size_t, GetOutputsSize, const)
    OPSIM_LACKING(TensorDesc, GetInputDesc, const)
    OPSIM_LACKING(TensorDesc, GetInputDescByName, const)
    OPSIM_LACKING(TensorDesc, GetDynamicInputDesc, const)
    OPSIM_LACKING(TensorDesc, GetOutputDesc, const)
    OPSIM_LACKING(TensorDesc, GetOutputDescByName, const)
    OPSIM_LACKING(graphStatus, TryGetInputDesc, const)
    OPSIM_LACKING(graphStatus, GetInputConstData, const)
    OPSIM_LACKING(graphStatus, GetAttr, const)
    OPSIM_LACKING(graphStatus, UpdateInputDesc)
    OPSIM_LACKING(graphStatus, UpdateOutputDesc)
    OPSIM_LACKING(Operator&, SetAttr)
};
}  // namespace ge
