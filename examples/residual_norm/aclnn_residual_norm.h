// y = s / sqrt(mean(s * s) + epsilon) along the last axis, where s = x + residual.
#pragma once
#include <cstdint>

struct aclTensor;
struct aclOpExecutor;

extern "C" {
int aclnnResidualNormGetWorkspaceSize(const aclTensor *x, const aclTensor *residualOptional, double epsilon,
                                      aclTensor *y, aclTensor *rstd, uint64_t *workspaceSize,
                                      aclOpExecutor **executor);
int aclnnResidualNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, void *stream);
}
