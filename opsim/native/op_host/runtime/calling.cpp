// Python's way in. Each function takes a node as packing.py lays it out, and returns JSON.
#include "opsim/call.h"
#include "opsim/json.h"
#include "opsim/op_host.h"

namespace opsim {
namespace {
// These are the limits of CANN's executor.
constexpr size_t kTilingCapacity = 800 * 1024;
constexpr size_t kMostWorkspaces = 64;
const gert::Shape kUntouched{-3};

void ReadAxes(const int64_t*& words, Axes& axes)
{
    const size_t rank = *words++;
    axes.SetDimNum(std::min(rank, Axes::kMaxDimNum));
    memcpy(&axes[0], words, axes.GetDimNum() * sizeof(int64_t));
    words += rank;
}

void ReadTensor(const int64_t*& words, gert::TensorV2& tensor)
{
    const auto dtype = static_cast<ge::DataType>(*words++);
    const auto origin_format = static_cast<ge::Format>(*words++);
    const auto storage_format = static_cast<ge::Format>(*words++);
    void* values = reinterpret_cast<void*>(*words++);
    const gert::TensorPlacement placement = values == nullptr ? gert::kOnDeviceHbm : gert::kOnHost;
    tensor = gert::TensorV2({}, {origin_format, storage_format, {}}, placement, dtype, values);
    ReadAxes(words, tensor.MutableOriginShape());
    ReadAxes(words, tensor.MutableStorageShape());
    tensor.is_view = *words++ != 0;
    if (tensor.is_view) {
        tensor.offset = *words++;
        ReadAxes(words, tensor.stride);
    }
}

void ReadOperands(const int64_t*& words, Operands& operands)
{
    for (int64_t groups = *words++; groups > 0; --groups) {
        const int64_t count = *words++;
        operands.AddGroup(count);
        for (int64_t member = 0; member < count; ++member) {
            ReadTensor(words, operands.tensors.emplace_back());
        }
    }
}

void ReadNode(const int64_t* words, gert::ComputeNodeInfo& node)
{
    ReadOperands(words, node.inputs);
    ReadOperands(words, node.outputs);
    for (int64_t attributes = *words++; attributes > 0; --attributes) {
        const int64_t length = *words++;
        node.attributes.Append(words, length * sizeof(int64_t));
        words += length;
    }
}

// This is the current call for as long as it lives.
struct RunningCall : Call {
    explicit RunningCall(const Implementation& entry) : outer(std::exchange(g_current_call, this))
    {
        node.type = node.name = entry.op_type;
    }

    ~RunningCall() { g_current_call = outer; }

    template <typename Context>
    ge::graphStatus Run(UINT32 (*function)(Context*), Place place)
    {
        // A parser is given the most general kind of context, and casts it.
        std::conditional_t<std::is_same_v<Context, gert::KernelContext>, gert::TilingParseContext, Context> context;
        context.opsim_call = this;
        try {
            return function(&context);
        } catch (const std::exception& error) {
            return Failed(place, error.what());
        } catch (...) {
            return Failed(place, "it is no std::exception");
        }
    }

    ge::graphStatus Failed(Place place, const char* cause) const
    {
        if (unsupported == nullptr) {
            const LogSite site{kLogError, place.file, static_cast<int>(place.line), "", 0};
            Log(site, node.GetNodeName(), "The function that is registered here threw an exception: %s", cause);
        }
        return ge::GRAPH_FAILED;
    }

    JsonWriter& BeginResult(ge::graphStatus status, Place place) const
    {
        static JsonWriter json;
        json = JsonWriter();
        json.Open('{').Key("status").Unsigned(status).Key("place").Text(place);
        if (unsupported != nullptr) {
            json.Key("unsupported").Open('[').Text(unsupported).Close(']');
        }
        return json;
    }

