// Much used L0 functions whose output is not the broadcast of their inputs, for a project with no ops-math.
#include "opsim/op_api/bridge.h"

namespace {
const aclTensor* Reduced(const char* opType, const aclTensor* x, const aclIntArray* axes, bool keepsAxes,
                         aclOpExecutor* executor)
{
    const aclTensor* axesTensor = executor->ConvertToTensor(axes, ge::DT_INT64);
    const aclTensor* y = executor->AllocTensor(x->GetDataType(), ge::FORMAT_ND, ge::FORMAT_ND);
    const bool keepsAllIfNoneIsNamed = true;
    op::OpArgContext* arguments =
        op::GetOpArgContext(OP_INPUT(x, axesTensor), OP_OUTPUT(y), OP_ATTR(keepsAxes, keepsAllIfNoneIsNamed));
    if (opsim::InferShapes(op::GenOpTypeId(opType), arguments, opsim::Place()) != ACLNN_SUCCESS) {
        return nullptr;
    }
    return opsim::LaunchInto(y, opType, executor, OP_INPUT(x, axesTensor), OP_ATTR(keepsAxes, keepsAllIfNoneIsNamed));
}
}  // namespace

namespace l0op {
OPSIM_BUILT_IN const aclTensor* Fill(const aclTensor* lengths, const aclTensor* value, const aclIntArray* outShape,
                                     aclOpExecutor* executor)
{
    op::Shape shape;
    op::ToShape(outShape->GetData(), outShape->Size(), shape);
    const aclTensor* y = executor->AllocTensor(shape, value->GetDataType());
    return y->IsEmpty() ? y : opsim::LaunchInto(y, "Fill", executor, OP_INPUT(lengths, value));
}

OPSIM_BUILT_IN const aclTensor* Exp(const aclTensor* x, aclOpExecutor* executor)
{
    const float naturalBase = -1, scale = 1, shift = 0;
    const aclTensor* y = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
    return opsim::LaunchInto(y, "Exp", executor, OP_INPUT(x), OP_ATTR(naturalBase, scale, shift));
}

OPSIM_BUILT_IN const aclTensor* ReduceSumOp(const aclTensor* x, const aclIntArray* axes, bool keepsAxes,
                                            aclOpExecutor* executor)
{
    return Reduced("ReduceSum", x, axes, keepsAxes, executor);
}

OPSIM_BUILT_IN const aclTensor* ReduceMean(const aclTensor* x, const aclIntArray* axes, bool keepsAxes,
                                           aclOpExecutor* executor)
{
    return Reduced("ReduceMean", x, axes, keepsAxes, executor);
}

OPSIM_BUILT_IN aclTensor* ConcatD(const aclTensorList* parts, int64_t axis, op::DataType dtype,
                                  aclOpExecutor* executor)
{
    OPSIM_REQUIRE(parts->Size() != 0, nullptr, "ConcatD needs at least one tensor.");
    op::Shape shape = (*parts)[0]->GetViewShape();
    const int64_t rank = shape.GetDimNum();
    OPSIM_REQUIRE(axis >= -rank && axis < rank, nullptr, "ConcatD's tensors have no axis %" PRId64 ".", axis);
    axis = (axis + rank) % rank;
    for (uint64_t index = 1; index < parts->Size(); ++index) {
        ge::AddOverflow(shape[axis], (*parts)[index]->GetViewShape()[axis], shape[axis]);
    }
    aclTensor* y = executor->AllocTensor(shape, dtype, (*parts)[0]->GetViewFormat());
    return opsim::LaunchInto(y, "ConcatD", executor, OP_INPUT(parts), OP_ATTR(axis)) == nullptr ? nullptr : y;
}

OPSIM_BUILT_IN aclTensor* ConcatD(const aclTensorList* parts, int64_t axis, aclOpExecutor* executor)
{
    return ConcatD(parts, axis, parts->Size() == 0 ? ge::DT_UNDEFINED : (*parts)[0]->GetDataType(), executor);
}
}  // namespace l0op
