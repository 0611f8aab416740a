// Stands in for opbase's base class of tilings that run in fixed steps.
#pragma once

#include "opsim/log.h"
#include "opsim/op_host.h"

#ifndef ASCENDC_EXTERN_C
#define ASCENDC_EXTERN_C
#endif

namespace Ops::Base {
struct AiCoreParams {
    uint64_t ubSize = 0;
    union {
        uint64_t numBlocks = 0;
        uint64_t blockDim;  // its older name
    };
    uint64_t aicNum = 0;
    uint64_t l1Size = 0;
    uint64_t l0aSize = 0;
    uint64_t l0bSize = 0;
    uint64_t l0cSize = 0;
};

struct CompileInfoCommon {
    uint32_t aivNum, aicNum;
    uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
    int64_t coreNum;
    int32_t socVersion;
    uint32_t rsvd;
};

class TilingBaseClass {
public:
    explicit TilingBaseClass(gert::TilingContext* context) noexcept : context_(context) {}
    virtual ~TilingBaseClass() = default;
    virtual void Reset(gert::TilingContext* context) { context_ = context; }

    // GRAPH_PARAM_INVALID tells a registry to try its next class.
    ge::graphStatus DoTiling()
    {
        using Self = TilingBaseClass;
        if (context_ == nullptr) {
            return ge::GRAPH_FAILED;
        }
        for (const auto step : {&Self::GetShapeAttrsInfo, &Self::GetPlatformInfo, &Self::OpsimCapability,
                                &Self::DoOpTiling, &Self::DoLibApiTiling, &Self::GetWorkspaceSize,
                                &Self::PostTiling}) {
            if (const ge::graphStatus status = (this->*step)()) {
                return status;
            }
        }
        context_->SetTilingKey(GetTilingKey());
        DumpTilingInfo();
        return ge::GRAPH_SUCCESS;
    }

protected:
    virtual ge::graphStatus GetShapeAttrsInfo() = 0;
    virtual ge::graphStatus GetPlatformInfo() = 0;
    virtual bool IsCapable() = 0;
    virtual ge::graphStatus DoOpTiling() = 0;
    virtual ge::graphStatus DoLibApiTiling() = 0;
    virtual ge::graphStatus GetWorkspaceSize() = 0;
    virtual ge::graphStatus PostTiling() = 0;
    virtual uint64_t GetTilingKey() const = 0;
    virtual void DumpTilingInfo() { DefaultTilingInfoDump(); }

    int64_t DefaultTilingInfoDump()
    {
        OPSIM_HOST_LOG(opsim::kLogDebug, context_, "Tiling key %" PRIu64 ", data %s", context_->GetTilingKey(),
                       GetTilingDataDebugStr().c_str());
        return 0;
    }

    static uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) noexcept
    {
        const uint32_t vectors_per_block = cubeCores == 0 ? 1 : std::max(vectorCores / cubeCores, 1U);
        return (slices + vectors_per_block - 1) / vectors_per_block;
    }

    static std::string GetShapeDebugStr(const gert::Shape& shape) { return opsim::ShapeText(shape); }

    static std::string GetTensorDebugStr(const gert::StorageShape* shape, const gert::CompileTimeTensorDesc* tensor)
    {
        if (shape == nullptr || tensor == nullptr) {
            return "nil ";
        }
        return ge::TypeUtils::DataTypeToSerialString(tensor->GetDataType()) +
               GetShapeDebugStr(shape->GetStorageShape()) + " " + ge::GetFormatName(tensor->GetStorageFormat()) + " ";
    }

    std::string GetTilingContextDebugStr() const
    {
        std::string text = "inputs: ";
        for (size_t index = 0; index < context_->GetComputeNodeInputNum(); ++index) {
            text += GetTensorDebugStr(context_->GetInputShape(index), context_->GetInputDesc(index));
        }
        text += "outputs: ";
        for (size_t index = 0; index < context_->GetComputeNodeOutputNum(); ++index) {
            text += GetTensorDebugStr(context_->GetOutputShape(index), context_->GetOutputDesc(index));
        }
        return text;
    }

    std::string GetTilingDataDebugStr() const
    {
        const gert::TilingData* data = context_->GetRawTilingData();
        std::string text;
        for (size_t index = 0; data != nullptr && index < data->GetDataSize() / sizeof(int32_t); ++index) {
            text += std::to_string(static_cast<const int32_t*>(data->GetData())[index]) + ", ";
        }
        return text;
    }

    gert::TilingContext* context_;
    std::unique_ptr<platform_ascendc::PlatformAscendC> ascendcPlatform_;
    AiCoreParams aicoreParams_;
    uint32_t blockDim_ = 0;
    uint64_t workspaceSize_ = 0;
    uint64_t tilingKey_ = 0;

private:
    ge::graphStatus OpsimCapability() { return IsCapable() ? ge::GRAPH_SUCCESS : ge::GRAPH_PARAM_INVALID; }
};
}  // namespace Ops::Base