    Call* outer;
};

// TilingParse runs once for each platform. One that fails is tried again, so that each call has its errors.
ge::graphStatus Parse(const Implementation& entry, RunningCall& call)
{
    struct Parsed {
        const Implementation* entry;
        const fe::PlatFormInfos* platform;
        void* info;
    };
    static std::vector<Parsed> parsed;
    for (const Parsed& each : parsed) {
        if (each.entry == &entry && each.platform == call.platform) {
            call.compile_info = each.info;
            return ge::GRAPH_SUCCESS;
        }
    }
    if (entry.tiling_parse == nullptr) {
        return ge::GRAPH_SUCCESS;
    }
    call.compile_info = entry.compile_info_creator();
    const ge::graphStatus status = call.Run(entry.tiling_parse, entry.parser_place);
    if (status == ge::GRAPH_SUCCESS) {
        parsed.push_back({&entry, call.platform, call.compile_info});
    } else {
        entry.compile_info_deleter(call.compile_info);
    }
    return status;
}

gert::TilingData* ClearedTilingData()
{
    static const std::unique_ptr<uint8_t[]> memory = gert::TilingData::CreateCap(kTilingCapacity);
    auto* data = reinterpret_cast<gert::TilingData*>(memory.get());
    // Clearing the whole buffer would take longer than most tilings do.
    memset(data->GetData(), 0, std::clamp<size_t>(data->GetDataSize(), 16384, kTilingCapacity));
    data->Init(kTilingCapacity, data->GetData());
    return data;
}

void WriteTiling(const Call& call, JsonWriter& json)
{
    json.Key("key").Unsigned(call.key).Key("key_place").Text(call.key_place);
    json.Key("block_count").Unsigned(call.block_count).Key("block_count_place").Text(call.block_count_place);
    json.Key("capacity").Unsigned(kTilingCapacity).Key("overflow").Unsigned(call.overflow);
    json.Key("data_place").Text(call.data_place).Key("workspaces_place").Text(call.workspaces_place);
    json.Key("local_memory_size").Unsigned(call.local_memory_size);
    json.Key("schedule_mode").Unsigned(call.schedule_mode).Key("needs_atomic").Bool(call.needs_atomic);
    json.Key("workspaces").Open('[');
    for (size_t index = 0; index < call.workspaces->GetSize(); ++index) {
        json.Unsigned(static_cast<const size_t*>(call.workspaces->GetData())[index]);
    }
    json.Close(']');
    for (auto encoded = call.encoded_keys.rbegin(); encoded != call.encoded_keys.rend(); ++encoded) {
        if (encoded->key == call.key) {
            json.Key("template_place").Text(encoded->place);
            json.Key("encoded").Open('[').Unsigned(encoded->declaration);
            for (const uint64_t argument : encoded->arguments) {
                json.Unsigned(argument);
            }
            json.Close(']');
            break;
        }
    }
}
}  // namespace

struct TilingBytes {
    const void* start;
    size_t size;
};

OPSIM_EXPORT const char* opsim_tile(const Implementation* entry, const int64_t* node, uint32_t vectorCores,
                                    TilingBytes* bytes)
{
    RunningCall call(*entry);
    call.platform = CurrentPlatform(vectorCores);
    *bytes = {"", 0};
    if (const ge::graphStatus status = Parse(*entry, call)) {
        return call.BeginResult(status, entry->parser_place).Close('}').Result();
    }
    ReadNode(node, call.node);
    const auto workspaces = gert::ContinuousVector::Create<size_t>(kMostWorkspaces);
    call.workspaces = reinterpret_cast<gert::ContinuousVector*>(workspaces.get());
    call.data = ClearedTilingData();
    JsonWriter& json = call.BeginResult(call.Run(entry->tiling, entry->tiling_place), entry->tiling_place);
    WriteTiling(call, json);
    *bytes = {call.data->GetData(), std::min(call.data->GetDataSize(), kTilingCapacity)};
    return json.Close('}').Result();
}

OPSIM_EXPORT const char* opsim_infer_shapes(const Implementation* entry, const int64_t* node)
{
    RunningCall call(*entry);
    ReadNode(node, call.node);
    for (gert::Tensor& output : call.node.outputs.tensors) {
        output.GetShape() = gert::StorageShape();
    }
    const ge::graphStatus status = call.Run(entry->infer_shape, entry->shape_place);
    JsonWriter& json = call.BeginResult(status, entry->shape_place);
    std::vector<gert::Shape> shapes;
    for (gert::Tensor& output : call.node.outputs.tensors) {
        shapes.push_back(output.GetOriginShape());
        output.MutableOriginShape() = shapes.back().IsScalar() ? kUntouched : gert::Shape();
    }
    // A shape that was never set looks like a scalar's. A second call, on another start, tells them apart.
    const auto isScalar = [](const gert::Shape& shape) { return shape.IsScalar(); };
    if (status == ge::GRAPH_SUCCESS && std::any_of(shapes.begin(), shapes.end(), isScalar)) {
        call.Run(entry->infer_shape, entry->shape_place);
    }
    json.Key("shapes").Open('[');
    for (const gert::Shape& shape : shapes) {
        json.Integers(shape);
    }
    json.Close(']').Key("are_unset").Open('[');
    for (const gert::Tensor& output : call.node.outputs.tensors) {
        json.Bool(output.GetOriginShape() == kUntouched);
    }
    return json.Close(']').Close('}').Result();
}

OPSIM_EXPORT const char* opsim_infer_dtypes(const Implementation* entry, const int64_t* node)
{
    RunningCall call(*entry);
    ReadNode(node, call.node);
    call.inferred_dtypes.resize(call.node.GetOutputsNum(), ge::DT_UNDEFINED);
    JsonWriter& json = call.BeginResult(call.Run(entry->infer_datatype, entry->dtype_place), entry->dtype_place);
    json.Key("codes").Open('[');
    for (const ge::DataType dtype : call.inferred_dtypes) {
        json.Integer(dtype);
    }
    return json.Close(']').Close('}').Result();
}
}  // namespace opsim
