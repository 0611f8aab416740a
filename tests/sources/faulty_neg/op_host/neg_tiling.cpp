#include "ascendc/host_api/tiling/template_argument.h"
#include "faults.h"
#include "log/log.h"
#include "register/op_impl_registry.h"

ASCENDC_TPL_ARGS_DECL(Neg, ASCENDC_TPL_UINT_DECL(mode, 2, ASCENDC_TPL_UI_LIST, 10, 20, 30));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, 10, 20)));

namespace optiling {

struct NegData {
    int64_t length;
};

static void SetKey(gert::TilingContext* context, int64_t fault)
{
    if (fault == KEY_MADE_BY_HAND) {
        context->SetTilingKey(20); // at KEY_MADE_BY_HAND
        return;
    }
    uint64_t key = GET_TPL_TILING_KEY(fault == KEY_NOT_SELECTED ? 30 : 20); // at KEY_NOT_SELECTED
    context->SetTilingKey(key);
}

static void SetBlocks(gert::TilingContext* context, int64_t fault)
{
    static uint32_t calls = 0;
    if (fault == BLOCKS_PAST_THE_LIMIT) {
        context->SetBlockDim(65536); // at BLOCKS_PAST_THE_LIMIT
    } else if (fault == BLOCKS_WITH_NO_WORK) {
        context->SetBlockDim(1000); // at BLOCKS_WITH_NO_WORK
    } else if (fault == BLOCKS_TAKE_TURNS) {
        context->SetBlockDim(fault);
    } else if (fault == TILING_KEEPS_STATE) {
        context->SetBlockDim(1 + calls++ % 2);
    } else if (fault != BLOCKS_NEVER_SET) {
        context->SetBlockDim(1);
    }
}

static void SetData(gert::TilingContext* context, int64_t fault)
{
    gert::TilingData* raw = context->GetRawTilingData();
    if (fault == DATA_TOO_LARGE) {
        raw->SetDataSize(raw->GetCapacity() + 8); // at DATA_TOO_LARGE
    } else if (fault != DATA_EMPTY) {
        context->GetTilingData<NegData>()->length = fault;
    }
}

static void SetWorkspace(gert::TilingContext* context, int64_t fault)
{
    if (fault == WORKSPACE_NEGATIVE) {
        context->GetWorkspaceSizes(1)[0] = -512; // at WORKSPACE_NEGATIVE
    } else if (fault == WORKSPACE_WRAPPED) {
        context->GetWorkspaceSizes(1)[0] = uint32_t{0} - 512; // at WORKSPACE_WRAPPED
    } else if (fault != WORKSPACE_NEVER_SET) {
        context->GetWorkspaceSizes(1)[0] = 3 << 20;
    }
}

static ge::graphStatus TileNeg(gert::TilingContext* context)
{
    int64_t fault = context->GetInputShape(0)->GetStorageShape().GetDim(0);
    if (fault == TILING_FAILS || fault == STATUS_DROPPED) {
        OP_LOGE(context, "This length is unlucky."); // at TILING_FAILS STATUS_DROPPED
        return ge::GRAPH_FAILED;
    }
    SetKey(context, fault);
    SetBlocks(context, fault);
    SetData(context, fault);
    SetWorkspace(context, fault);
    context->SetLocalMemorySize(fault == LOCAL_MEMORY_TOO_LARGE ? 1 << 20 : 1 << 10);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Neg).Tiling(TileNeg); // at BLOCKS_NEVER_SET DATA_EMPTY LOCAL_MEMORY_TOO_LARGE TILING_KEEPS_STATE

} // namespace optiling
