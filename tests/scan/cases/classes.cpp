#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

namespace sync {
class Guard {
public:
    explicit Guard(KSPIN_LOCK& lock) : lock_(lock) { KeAcquireSpinLock(&lock_, &old_); }
    ~Guard() { KeReleaseSpinLock(&lock_, old_); }

private:
    KSPIN_LOCK& lock_;
    KIRQL old_;
};
}

class Block {
public:
    Block(size_t size) { data = ExAllocatePool2(POOL_FLAG_NON_PAGED, size, 'kolB'); }
    ~Block() { if (data) ExFreePool(data); }
    PVOID data;
};

class Device {
public:
    NTSTATUS Stop(bool now);
    UCHAR Peek();
    void Resize(ULONG count);

private:
    void Drain() { KeWaitForSingleObject(&idle, Executive, KernelMode, FALSE, nullptr); }
    KSPIN_LOCK lock;
    KEVENT idle;
    ULONG* slots;
};

NTSTATUS Device::Stop(bool now)
{
    {
        sync::Guard guard(lock);
        if (now)
            return STATUS_CANCELLED;
        CHOOSE(Drain(), ); // expect: irql-too-high
    }
    Drain();
    return STATUS_SUCCESS;
}

UCHAR Device::Peek()
{
    UCHAR* bytes;
    {
        Block block(16);
        if (!block.data)
            return 0;
        bytes = static_cast<UCHAR*>(block.data);
        CHOOSE(, return bytes[0]);
    }
    return bytes[0]; // expect: use-after-free
}

void Device::Resize(ULONG count)
{
    auto* grown = new (NonPagedPoolNx, 'tolS') ULONG[4];
    if (CHOOSE(true, grown != nullptr))
        grown[0] = count; // expect: null-dereference
    delete[] slots;
    slots = grown;
}

// A guard does as it is told, so the finding belongs to the code that uses it.
void Nested(KSPIN_LOCK& lock, KSPIN_LOCK& other)
{
    sync::Guard outer(lock);
    sync::Guard inner(CHOOSE(lock, other)); // expect: lock-acquired-twice
}

void FreedByBoth()
{
    Block block(16); // expect: double-free
    if (block.data)
        CHOOSE(ExFreePool(block.data), return);
}
