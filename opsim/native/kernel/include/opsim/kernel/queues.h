// Queues, buffers and what gives them their UB. Python holds their state; these hold only its numbers.
#pragma once

#include "opsim/kernel/instructions.h"

namespace opsim_kernel {

using AscendC::LocalTensor;
using AscendC::TPosition;

enum QueueKind { kTQue, kTQueBind, kTBuf };

class Queue {
public:
    Queue(QueueKind kind, TPosition source, TPosition destination, int depth)
        : handle{0, kind, static_cast<int64_t>(source), static_cast<int64_t>(destination), depth}
    {}

    template <typename T>
    LocalTensor<T> AllocTensor(OPSIM_SITE)
    {
        return TensorFrom<T>(detail::AllocTensor(handle, site));
    }

    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, OPSIM_SITE)
    {
        tensor = AllocTensor<T>(site);
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPSIM_SITE)
    {
        detail::EnQue(handle, tensor.lease, site);
        return true;
    }

    template <TPosition source, TPosition destination, typename T>
    bool EnQue(const LocalTensor<T>& tensor, OPSIM_SITE)
    {
        detail::EnQueBetween(handle, source, destination, tensor.lease, site);
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(OPSIM_SITE)
    {
        return TensorFrom<T>(detail::DeQue(handle, site));
    }

    void DeQue(OPSIM_SITE) { detail::DeQue(handle, site); }

    template <typename T>
    void DeQue(LocalTensor<T>& tensor, OPSIM_SITE)
    {
        tensor = DeQue<T>(site);
    }

    template <TPosition source, TPosition destination, typename T>
    LocalTensor<T> DeQue(OPSIM_SITE)
    {
        return TensorFrom<T>(detail::DeQueBetween(handle, source, destination, site));
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor, OPSIM_SITE)
    {
        detail::FreeTensor(handle, tensor.lease, site);
    }

    int32_t GetTensorCountInQue(OPSIM_SITE) { return detail::CountTensors(handle, site)[0]; }
    bool HasIdleBuffer(OPSIM_SITE) { return detail::CountTensors(handle, site)[1] > 0; }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return GetTensorCountInQue() < handle.depth; }
    void FreeAllEvent() {}

    QueueHandle handle;
    LocalTensor<uint8_t> firstBuffer;

private:
    template <typename T>
    OPSIM_INLINE static LocalTensor<T> TensorFrom(const int64_t* results)
    {
        return LocalTensor<T>::At(results[0], results[1], results[2]);
    }
};

// A TPipe gives out all of UB, and a TBufPool a piece of it.
class Pool {
public:
    bool InitBuffer(Queue& queue, int64_t count, int64_t bytes, OPSIM_SITE)
    {
        const int64_t* results = detail::InitBuffer(number, queue.handle, count, bytes, site);
        number = results[0];
        queue.handle.number = results[1];
        queue.firstBuffer = LocalTensor<uint8_t>::At(results[2], results[3], results[4]);
        return true;
    }

    bool InitBuffer(Queue& buffer, int64_t bytes, OPSIM_SITE) { return InitBuffer(buffer, 1, bytes, site); }

    bool InitBufPool(Pool& pool, int64_t bytes, OPSIM_SITE) { return InitBufPool(pool, bytes, Pool(), site); }

    bool InitBufPool(Pool& pool, int64_t bytes, const Pool& shared, OPSIM_SITE)
    {
        const int64_t* results = detail::InitBufPool(number, bytes, shared.number, site);
        number = results[0];
        pool.number = results[1];
        return true;
    }

    void Reset(OPSIM_SITE) { detail::ResetPool(number, false, site); }

protected:
    int64_t number = 0;  // It gets one when it is first used.
};

}  // namespace opsim_kernel

namespace AscendC {

struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

template <TPosition source, TPosition destination, int32_t depth, auto = 0>
class TQueBind : public opsim_kernel::Queue {
public:
    TQueBind() : Queue(opsim_kernel::kTQueBind, source, destination, depth) {}
};

template <TPosition position, int32_t depth, auto = 0>
class TQue : public opsim_kernel::Queue {
public:
    TQue()
        : Queue(opsim_kernel::kTQue, position == TPosition::VECIN ? TPosition::GM : position,
                position == TPosition::VECOUT ? TPosition::GM : position, depth)
    {}
};

template <TPosition position = TPosition::LCM>
class TBuf : public opsim_kernel::Queue {
public:
    TBuf() : Queue(opsim_kernel::kTBuf, position, position, 0) {}

    template <typename T>
    OPSIM_INLINE LocalTensor<T> Get() const
    {
        return firstBuffer.template ReinterpretCast<T>();
    }

    template <typename T>
    LocalTensor<T> Get(uint32_t count) const
    {
        return GetWithOffset<T>(count, 0);
    }

    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byteOffset) const
    {
        LocalTensor<T> tensor = firstBuffer[byteOffset].template ReinterpretCast<T>();
        tensor.SetSize(count);
        return tensor;
    }

    // On a TBuf these neither take turns nor order anything.
    template <typename T>
    LocalTensor<T> AllocTensor() const
    {
        return Get<T>();
    }

    template <typename T>
    LocalTensor<T> DeQue() const
    {
        return Get<T>();
    }

    template <typename T>
    void EnQue(const LocalTensor<T>&) const
    {}

    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const
    {}
};

template <TPosition, uint32_t = 4>
class TBufPool : public opsim_kernel::Pool {};

using TEventID = int8_t;

class TPipe : public opsim_kernel::Pool {
public:
    TPipe(OPSIM_SITE) : declared(site) { Init(); }
    ~TPipe() { Destroy(declared); }

    void Init() { opsim_kernel::core->pipe = this; }

    void Destroy(OPSIM_SITE)
    {
        if (number != 0) {
            opsim_kernel::detail::ResetPool(number, true, site);
            number = 0;
        }
    }

    TEventID FetchEventID(HardEvent event) const { return __builtin_ctz(~Taken(event)); }

    template <HardEvent event>
    TEventID FetchEventID() const
    {
        return FetchEventID(event);
    }

    template <HardEvent event>
    TEventID AllocEventID()
    {
        const TEventID id = FetchEventID(event);
        Taken(event) |= 1 << id;
        return id;
    }

    template <HardEvent event>
    void ReleaseEventID(TEventID id)
    {
        Taken(event) &= ~(1 << id);
    }

private:
    static uint8_t& Taken(HardEvent event) { return opsim_kernel::core->takenEvents[static_cast<int>(event)]; }

    opsim_kernel::Site declared;
};

template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor, OPSIM_SITE)
{
    const int64_t* results = opsim_kernel::detail::FindFreeUb(site);
    tensor = LocalTensor<T>::At(results[0], opsim_kernel::kPlainAddress, results[1]);
    return tensor.GetLength() > 0;
}

template <pipe_t source, pipe_t destination>
class TQueSync {
public:
    void SetFlag(TEventID id, OPSIM_SITE) { ::set_flag(source, destination, id, site); }
    void WaitFlag(TEventID id, OPSIM_SITE) { ::wait_flag(source, destination, id, site); }
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr()
{
    return static_cast<AscendC::TPipe*>(opsim_kernel::core->pipe);
}

namespace AscendC {
using ::GetTPipePtr;
}
