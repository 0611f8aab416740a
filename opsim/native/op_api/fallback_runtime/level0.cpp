// The L0 functions that nearly every operator calls: views, copies and casts.
// They share one file because each further file would lengthen every cold build.
#include "opsim/op_api/bridge.h"

using op::DataType;
using op::Format;
using op::Shape;
using op::ShapeVector;
using opsim::LaunchInto;

#define OPSIM_DESCRIBED(tensor) (tensor)->ToString().GetString()

namespace {
ShapeVector ValuesOf(const aclIntArray* array) { return {array->GetData(), array->GetData() + array->Size()}; }

ShapeVector ValuesOf(const aclTensor* tensor)
{
    ShapeVector values;
    if (tensor->GetPlacement() != gert::kOnHost) {
        opsim::ReportGap("take axes or lengths from %s, which is on the device", OPSIM_DESCRIBED(tensor));
        return values;
    }
    const char* data = static_cast<const char*>(tensor->GetData());
    for (int64_t index = 0; index < tensor->Numel(); ++index) {
        values.push_back(opsim::Load(data + index * op::TypeSize(tensor->GetDataType()), tensor->GetDataType()).real);
    }
    return values;
}

Shape ShapeOf(const ShapeVector& lengths)
{
    Shape shape;
    op::ToShape(lengths, shape);
    return shape;
}

void SetFormats(aclTensor* tensor, Format view, Format storage, Format original)
{
    tensor->SetViewFormat(view);
    tensor->SetStorageFormat(storage);
    tensor->SetOriginalFormat(original);
}

// All three shapes of the result are the given one.
const aclTensor* Shaped(const aclTensor* x, const Shape& shape, aclOpExecutor* executor)
{
    const bool isSo = x->GetViewShape() == shape && x->GetStorageShape() == shape && x->GetOriginalShape() == shape;
    return isSo ? x : executor->CreateView(x, shape, x->GetViewOffset());
}

const aclTensor* Strided(const aclTensor* x, const ShapeVector& lengths, const op::Strides& strides,
                         int64_t offset, aclOpExecutor* executor)
{
    aclTensor* view = executor->CreateView(x, ShapeOf(lengths), x->GetViewOffset() + offset);
    view->SetViewStrides(strides);
    view->SetStorageShape({0});  // It asks for no memory beyond what it reaches.
    return view;
}

// A kernel takes its input for dense, whatever strides it has.
op::Strides DenseStrides(const aclTensor* x)
{
    op::Strides strides;
    op::ToContiguousStrides(x->GetViewShape(), strides);
    return strides;
}

const aclTensor* Transposed(const aclTensor* x, const ShapeVector& order, aclOpExecutor* executor)
{
    const int64_t rank = x->GetViewShape().GetDimNum();
    const op::Strides dense = DenseStrides(x);
    ShapeVector lengths, strides, uses(rank);
    bool isOrder = order.size() == dense.size();
    for (const int64_t given : order) {
        const int64_t axis = given < 0 ? given + rank : given;
        isOrder = isOrder && axis >= 0 && axis < rank && uses[axis]++ == 0;
        lengths.push_back(isOrder ? x->GetViewShape()[axis] : 0);
        strides.push_back(isOrder ? dense[axis] : 0);
    }
    OPSIM_REQUIRE(isOrder, nullptr, "%s is no order of the axes of %s.", op::ToString(order).GetString(),
                  OPSIM_DESCRIBED(x));
    return Strided(x, lengths, strides, 0, executor);
}

const aclTensor* Sliced(const aclTensor* x, const ShapeVector& starts, ShapeVector lengths,
                        aclOpExecutor* executor)
{
    const op::Strides dense = DenseStrides(x);
    bool fits = starts.size() == dense.size() && lengths.size() == dense.size();
    int64_t offset = 0;
    for (size_t axis = 0; fits && axis < dense.size(); ++axis) {
        const int64_t whole = x->GetViewShape()[axis];
        const int64_t start = starts[axis] < 0 ? starts[axis] + whole : starts[axis];
        fits = start >= 0 && start <= whole && lengths[axis] >= -1 && lengths[axis] <= whole - start;
        if (fits) {
            lengths[axis] = lengths[axis] == -1 ? whole - start : lengths[axis];
            offset += start * dense[axis];
        }
    }
    OPSIM_REQUIRE(fits, nullptr, "%s has no slice %s at %s.", OPSIM_DESCRIBED(x), op::ToString(lengths).GetString(),
                  op::ToString(starts).GetString());
    return Strided(x, lengths, dense, offset, executor);
}

const aclTensor* Repeated(const aclTensor* x, ShapeVector lengths, aclOpExecutor* executor)
{
    const op::Strides dense = DenseStrides(x);
    op::Strides strides(lengths.size());
    bool fits = lengths.size() >= dense.size();
    for (size_t axis = 0; fits && axis < dense.size(); ++axis) {
        const size_t target = axis + lengths.size() - dense.size();
        const int64_t own = x->GetViewShape()[axis];
        lengths[target] = lengths[target] == -1 ? own : lengths[target];
        strides[target] = own == 1 ? 0 : dense[axis];
        fits = own == 1 || own == lengths[target];
    }
    for (const int64_t length : lengths) {
        fits = fits && length >= 0;
    }
    OPSIM_REQUIRE(fits, nullptr, "%s does not broadcast to %s.", OPSIM_DESCRIBED(x),
                  op::ToString(lengths).GetString());
    return Strided(x, lengths, strides, 0, executor);
}

aclTensor* DenseCopy(const aclTensor* view, aclOpExecutor* executor)
{
    if (view == nullptr) {
        return nullptr;
    }
    aclTensor* copy = executor->AllocTensor(view->GetViewShape(), view->GetDataType());
    SetFormats(copy, view->GetViewFormat(), view->GetStorageFormat(), view->GetOriginalFormat());
    return LaunchInto(copy, "Contiguous", executor, OP_INPUT(view)) == nullptr ? nullptr : copy;
}

const aclTensor* CopyInto(const aclTensor* view, const aclTensor* y, aclOpExecutor* executor)
{
    return view == nullptr ? nullptr : LaunchInto(y, "ViewCopy", executor, OP_INPUT(view));
}

// Some kernel casts between any two ordinary types. The narrow ones have few casts, and only on new chips.
bool HasCast(DataType from, DataType to)
{
    using namespace ge;
    const std::initializer_list<DataType> core = {DT_FLOAT, DT_FLOAT16, DT_BF16};
    const std::initializer_list<DataType> eightBits = {DT_FLOAT8_E4M3FN, DT_FLOAT8_E5M2, DT_HIFLOAT8};
    const std::initializer_list<DataType> fourBits = {DT_FLOAT4_E2M1, DT_FLOAT4_E1M2};
    const auto joins = [&](std::initializer_list<DataType> some, std::initializer_list<DataType> others) {
        return (op::CheckType(from, some) && op::CheckType(to, others)) ||
               (op::CheckType(to, some) && op::CheckType(from, others));
    };
    const auto isOrdinary = [](DataType dtype) {
        return dtype == DT_BOOL || (op::IsBasicType(dtype) && opsim::HoldsNumbers(dtype));
    };
    if ((isOrdinary(from) && isOrdinary(to)) || (from == DT_UINT1 && to == DT_FLOAT16)) {
        return true;
    }
    return op::GetCurrentPlatformInfo().GetCurNpuArch() == NpuArch::DAV_3510 &&
           (joins(core, eightBits) || joins(core, fourBits) || joins(eightBits, fourBits) ||
            joins({DT_COMPLEX32}, {DT_FLOAT16, DT_COMPLEX64}) || (from == DT_INT32 && to == DT_INT4));
}

const aclTensor* CastInto(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor)
{
    OP_CHECK(HasCast(x->GetDataType(), y->GetDataType()),
             OP_LOGE(ACLNN_ERR_INNER, "No kernel casts %s to %s.", op::ToString(x->GetDataType()).GetString(),
                     op::ToString(y->GetDataType()).GetString()),
             return nullptr);
    return LaunchInto(y, "Cast", executor, OP_INPUT(x), OP_ATTR(y->GetDataType()));
}

const aclTensor* Blocked(const aclTensor* x, Format target, int64_t groups, int64_t c0, aclOpExecutor* executor)
{
    const Format from = op::GetPrimaryFormat(x->GetStorageFormat());
    const Format to = op::GetPrimaryFormat(target);
    if (from == to) {
        return x;
    }
    const int rank = opsim::RankOf(from);
    OPSIM_REQUIRE(rank == -1 || rank == static_cast<int>(x->GetStorageShape().GetDimNum()), nullptr,
                  "The rank of %s does not suit its format.", OPSIM_DESCRIBED(x));
    const int c0Code = 64 - __builtin_clzll(c0);
    const int32_t code = op::IsPrivateFormat(to) ? ge::GetFormatFromSubAndC0(to, groups, c0Code) : to;
    aclTensor* y = executor->AllocTensor(x->GetDataType(), static_cast<Format>(code), x->GetOriginalFormat());
    opsim::Resize(y, x->GetOriginalShape());
    return LaunchInto(y, "TransData", executor, OP_INPUT(x),
                      OP_ATTR(ge::GetFormatName(from), ge::GetFormatName(to), 0, 0, groups));
}

int64_t ElementsInBlock(DataType dtype)
{
    return 8 * op::GetCurrentPlatformInfo().GetBlockSize() / op::CalcShapeBytes(8, dtype);
}
}  // namespace

