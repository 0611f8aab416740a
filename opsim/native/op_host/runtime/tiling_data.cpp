#include "opsim/tiling_data.h"

#include "opsim/call.h"
#include "opsim/json.h"

namespace opsim {
namespace {
constexpr size_t kStructAlignment = 8;

size_t RoundUp(size_t amount, size_t unit) { return (amount + unit - 1) / unit * unit; }

struct TilingStruct {
    const char* registered_as;
    void (*write_layout)(JsonWriter&);
};

std::vector<TilingStruct>& TilingStructs()
{
    static std::vector<TilingStruct> all;
    return all;
}
}  // namespace

bool AddTilingStruct(const char* registeredAs, void (*writeLayout)(JsonWriter&)) noexcept
{
    TilingStructs().push_back({registeredAs, writeLayout});
    return true;
}

OPSIM_EXPORT const char* opsim_tiling_structs()
{
    static JsonWriter json;
    json = JsonWriter();
    json.Open('{');
    for (const TilingStruct& each : TilingStructs()) {
        each.write_layout(json.Key(each.registered_as));
    }
    return json.Close('}').Result();
}
}  // namespace opsim

namespace optiling {
TilingDef::TilingDef(const char* name) noexcept
    : opsim_name_(name), opsim_own_bytes_(new std::vector<uint8_t>())
{
}

TilingDef::TilingDef(const TilingDef& other) noexcept = default;
TilingDef& TilingDef::operator=(const TilingDef& other) noexcept = default;
TilingDef::~TilingDef() = default;

size_t TilingDef::GetDataSize() const noexcept
{
    return opsim::RoundUp(opsim_own_bytes_->size(), opsim::kStructAlignment);
}

size_t TilingDef::OpsimAddField(const char* type, const char* name, size_t elementSize, int64_t length) noexcept
{
    const size_t offset = opsim::RoundUp(opsim_own_bytes_->size(), elementSize);
    const size_t size = length < 0 ? elementSize : elementSize * length;
    opsim_fields_.push_back({type, name, offset, size, length, 0});
    opsim_own_bytes_->resize(offset + size);
    return offset;
}

size_t TilingDef::OpsimAddStruct(const char* name, const TilingDef& member) noexcept
{
    const int64_t words = member.GetDataSize() / opsim::kStructAlignment;
    const size_t offset = OpsimAddField(member.opsim_name_, name, opsim::kStructAlignment, words);
    opsim_fields_.back().member = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(this);
    return offset;
}

uint8_t* TilingDef::OpsimBytes(size_t offset) const noexcept
{
    return (opsim_buffer_ != nullptr ? opsim_buffer_ : opsim_own_bytes_->data()) + offset;
}

TilingDef* TilingDef::OpsimMember(const OpsimField& field) const noexcept
{
    const uintptr_t address = reinterpret_cast<uintptr_t>(this) + field.member;
    return field.member == 0 ? nullptr : reinterpret_cast<TilingDef*>(address);
}

void TilingDef::SetDataPtr(void* buffer) noexcept
{
    if (buffer == nullptr) {
        return;
    }
    opsim_buffer_ = static_cast<uint8_t*>(buffer);
    for (const OpsimField& field : opsim_fields_) {
        if (TilingDef* member = OpsimMember(field)) {
            member->SetDataPtr(opsim_buffer_ + field.offset);
        }
    }
}

void TilingDef::OpsimGather(uint8_t* buffer) const noexcept
{
    for (const OpsimField& field : opsim_fields_) {
        if (const TilingDef* member = OpsimMember(field)) {
            member->OpsimGather(buffer + field.offset);
        } else {
            memmove(buffer + field.offset, OpsimBytes(field.offset), field.size);
        }
    }
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity, opsim::Place place) const noexcept
{
    if (opsim_buffer_ != nullptr || buffer == nullptr) {
        return;
    }
    opsim::NoteDataSize(GetDataSize(), capacity, place);
    if (GetDataSize() <= capacity) {
        memset(buffer, 0, GetDataSize());
        OpsimGather(static_cast<uint8_t*>(buffer));
    }
}

void TilingDef::WriteLayout(opsim::JsonWriter& json) const noexcept
{
    json.Open('{').Key("name").Text(opsim_name_).Key("size").Unsigned(GetDataSize()).Key("fields").Open('[');
    for (const OpsimField& field : opsim_fields_) {
        json.Open('{').Key("name").Text(field.name).Key("c_type").Text(field.type);
        json.Key("offset").Unsigned(field.offset).Key("size").Unsigned(field.size);
        if (const TilingDef* member = OpsimMember(field)) {
            member->WriteLayout(json.Key("struct"));
        } else if (field.length >= 0) {
            json.Key("length").Integer(field.length);
        }
        json.Close('}');
    }
    json.Close(']').Close('}');
}
}  // namespace optiling
