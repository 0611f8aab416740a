#pragma once

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

// out = scale * (self - other). All three tensors have one shape, and are all float32 or all float16.
aclnnStatus aclnnScaledDiffGetWorkspaceSize(const aclTensor* self, const aclTensor* other, float scale,
                                            aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);

aclnnStatus aclnnScaledDiff(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream);

#ifdef __cplusplus
}
#endif
