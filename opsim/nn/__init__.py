"""The aclnn layer: argument objects, plans, executors and the two-phase entry points."""
