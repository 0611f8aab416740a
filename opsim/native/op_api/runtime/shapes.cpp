// Formats, shapes and views.
#include "opsim/op_api.h"
#include "opsim/op_api/bridge.h"

namespace op {
namespace {
bool Broadcast(const Shape& first, const Shape& second, Shape& result) noexcept
{
    const bool isFirstLonger = first.GetDimNum() > second.GetDimNum();
    const Shape& shorter = isFirstLonger ? second : first;
    Shape joined = isFirstLonger ? first : second;
    const size_t extra = joined.GetDimNum() - shorter.GetDimNum();
    for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
        int64_t& length = joined[extra + axis];
        if (length == 1) {
            length = shorter[axis];
        } else if (shorter[axis] != 1 && shorter[axis] != length) {
            return false;
        }
    }
    result = joined;
    return true;
}

bool IsListed(int32_t code, std::initializer_list<int32_t> codes) noexcept
{
    for (const int32_t each : codes) {
        if (each == code) {
            return true;
        }
    }
    return false;
}
}  // namespace

bool IsPrivateFormat(Format format) noexcept { return IsListed(format, OPSIM_PRIVATE_FORMATS); }
Format GetPrimaryFormat(Format format) noexcept { return static_cast<Format>(ge::GetPrimaryFormat(format)); }
int32_t GetSubFormat(Format format) noexcept { return ge::GetSubFormat(format); }
int64_t GetC0Format(int32_t format) noexcept { return ge::GetC0Value(format); }
Format ToFormat(const std::string& name) noexcept { return ge::TypeUtils::SerialStringToFormat(name); }
ge::AscendString ToString(Format format) noexcept { return ge::GetFormatName(format); }

Format GetFormatFromSub(int32_t primary, int32_t sub) noexcept
{
    return static_cast<Format>(ge::GetFormatFromSub(primary, sub));
}

Format ToOpFormat(aclFormat format) noexcept
{
    return format == ACL_FORMAT_UNDEFINED ? ge::FORMAT_MAX : static_cast<Format>(format);
}

aclFormat ToAclFormat(Format format) noexcept
{
    return IsListed(format, OPSIM_ACL_FORMATS) ? static_cast<aclFormat>(format) : ACL_FORMAT_UNDEFINED;
}

void ToShape(const int64_t* lengths, uint64_t rank, Shape& shape) noexcept
{
    shape.SetScalar();
    for (uint64_t axis = 0; axis < rank; ++axis) {
        shape.AppendDim(lengths[axis]);
    }
}

void ToShape(const ShapeVector& lengths, Shape& shape) noexcept { ToShape(lengths.data(), lengths.size(), shape); }
ShapeVector ToShapeVector(const Shape& shape) noexcept { return {&shape[0], &shape[0] + shape.GetDimNum()}; }
ge::AscendString ToString(const Shape& shape) noexcept { return opsim::ShapeText(shape).c_str(); }

ge::AscendString ToString(const Strides& strides) noexcept
{
    Shape asShape;
    ToShape(strides, asShape);
    return ToString(asShape);
}

void ToContiguousStrides(const Shape& shape, Strides& strides) noexcept
{
    strides.resize(shape.GetDimNum());
    int64_t step = 1;
    for (size_t axis = shape.GetDimNum(); axis-- > 0;) {
        strides[axis] = step;
        ge::MulOverflow(step, shape.GetDim(axis), step);
    }
}

bool CheckBroadcastShape(const Shape& first, const Shape& second) noexcept
{
    Shape unused;
    return Broadcast(first, second, unused);
}

bool BroadcastInferShape(const Shape& first, const Shape& second, Shape& result) noexcept
{
    OPSIM_REQUIRE(Broadcast(first, second, result), false, "The shapes %s and %s do not broadcast.",
                  ToString(first).GetString(), ToString(second).GetString());
    return true;
}

