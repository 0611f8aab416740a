// BEGIN_TILING_DATA_DEF and its fields. A field lies at a multiple of its element's size, and a struct at one of 8.
#pragma once

#include "opsim/op_host.h"

namespace opsim {
class JsonWriter;
}

namespace optiling {
class TilingDef {
public:
    void SaveToBuffer(void* buffer, size_t capacity, OPSIM_CALLER) const noexcept;
    // From now on the fields are written straight to this buffer, and SaveToBuffer does nothing.
    void SetDataPtr(void* buffer) noexcept;
    size_t GetDataSize() const noexcept;
    const char* GetTilingClassName() const noexcept { return opsim_name_; }
    void WriteLayout(opsim::JsonWriter& json) const noexcept;

protected:
    explicit TilingDef(const char* name) noexcept;
    TilingDef(const TilingDef& other) noexcept;
    TilingDef& operator=(const TilingDef& other) noexcept;
    ~TilingDef();

    // These return the offset of the new field. A length of -1 makes a single value.
    size_t OpsimAddField(const char* type, const char* name, size_t elementSize, int64_t length) noexcept;
    size_t OpsimAddStruct(const char* name, const TilingDef& member) noexcept;
    uint8_t* OpsimBytes(size_t offset) const noexcept;

private:
    struct OpsimField {
        const char* type;
        const char* name;
        size_t offset;
        size_t size;
        int64_t length;
        ptrdiff_t member;  // how far a nested struct's object lies from this one; otherwise 0
    };

    TilingDef* OpsimMember(const OpsimField& field) const noexcept;
    void OpsimGather(uint8_t* buffer) const noexcept;

    const char* opsim_name_;
    std::vector<OpsimField> opsim_fields_;
    // As in CANN, a copy writes to the bytes of its original. Some tilings rely on that.
    std::shared_ptr<std::vector<uint8_t>> opsim_own_bytes_;
    uint8_t* opsim_buffer_ = nullptr;
};
}  // namespace optiling

namespace opsim {
bool AddTilingStruct(const char* registeredAs, void (*writeLayout)(JsonWriter&)) noexcept;

template <typename Struct>
void WriteLayoutOf(JsonWriter& json)
{
    Struct().WriteLayout(json);
}
}  // namespace opsim

#define BEGIN_TILING_DATA_DEF(Struct)                                       \
    class Struct : public ::optiling::TilingDef {                           \
    public:                                                                 \
        Struct() noexcept : Struct(nullptr) {}                              \
        explicit Struct(void* buffer) noexcept : TilingDef(#Struct)         \
        {                                                                   \
            SetDataPtr(buffer);                                             \
        }

#define TILING_DATA_FIELD_DEF(Type, field)                                  \
    public:                                                                 \
        void set_##field(Type opsim_value) noexcept                         \
        {                                                                   \
            field##_ = opsim_value;                                         \
            memcpy(OpsimBytes(field##_offset_), &field##_, sizeof(Type));   \
        }                                                                   \
        Type get_##field() const noexcept { return field##_; }              \
                                                                            \
    private:                                                                \
        Type field##_{};                                                    \
        size_t field##_offset_ = OpsimAddField(#Type, #field, sizeof(Type), -1);

#define TILING_DATA_FIELD_DEF_ARR(Type, length, field)                      \
    public:                                                                 \
        void set_##field(const Type* opsim_values) noexcept                 \
        {                                                                   \
            memmove(get_##field(), opsim_values, sizeof(Type) * (length));  \
        }                                                                   \
        Type* get_##field() const noexcept                                  \
        {                                                                   \
            return reinterpret_cast<Type*>(OpsimBytes(field##_offset_));    \
        }                                                                   \
                                                                            \
    private:                                                                \
        size_t field##_offset_ = OpsimAddField(#Type, #field, sizeof(Type), length);

#define TILING_DATA_FIELD_DEF_STRUCT(Struct, field)                         \
    public:                                                                 \
        Struct field;                                                       \
                                                                            \
    private:                                                                \
        size_t field##_offset_ = OpsimAddStruct(#field, field);

#define END_TILING_DATA_DEF };

#define REGISTER_TILING_DATA_CLASS(opType, Struct)                          \
    static const bool VAR_UNUSED opsim_struct_##opType##Struct =            \
        ::opsim::AddTilingStruct(#opType, ::opsim::WriteLayoutOf<Struct>);