namespace l0op {
OPSIM_BUILT_IN const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor)
{
    if (op::IsContiguous(x)) {
        return Shaped(x, x->GetViewShape(), executor);
    }
    return op::Validate(x) ? DenseCopy(x, executor) : nullptr;
}

OPSIM_BUILT_IN const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(!y->IsFromWorkspace(), nullptr, "ViewCopy cannot write to a temporary.");
    const bool formatsAgree = x->GetStorageFormat() == y->GetStorageFormat() || x->GetStorageFormat() == ge::FORMAT_ND;
    OPSIM_REQUIRE(x->GetDataType() == y->GetDataType() && formatsAgree && opsim::HaveOneShape(x, y), nullptr,
                  "ViewCopy cannot copy %s to %s.", OPSIM_DESCRIBED(x), OPSIM_DESCRIBED(y));
    if (op::IsContiguous(x) && op::IsContiguous(y) && !x->IsFromWorkspace() && x->GetData() == y->GetData()) {
        executor->AbandonCache(true);
        return y;
    }
    return CopyInto(x, y, executor);
}

OPSIM_BUILT_IN const aclTensor* PickViewAsContiguous(const aclTensor* x, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(op::CanPickViewAsContiguous(x), nullptr, "%s is dense in no order.", OPSIM_DESCRIBED(x));
    return executor->CreateView(x, x->GetViewShape(), x->GetViewOffset());
}