bool IsContiguous(const aclTensor* tensor) noexcept
{
    if (tensor == nullptr || IsPrivateFormat(tensor->GetStorageFormat()) || tensor->IsEmpty()) {
        return true;
    }
    const Shape& shape = tensor->GetViewShape();
    const Strides& strides = tensor->GetViewStrides();
    Strides dense;
    ToContiguousStrides(shape, dense);
    for (size_t axis = 0; axis < strides.size() && axis < dense.size(); ++axis) {
        if (shape[axis] != 1 && strides[axis] != dense[axis]) {
            return false;
        }
    }
    return true;
}

bool Validate(const aclTensor* tensor) noexcept
{
    const Shape& shape = tensor->GetViewShape();
    const Strides& strides = tensor->GetViewStrides();
    OPSIM_REQUIRE(strides.size() == shape.GetDimNum(), false, "%s needs one stride for each axis.",
                  tensor->ToString().GetString());
    long double lowest = tensor->GetViewOffset();
    long double highest = lowest;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
        const long double reach = static_cast<long double>(strides[axis]) * (shape[axis] - 1);
        (reach < 0 ? lowest : highest) += reach;
    }
    OPSIM_REQUIRE(lowest >= 0 && highest < tensor->Size(), false, "%s reaches outside its storage.",
                  tensor->ToString().GetString());
    return true;
}

bool CanPickViewAsContiguous(const aclTensor* tensor) noexcept
{
    const Shape& shape = tensor->GetViewShape();
    const Strides& strides = tensor->GetViewStrides();
    // Starting from 1, each axis must step over all those that were found before it.
    int64_t covered = 1;
    for (size_t round = 0; round < strides.size(); ++round) {
        for (size_t axis = 0; axis < strides.size(); ++axis) {
            if (shape[axis] != 1 && strides[axis] == covered) {
                ge::MulOverflow(covered, shape[axis], covered);
            }
        }
    }
    return covered == tensor->Numel();
}

bool CanPickViewAsContiguous(std::initializer_list<const aclTensor*> tensors) noexcept
{
    for (const aclTensor* tensor : tensors) {
        const aclTensor* first = *tensors.begin();
        if (tensor->GetViewShape() != first->GetViewShape() ||
            tensor->GetViewStrides() != first->GetViewStrides() || !CanPickViewAsContiguous(tensor)) {
            return false;
        }
    }
    return true;
}
}  // namespace op

