"""How CANN answers a call that breaks a rule."""

from typing import NamedTuple

from opsim.status import Status


class Answer(NamedTuple):
    status: int  # what the simulator returns; 0 if it takes the call
    is_enforced: bool = True  # CANN's own code returns it too, so a real library can be held to it
    is_unsupported: bool = False  # the call makes sense, but the operator does not offer it


REFUSED = Answer(int(Status.ACLNN_ERR_PARAM_INVALID))
NULL_POINTER = Answer(int(Status.ACLNN_ERR_PARAM_NULLPTR))
BY_TILING = Answer(int(Status.ACLNN_ERR_INNER_TILING_ERROR))
BY_FINAL_COPY = Answer(int(Status.ACLNN_ERR_INNER_NULLPTR))
NOT_OFFERED = REFUSED._replace(is_unsupported=True)
NOT_OFFERED_BY_TILING = BY_TILING._replace(is_unsupported=True)
# Only the documents rule these out. CANN computes something for the first, and may crash on the second.
OVERLOOKED = NOT_OFFERED._replace(is_enforced=False)
UNCHECKED = REFUSED._replace(is_enforced=False)
# The simulator takes such a call too, but nothing says what its result should be.
TOLERATED = OVERLOOKED._replace(status=0)