OPSIM_BUILT_IN const aclTensor* ReViewToOut(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(!y->IsFromWorkspace(), nullptr, "ReViewToOut cannot write to a temporary.");
    const aclTensor* dense = PickViewAsContiguous(y, executor);
    return dense != nullptr && CopyInto(x, dense, executor) != nullptr ? y : nullptr;
}

OPSIM_BUILT_IN const aclTensor* Cast(const aclTensor* x, DataType dtype, aclOpExecutor* executor)
{
    if (x->GetDataType() == dtype) {
        return x;
    }
    return CastInto(x, executor->AllocTensor(x->GetViewShape(), dtype, x->GetStorageFormat()), executor);
}

OPSIM_BUILT_IN const aclTensor* CastOnlyForConvBackward(const aclTensor* x, DataType dtype, aclOpExecutor* executor)
{
    if (x->GetDataType() == dtype) {
        return x;
    }
    const aclTensor* y = executor->AllocTensor(x->GetStorageShape(), x->GetViewShape(), dtype,
                                               x->GetStorageFormat(), x->GetViewFormat());
    return CastInto(x, y, executor);
}

// With no executor, it changes the tensor itself.
OPSIM_BUILT_IN const aclTensor* ReFormat(const aclTensor* x, const Format& format, aclOpExecutor* executor)
{
    const int rank = opsim::RankOf(format);
    OPSIM_REQUIRE(rank == -1 || rank == static_cast<int>(x->GetViewShape().GetDimNum()), nullptr,
                  "%s cannot be %s, which has %d axes.", OPSIM_DESCRIBED(x), ge::GetFormatName(format), rank);
    aclTensor* y = executor == nullptr ? const_cast<aclTensor*>(x)
                                       : executor->CreateView(x, x->GetViewShape(), x->GetViewOffset());
    SetFormats(y, format, format, format);
    return y;
}

OPSIM_BUILT_IN const aclTensor* Reshape(const aclTensor* x, const Shape& given, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(op::IsContiguous(x), nullptr, "Reshape needs a contiguous tensor, not %s.", OPSIM_DESCRIBED(x));
    OPSIM_REQUIRE(given.GetShapeSize() != 0, nullptr, "Reshape cannot make an empty tensor.");
    Shape shape = given;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == -1 && given.GetShapeSize() < 0) {
            shape[axis] = -(x->Numel() / given.GetShapeSize());
            break;
        }
    }
    bool fits = shape.GetShapeSize() == x->Numel();
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        fits = fits && shape[axis] >= 0;
    }
    OPSIM_REQUIRE(fits, nullptr, "%s cannot take the shape %s.", OPSIM_DESCRIBED(x), op::ToString(given).GetString());
    const aclTensor* y = Shaped(x, shape, executor);
    return shape.GetDimNum() == x->GetViewShape().GetDimNum() ? y : ReFormat(y, ge::FORMAT_ND, nullptr);
}

OPSIM_BUILT_IN const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor)
{
    return Reshape(x, ShapeOf(ValuesOf(shape)), executor);
}

