// Questions about element types, formats, shapes and views.
#pragma once

#include "opsim/op_api/objects.h"

namespace op {
constexpr uint32_t kDataTypeSizeBitOffset = ge::kDataTypeSizeBitOffset;

bool CheckType(DataType dtype, const std::initializer_list<DataType>& allowed) noexcept;
bool IsBasicType(DataType dtype) noexcept;
bool IsNumberType(DataType dtype) noexcept;
bool IsRealNumberType(DataType dtype) noexcept;
bool IsComplexType(DataType dtype) noexcept;
bool IsFloatingType(DataType dtype) noexcept;
bool IsIntegralType(DataType dtype) noexcept;
bool IsIntegralType(DataType dtype, bool countsBool) noexcept;
bool CanCast(DataType from, DataType to) noexcept;
DataType PromoteType(DataType first, DataType second) noexcept;
size_t TypeSize(DataType dtype) noexcept;
int64_t CalcShapeBytes(int64_t count, DataType dtype, bool roundsDown = false) noexcept;
DataType ToDataType(const std::string& name) noexcept;
aclDataType ToAclDataType(DataType dtype) noexcept;

constexpr DataType ToOpDataType(aclDataType dtype) noexcept
{
    return dtype == ACL_DT_UNDEFINED ? ge::DT_UNDEFINED : static_cast<DataType>(dtype);
}

bool IsPrivateFormat(Format format) noexcept;
Format GetPrimaryFormat(Format format) noexcept;
int32_t GetSubFormat(Format format) noexcept;
using ge::GetPrimaryFormat;
using ge::GetSubFormat;
using ge::HasC0Format;
using ge::HasSubFormat;
int64_t GetC0Format(int32_t format) noexcept;  // Unlike ge's, this gives C0 and not its code.
Format GetFormatFromSub(int32_t primary, int32_t sub) noexcept;
Format ToFormat(const std::string& name) noexcept;
Format ToOpFormat(aclFormat format) noexcept;
aclFormat ToAclFormat(Format format) noexcept;

void ToShape(const int64_t* lengths, uint64_t rank, Shape& shape) noexcept;
void ToShape(const ShapeVector& lengths, Shape& shape) noexcept;
ShapeVector ToShapeVector(const Shape& shape) noexcept;
void ToContiguousStrides(const Shape& shape, Strides& strides) noexcept;
bool CheckBroadcastShape(const Shape& first, const Shape& second) noexcept;
bool BroadcastInferShape(const Shape& first, const Shape& second, Shape& result) noexcept;

bool IsContiguous(const aclTensor* tensor) noexcept;
bool Validate(const aclTensor* tensor) noexcept;  // whether the view stays inside its storage
// These tell whether the view is dense once its axes are put in some order.
bool CanPickViewAsContiguous(const aclTensor* tensor) noexcept;
bool CanPickViewAsContiguous(std::initializer_list<const aclTensor*> tensors) noexcept;

ge::AscendString ToString(DataType dtype) noexcept;
ge::AscendString ToString(const std::initializer_list<DataType>& dtypes) noexcept;
ge::AscendString ToString(Format format) noexcept;
ge::AscendString ToString(const Shape& shape) noexcept;
ge::AscendString ToString(const Strides& strides) noexcept;
ge::AscendString ToString(const std::string& text) noexcept;
}  // namespace op

namespace opsim {
// It gives the tensor this shape, and the storage shape that its format makes of it.
void Resize(aclTensor* tensor, const op::Shape& shape) noexcept;
// Any two tensors of one element count as having one shape.
bool HaveOneShape(const aclTensor* first, const aclTensor* second) noexcept;
// The format's own rank, or -1 if it takes any.
int RankOf(op::Format format) noexcept;
}  // namespace opsim
