#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct {
    KSPIN_LOCK Spin;
    FAST_MUTEX Fast, Other, Handed, Wrapped;
    ERESOURCE Resource;
    KMUTEX Mutex;
    IO_REMOVE_LOCK Remove;
    ULONG Count;
} STATE;

void NeverReleased(STATE *state)
{
    KIRQL irql;
    KeAcquireSpinLock(&state->Spin, &irql); // expect: lock-imbalance
    state->Count++;
    CHOOSE(, KeReleaseSpinLock(&state->Spin, irql));
}

void AcquireIt(PFAST_MUTEX mutex) { ExAcquireFastMutex(mutex); }
void ReleaseIt(PFAST_MUTEX mutex) { ExReleaseFastMutex(mutex); }

void ThroughWrappers(STATE *state)
{
    AcquireIt(&state->Wrapped); // expect: lock-imbalance
    state->Count++;
    CHOOSE(, ReleaseIt(&state->Wrapped));
}

// One callback takes the lock and another gives it back.
void Before(STATE *state) { ExAcquireFastMutex(&state->Handed); state->Count++; }
void After(STATE *state) { state->Count--; ExReleaseFastMutex(&state->Handed); }

void TheWrongOne(STATE *state)
{
    ExAcquireFastMutex(&state->Fast); // expect: lock-imbalance
    state->Count++;
    ExReleaseFastMutex(CHOOSE(&state->Other, &state->Fast));
}

void NotHeld(STATE *state)
{
    if (state->Count)
        CHOOSE(goto out, return);
    ExAcquireResourceExclusiveLite(&state->Resource, TRUE);
    state->Count = 1;
out:
    ExReleaseResourceLite(&state->Resource); // expect: lock-imbalance
}

void Upgraded(STATE *state)
{
    ExAcquireResourceSharedLite(&state->Resource, TRUE);
    CHOOSE(, ExReleaseResourceLite(&state->Resource));
    ExAcquireResourceExclusiveLite(&state->Resource, TRUE); // expect: lock-acquired-twice
    ExReleaseResourceLite(&state->Resource);
}

void WaitedFor(STATE *state)
{
    KeWaitForSingleObject(&state->Mutex, Executive, KernelMode, FALSE, NULL); // expect: lock-imbalance
    if (state->Count)
        CHOOSE(return, goto out);
    state->Count++;
out:
    KeReleaseMutex(&state->Mutex, FALSE);
}

NTSTATUS Removal(STATE *state)
{
    NTSTATUS status = IoAcquireRemoveLock(&state->Remove, NULL); // expect: lock-imbalance
    if (!NT_SUCCESS(status))
        return status;
    if (state->Count) {
        CHOOSE(, IoReleaseRemoveLock(&state->Remove, NULL));
        return STATUS_DEVICE_BUSY;
    }
    IoReleaseRemoveLock(&state->Remove, NULL);
    return STATUS_SUCCESS;
}

void LeftRaised(STATE *state)
{
    KIRQL irql;
    KeRaiseIrql(DISPATCH_LEVEL, &irql); // expect: irql-too-high
    if (state->Count)
        CHOOSE(return, goto out);
    state->Count++;
out:
    KeLowerIrql(irql);
}

void PagedFree(STATE *state)
{
    KIRQL irql;
    PVOID block = ExAllocatePool2(CHOOSE(POOL_FLAG_PAGED, POOL_FLAG_NON_PAGED), 8, 1);
    if (!block)
        return;
    KeAcquireSpinLock(&state->Spin, &irql);
    ExFreePool(block); // expect: irql-paged-memory
    KeReleaseSpinLock(&state->Spin, irql);
}

// Two annotations that disagree are one mistake, however many calls show it.
CHOOSE(_IRQL_requires_max_(PASSIVE_LEVEL), ) void Record(ULONG what);
_IRQL_requires_max_(DISPATCH_LEVEL) void First(void) { Record(1); } // expect: irql-too-high
_IRQL_requires_max_(DISPATCH_LEVEL) void Second(void) { Record(2); }
