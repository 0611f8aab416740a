// Stands in for opbase's numbers of error messages, which some checkouts' logging macros name.
#pragma once

namespace Ops::Base {
enum ViewErrorCode {
    INVALID_INFER_SHAPE = 14001,
    INVALID_INPUT_SHAPE = 35000,
    AICPU_INFER_SHAPE_ERROR = 39999,
    CUBE_INNER_ERROR_PLUGIN = 59999,
    CUBE_INNER_ERROR = 69999,
    VECTOR_INNER_ERROR = 89999
};
}
