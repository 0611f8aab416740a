#pragma once

#include "opdev/op_executor.h"

namespace l0op {

const aclTensor* ScaledDiff(const aclTensor* x1, const aclTensor* x2, float scale, aclOpExecutor* executor);

} // namespace l0op