namespace opsim {
namespace {
constexpr int64_t kFractalRows = 16;
constexpr int64_t kBlockBits = 256;

int64_t Blocks(int64_t length, int64_t block) noexcept { return length / block + (length % block != 0); }

// C0 is the innermost length of a blocked format.
int64_t C0Of(op::Format format, op::DataType dtype) noexcept
{
    if (ge::HasC0Format(format)) {
        return ge::GetC0Value(format);
    }
    const int64_t bits = op::CalcShapeBytes(8, dtype);
    return bits < 16 ? kBlockBits / bits : 16;
}

op::Shape AsFractalNz(const op::Shape& shape, int64_t c0) noexcept
{
    const size_t rank = shape.GetDimNum();
    op::Shape blocked = shape;
    blocked.SetDimNum(rank < 2 ? 0 : rank - 2);
    blocked.AppendDim(Blocks(rank < 1 ? 1 : shape[rank - 1], c0));
    blocked.AppendDim(Blocks(rank < 2 ? 1 : shape[rank - 2], kFractalRows));
    return blocked.AppendDim(kFractalRows).AppendDim(c0);
}

// The original format's name says which axis is which. An axis that it lacks has length 1.
bool AsBlockedImage(const aclTensor& tensor, int64_t c0, op::Shape& blocked) noexcept
{
    const char* letters = ge::GetFormatName(tensor.GetOriginalFormat());
    const op::Shape& shape = tensor.GetOriginalShape();
    if (strlen(letters) != shape.GetDimNum() || strchr(letters, 'C') == nullptr) {
        return false;
    }
    const auto length = [&](char letter) {
        const char* found = strchr(letters, letter);
        return found == nullptr ? 1 : shape[found - letters];
    };
    const int64_t n = length('N'), c = length('C'), d = length('D'), h = length('H'), w = length('W');
    const op::Format format = tensor.GetStorageFormat();
    switch (op::GetPrimaryFormat(format)) {
        case ge::FORMAT_NC1HWC0: blocked = {n, Blocks(c, c0), h, w, c0}; return true;
        case ge::FORMAT_NC1HWC0_C04: blocked = {n, Blocks(c, 4), h, w, 4}; return true;
        case ge::FORMAT_NDC1HWC0: blocked = {n, d, Blocks(c, c0), h, w, c0}; return true;
        case ge::FORMAT_FRACTAL_Z_C04:
            blocked = {Blocks(4 * h * w, c0), Blocks(n, kFractalRows), kFractalRows, c0};
            return true;
        case ge::FORMAT_FRACTAL_Z:
        case ge::FORMAT_FRACTAL_Z_3D:
            blocked = {d * Blocks(c, c0) * h * w, Blocks(n, kFractalRows), kFractalRows, c0};
            return op::GetSubFormat(format) <= 1;
        default: return false;
    }
}
}  // namespace

void Resize(aclTensor* tensor, const op::Shape& shape) noexcept
{
    tensor->SetViewShape(shape);
    tensor->SetOriginalShape(shape);
    op::Shape stored = shape;
    const op::Format format = tensor->GetStorageFormat();
    const char* name = ge::GetFormatName(format);
    const int64_t c0 = C0Of(format, tensor->GetDataType());
    const bool isBlocked = strstr(name, "FRACTAL") != nullptr || strstr(name, "C0") != nullptr;
    int namedC0 = 0;
    if (!isBlocked || op::GetPrimaryFormat(format) == op::GetPrimaryFormat(tensor->GetOriginalFormat())) {
        tensor->SetStorageShape(shape);
        return;
    }
    if (sscanf(name, "FRACTAL_NZ_C0_%d", &namedC0) == 1 || strcmp(name, "FRACTAL_NZ") == 0) {
        stored = AsFractalNz(shape, namedC0 != 0 ? namedC0 : c0);
    } else if (!AsBlockedImage(*tensor, c0, stored)) {
        ReportGap("lay out %s as %s", tensor->ToString().GetString(), name);
    }
    tensor->SetStorageShape(stored);
}

bool HaveOneShape(const aclTensor* first, const aclTensor* second) noexcept
{
    return first->GetViewShape() == second->GetViewShape() || (first->Numel() == 1 && second->Numel() == 1);
}

aclTensor* AllocBroadcast(std::initializer_list<const aclTensor*> tensors, op::DataType dtype,
                          aclOpExecutor* executor) noexcept
{
    op::Shape shape;
    for (const aclTensor* tensor : tensors) {
        if (!op::BroadcastInferShape(shape, tensor->GetViewShape(), shape)) {
            return nullptr;
        }
    }
    return executor->AllocTensor(shape, dtype);
}

int RankOf(op::Format format) noexcept
{
    using namespace ge;
    switch (format) {
        case FORMAT_NCL: return 3;
        case FORMAT_NCHW: case FORMAT_NHWC: case FORMAT_HWCN: return 4;
        case FORMAT_FRACTAL_Z: case FORMAT_FRACTAL_Z_3D: case FORMAT_FRACTAL_Z_C04: return 4;
        case FORMAT_NCDHW: case FORMAT_NDHWC: case FORMAT_DHWCN: return 5;
        case FORMAT_NC1HWC0: case FORMAT_NC1HWC0_C04: return 5;
        case FORMAT_NDC1HWC0: return 6;
        default: return -1;
    }
}
}  // namespace opsim
