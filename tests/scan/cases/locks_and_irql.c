#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { KSPIN_LOCK Lock; FAST_MUTEX Mutex; KEVENT Done; ULONG Count; PVOID Guard; } QUEUE;

_IRQL_requires_max_(PASSIVE_LEVEL) VOID Flush(VOID);
_Acquires_lock_(Queue->Guard) VOID EnterGuard(QUEUE *Queue);
_Releases_lock_(Queue->Guard) VOID LeaveGuard(QUEUE *Queue);
VOID Paged(QUEUE *Queue);

#ifndef FIXED
#pragma alloc_text(PAGE, Paged, PagedThroughAWrapper)
#endif

static VOID Lock(QUEUE *Queue, KIRQL *Old) { KeAcquireSpinLock(&Queue->Lock, Old); }
static VOID Unlock(QUEUE *Queue, KIRQL Old) { KeReleaseSpinLock(&Queue->Lock, Old); }

static VOID Wait(QUEUE *Queue)
{
    KeWaitForSingleObject(&Queue->Done, Executive, KernelMode, FALSE, NULL);
}

NTSTATUS ReturnsEarly(QUEUE *Queue)
{
    KIRQL old;

    Lock(Queue, &old); // expect: lock-imbalance
    if (Queue->Count == 0) {
        CHOOSE(, Unlock(Queue, old));
        return STATUS_NO_MORE_ENTRIES;
    }
    Unlock(Queue, old);
    return STATUS_SUCCESS;
}

/* Its result tells the caller who holds the lock. */
BOOLEAN LockIfBusy(QUEUE *Queue)
{
    ExAcquireFastMutex(&Queue->Mutex);
    if (Queue->Count)
        return TRUE;
    ExReleaseFastMutex(&Queue->Mutex);
    return FALSE;
}

VOID LocksOnRequest(QUEUE *Queue, BOOLEAN Take)
{
    if (Take)
        ExAcquireFastMutex(&Queue->Mutex);
    Queue->Count++;
    if (Take)
        ExReleaseFastMutex(&Queue->Mutex);
}

static VOID Count(QUEUE *Queue)
{
    ExAcquireFastMutex(&Queue->Mutex); // expect: lock-acquired-twice
    Queue->Count++;
    ExReleaseFastMutex(&Queue->Mutex);
}

VOID Deadlocks(QUEUE *Queue)
{
    ExAcquireFastMutex(&Queue->Mutex);
    CHOOSE(Count(Queue), Queue->Count++);
    ExReleaseFastMutex(&Queue->Mutex);
}

VOID ForgetsAnAnnotatedLock(QUEUE *Queue)
{
    EnterGuard(Queue); // expect: lock-imbalance
    if (CHOOSE(Queue->Count, FALSE))
        return;
    LeaveGuard(Queue);
}

VOID WaitsUnderALock(QUEUE *Queue)
{
    KIRQL old;

    Lock(Queue, &old);
    CHOOSE(Wait(Queue), ); // expect: irql-too-high
    Unlock(Queue, old);
    Wait(Queue);
}

VOID PollsUnderALock(QUEUE *Queue)
{
    LARGE_INTEGER now = { 0 };
    KIRQL old;

    Lock(Queue, &old);
    KeWaitForSingleObject(&Queue->Done, Executive, KernelMode, FALSE, &now);
    Unlock(Queue, old);
}

KDEFERRED_ROUTINE Deferred;
VOID Deferred(PKDPC Dpc, PVOID Context, PVOID One, PVOID Two)
{
    CHOOSE(Flush(), ); // expect: irql-too-high
}

VOID Paged(QUEUE *Queue)
{
    KIRQL old;

    KeAcquireSpinLock(&Queue->Lock, &old); // expect: irql-paged-memory
    KeReleaseSpinLock(&Queue->Lock, old);
}

DRIVER_CANCEL Cancel;
VOID Cancel(PDEVICE_OBJECT Device, PIRP Irp) // expect: lock-imbalance
{
    if (CHOOSE(Device->DeviceExtension == NULL, FALSE))
        return;
    IoReleaseCancelSpinLock(Irp->CancelIrql);
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
}

VOID PagedThroughAWrapper(QUEUE *Queue)
{
    KIRQL old;

    Lock(Queue, &old); // expect: irql-paged-memory
    Unlock(Queue, old);
}

int ReturnsAPlainNumber(QUEUE *Queue)
{
    ExAcquireFastMutex(&Queue->Mutex); // expect: lock-imbalance
    if (CHOOSE(Queue->Count, FALSE))
        return 2;
    ExReleaseFastMutex(&Queue->Mutex);
    return 0;
}
