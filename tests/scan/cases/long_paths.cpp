#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

NTSTATUS Step();
void Record(int stage);

// More ways to fail than the engine keeps paths: the one that succeeds must be among those kept.
NTSTATUS Prepare()
{
    NTSTATUS status = STATUS_UNSUCCESSFUL;
    int stage = 0;
    if (!NT_SUCCESS(Step())) { stage = 1; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 2; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 3; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 4; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 5; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 6; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 7; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 8; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 9; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 10; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 11; goto done; }
    if (!NT_SUCCESS(Step())) { stage = 12; goto done; }
    status = STATUS_SUCCESS;
done:
    Record(stage);
    return status;
}

void AfterALongCall(PULONG block)
{
    if (!NT_SUCCESS(Prepare())) return;
    ExFreePool(block);
    CHOOSE(*block = 0, ); // expect: use-after-free
}

class Block {
    ULONG *data;

public:
    Block() : data(static_cast<ULONG *>(ExAllocatePool2(POOL_FLAG_PAGED, 4, 'tseT'))) {}
    ~Block() { if (data) ExFreePool(data); }
    ULONG *Get() const { return data; }
    explicit operator bool() const { return data != nullptr; }
};

void TestedByConversion()
{
    Block block;
    CHOOSE(, if (!block) return);
    *block.Get() = 1; // expect: null-dereference
}