// No axes means all that have length 1. A named axis of another length stays.
OPSIM_BUILT_IN const aclTensor* SqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(op::IsContiguous(x), nullptr, "SqueezeNd needs a contiguous tensor.");
    const int64_t rank = x->GetViewShape().GetDimNum();
    ShapeVector isNamed(rank, axes->Size() == 0), lengths;
    for (const int64_t axis : ValuesOf(axes)) {
        OPSIM_REQUIRE(axis >= -rank && axis < rank, nullptr, "%s has no axis %" PRId64 ".", OPSIM_DESCRIBED(x), axis);
        isNamed[(axis + rank) % rank] = true;
    }
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (!isNamed[axis] || x->GetViewShape()[axis] != 1) {
            lengths.push_back(x->GetViewShape()[axis]);
        }
    }
    return executor->CreateView(x, ShapeOf(lengths), x->GetViewOffset());
}

OPSIM_BUILT_IN const aclTensor* SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor)
{
    return SqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

OPSIM_BUILT_IN const aclTensor* UnsqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(op::IsContiguous(x), nullptr, "UnsqueezeNd needs a contiguous tensor.");
    if (axes->Size() == 0) {
        return x;
    }
    const int64_t rank = x->GetViewShape().GetDimNum() + axes->Size();
    ShapeVector lengths(rank, 0);
    for (const int64_t axis : ValuesOf(axes)) {
        OPSIM_REQUIRE(axis >= -rank && axis < rank && lengths[(axis + rank) % rank]++ == 0, nullptr,
                      "%s cannot get the new axes %s.", OPSIM_DESCRIBED(x), axes->ToString().GetString());
    }
    size_t oldAxis = 0;
    for (int64_t& length : lengths) {
        length = length == 1 ? 1 : x->GetViewShape()[oldAxis++];
    }
    return executor->CreateView(x, ShapeOf(lengths), x->GetViewOffset());
}

OPSIM_BUILT_IN const aclTensor* UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor)
{
    return UnsqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

OPSIM_BUILT_IN const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor)
{
    OPSIM_REQUIRE(op::IsContiguous(x), nullptr, "Transpose needs a contiguous tensor.");
    return DenseCopy(Transposed(x, ValuesOf(order), executor), executor);
}

OPSIM_BUILT_IN const aclTensor* Transpose(const aclTensor* x, const aclTensor* y, const aclTensor* order,
                                          aclOpExecutor* executor)
{
    return LaunchInto(y, "Transpose", executor, OP_INPUT(x, order));
}

OPSIM_BUILT_IN const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* lengths,
                                      aclOpExecutor* executor)
{
    return DenseCopy(Sliced(x, ValuesOf(starts), ValuesOf(lengths), executor), executor);
}

OPSIM_BUILT_IN const aclTensor* Slice(const aclTensor* x, const aclTensor* y, const aclTensor* starts,
                                      const aclTensor* lengths, aclOpExecutor* executor)
{
    return LaunchInto(y, "Slice", executor, OP_INPUT(x, starts, lengths));
}

OPSIM_BUILT_IN const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor)
{
    aclTensor* y = DenseCopy(Repeated(x, ValuesOf(shape), executor), executor);
    if (y != nullptr && x->GetStorageFormat() != ge::FORMAT_FRACTAL_NZ) {
        SetFormats(y, ge::FORMAT_ND, ge::FORMAT_ND, ge::FORMAT_ND);
    }
    return y;
}

OPSIM_BUILT_IN const aclTensor* BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor* shape,
                                            aclOpExecutor* executor)
{
    return LaunchInto(y, "BroadcastTo", executor, OP_INPUT(x, shape));
}

OPSIM_BUILT_IN const aclTensor* Pad(const aclTensor* x, const aclTensor* paddings, aclOpExecutor* executor)
{
    Shape shape = x->GetViewShape();
    const ShapeVector amounts = ValuesOf(paddings);
    OPSIM_REQUIRE(amounts.size() == 2 * shape.GetDimNum(), nullptr, "Pad needs two amounts for each axis.");
    for (size_t index = 0; index < amounts.size(); ++index) {
        ge::AddOverflow(shape[index / 2], amounts[index], shape[index / 2]);
    }
    const aclTensor* y = executor->AllocTensor(shape, x->GetDataType(), x->GetViewFormat());
    return LaunchInto(y, "Pad", executor, OP_INPUT(x, paddings));
}

OPSIM_BUILT_IN const aclTensor* TransData(const aclTensor* x, Format format, int64_t groups, aclOpExecutor* executor)
{
    return x == nullptr ? nullptr : Blocked(x, format, groups, ElementsInBlock(x->GetDataType()), executor);
}

// It blocks a type of 32 bits as it does one of 16.
OPSIM_BUILT_IN const aclTensor* TransDataSpecial(const aclTensor* x, Format format, int64_t groups,
                                                 aclOpExecutor* executor)
{
    if (x == nullptr) {
        return nullptr;
    }
    const DataType dtype = op::TypeSize(x->GetDataType()) == sizeof(float) ? ge::DT_FLOAT16 : x->GetDataType();
    return Blocked(x, format, groups, ElementsInBlock(dtype), executor);
}
}  // namespace l0op
