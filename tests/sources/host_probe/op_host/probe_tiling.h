#pragma once

#include "ascendc/host_api/tiling/template_argument.h"
#include "register/tilingdata_base.h"

#define WIDE_TILE 64

ASCENDC_TPL_ARGS_DECL(Probe,
    ASCENDC_TPL_BOOL_DECL(isSplit, 0, 1),
    ASCENDC_TPL_UINT_DECL(tile, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 4, 6, 32, WIDE_TILE),
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32),
);

ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_BOOL_SEL(isSplit, 0),
        ASCENDC_TPL_UINT_SEL(tile, ASCENDC_TPL_UI_RANGE, 1, 4, 6),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
    ),
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_BOOL_SEL(isSplit, 1),
        ASCENDC_TPL_UINT_SEL(tile, ASCENDC_TPL_UI_LIST, WIDE_TILE),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
    ),
);

namespace optiling {
BEGIN_TILING_DATA_DEF(Inner)
    TILING_DATA_FIELD_DEF(uint16_t, small);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(ProbeData)
    TILING_DATA_FIELD_DEF(uint8_t, first);
    TILING_DATA_FIELD_DEF_ARR(uint16_t, 2, pair);
    TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
    TILING_DATA_FIELD_DEF(uint32_t, last);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Probe, ProbeData)
}  // namespace optiling
