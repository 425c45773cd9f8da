/* IRQL, locks, events and deferred work. */
#include "shared.h"

#define MAX_HELD 32
#define MAX_DEFERRED 16

static struct { const void *lock; enum lock_mode mode; kf_stack where; } held[MAX_HELD];
static struct { void (*routine)(void *, void *, void *, void *); KIRQL irql; const void *key; void *arguments[4]; }
    deferred[MAX_DEFERRED];
static int held_count, deferred_count, critical_regions;
static LONGLONG ticks;

void kf_require_irql(KIRQL level, const char *routine) {
    if (kf.irql > level) kf_note("irql", 0, 0, "%s is called at IRQL %d, above its limit of %d", routine, kf.irql, level);
}

API void kf_paged_code(void) { if (kf.irql > APC_LEVEL) kf_note("irql", 0, 0, "pageable code runs at IRQL %d", kf.irql); }
API KIRQL KeGetCurrentIrql(void) { return kf.irql; }
API void KeRaiseIrql(KIRQL level, PKIRQL old) { AT_MOST(level); *old = kf.irql; kf.irql = level; }
API void KeLowerIrql(KIRQL level) { kf.irql = level; }
API KIRQL KeRaiseIrqlToDpcLevel(void) { KIRQL old; KeRaiseIrql(DISPATCH_LEVEL, &old); return old; }
API void KeEnterCriticalRegion(void) { critical_regions++; }
API void KeLeaveCriticalRegion(void) { critical_regions--; }
#define FsRtlEnterFileSystem KeEnterCriticalRegion
#define FsRtlExitFileSystem KeLeaveCriticalRegion
#define KeEnterGuardedRegion KeEnterCriticalRegion
#define KeLeaveGuardedRegion KeLeaveCriticalRegion

static int find_held(const void *lock) {
    int i = held_count;
    while (i-- && held[i].lock != lock) {}
    return i;
}

/* Locks that were never created all have the same null address, so they cannot be told apart. */
static int is_real(const void *lock) { return (u64)lock >= KF_USER_LIMIT; }

void kf_acquire(const void *lock, enum lock_mode mode) {
    int i = find_held(lock);
    if (is_real(lock)) kf_check_range(lock, 1, 1);
    if (i >= 0 && is_real(lock) && mode != SHARED && (mode == EXCLUSIVE || held[i].mode == SHARED))
        kf_crash("lock", 0, "a lock is taken again by the thread that holds it");
    if (held_count == MAX_HELD) kf_abandon();
    held[held_count].lock = lock, held[held_count].mode = mode;
    kf_capture(&held[held_count++].where);
}

void kf_unlock(const void *lock) {
    int i = find_held(lock);
    if (i < 0 && kf.direct) return; /* its caller may hold it */
    if (i < 0) kf_crash("lock", !is_real(lock), "a lock is released that is not held");
    held[i] = held[--held_count];
}

int kf_holds_locks(void) { return held_count; }
void kf_forget_locks(void) { held_count = critical_regions = 0; }

void kf_check_balance(void) {
    if (held_count) kf_note("lock", 0, &held[0].where, "a lock taken here is still held when the call returns");
    else if (kf.irql) kf_note("irql", 0, 0, "the call returns at IRQL %d", kf.irql);
    else if (critical_regions) kf_note("lock", 0, 0, "the call returns inside a critical region");
    else return;
    kf_abandon();
}

API void KeInitializeSpinLock(PKSPIN_LOCK lock) { *lock = 0; }
API void KeAcquireSpinLockAtDpcLevel(PKSPIN_LOCK lock) { kf_acquire(lock, EXCLUSIVE); }
API void KeReleaseSpinLockFromDpcLevel(PKSPIN_LOCK lock) { kf_unlock(lock); }
API void KeAcquireSpinLock(PKSPIN_LOCK lock, PKIRQL old) { kf_acquire(lock, EXCLUSIVE); KeRaiseIrql(DISPATCH_LEVEL, old); }
API KIRQL KeAcquireSpinLockRaiseToDpc(PKSPIN_LOCK lock) { kf_acquire(lock, EXCLUSIVE); return KeRaiseIrqlToDpcLevel(); }
API void KeReleaseSpinLock(PKSPIN_LOCK lock, KIRQL old) { kf_unlock(lock); kf.irql = old; }
#define ExAcquireSpinLockExclusive(lock) KeAcquireSpinLockRaiseToDpc((PKSPIN_LOCK)(lock))
#define ExAcquireSpinLockShared ExAcquireSpinLockExclusive
#define ExReleaseSpinLockExclusive(lock, old) KeReleaseSpinLock((PKSPIN_LOCK)(lock), old)
#define ExReleaseSpinLockShared ExReleaseSpinLockExclusive

API void KeAcquireInStackQueuedSpinLock(PKSPIN_LOCK lock, PKLOCK_QUEUE_HANDLE handle) {
    handle->Opaque[0] = (u64)lock, handle->Opaque[1] = KeAcquireSpinLockRaiseToDpc(lock);
}
API void KeReleaseInStackQueuedSpinLock(PKLOCK_QUEUE_HANDLE handle) {
    KeReleaseSpinLock((PKSPIN_LOCK)handle->Opaque[0], handle->Opaque[1]);
}
#define KeAcquireInStackQueuedSpinLockAtDpcLevel KeAcquireInStackQueuedSpinLock
#define KeReleaseInStackQueuedSpinLockFromDpcLevel KeReleaseInStackQueuedSpinLock
API void NdisAcquireSpinLock(PNDIS_SPIN_LOCK lock) { lock->Opaque[1] = KeAcquireSpinLockRaiseToDpc(lock->Opaque); }
API void NdisReleaseSpinLock(PNDIS_SPIN_LOCK lock) { KeReleaseSpinLock(lock->Opaque, lock->Opaque[1]); }
#define NdisDprAcquireSpinLock NdisAcquireSpinLock
#define NdisDprReleaseSpinLock NdisReleaseSpinLock

API void ExInitializeFastMutex(PFAST_MUTEX mutex) { RtlZeroMemory(mutex, sizeof *mutex); }
API void ExAcquireFastMutex(PFAST_MUTEX mutex) {
    AT_MOST(APC_LEVEL);
    kf_acquire(mutex, EXCLUSIVE);
    mutex->Opaque[0] = kf.irql, kf.irql = max(kf.irql, APC_LEVEL);
}
API void ExReleaseFastMutex(PFAST_MUTEX mutex) { kf_unlock(mutex); kf.irql = mutex->Opaque[0]; }
API void ExAcquireFastMutexUnsafe(PFAST_MUTEX mutex) { AT_MOST(APC_LEVEL); kf_acquire(mutex, EXCLUSIVE); }
API void ExReleaseFastMutexUnsafe(PFAST_MUTEX mutex) { kf_unlock(mutex); }
API BOOLEAN ExTryToAcquireFastMutex(PFAST_MUTEX mutex) {
    return find_held(mutex) < 0 && !kf_fails() && (ExAcquireFastMutex(mutex), TRUE);
}
#define KeTryToAcquireGuardedMutex ExTryToAcquireFastMutex
#define KeInitializeGuardedMutex ExInitializeFastMutex
#define KeAcquireGuardedMutex ExAcquireFastMutex
#define KeReleaseGuardedMutex ExReleaseFastMutex

API NTSTATUS ExInitializeResourceLite(PERESOURCE resource) { RtlZeroMemory(resource, sizeof *resource); return 0; }
API BOOLEAN ExAcquireResourceExclusiveLite(PERESOURCE resource, BOOLEAN wait) {
    AT_MOST(APC_LEVEL);
    return kf_acquire(resource, RECURSIVE), TRUE;
}
API BOOLEAN ExAcquireResourceSharedLite(PERESOURCE resource, BOOLEAN wait) {
    AT_MOST(APC_LEVEL);
    return kf_acquire(resource, find_held(resource) < 0 ? SHARED : held[find_held(resource)].mode), TRUE;
}
API void ExReleaseResourceLite(PERESOURCE resource) { kf_unlock(resource); }
API void ExAcquirePushLockExclusive(PEX_PUSH_LOCK lock) { AT_MOST(APC_LEVEL); kf_acquire(lock, EXCLUSIVE); }
API void ExAcquirePushLockShared(PEX_PUSH_LOCK lock) { AT_MOST(APC_LEVEL); kf_acquire(lock, SHARED); }
API void ExReleasePushLock(PEX_PUSH_LOCK lock) { kf_unlock(lock); }
#define ExEnterCriticalRegionAndAcquireResourceExclusive(resource) ExAcquireResourceExclusiveLite(resource, TRUE)
#define ExEnterCriticalRegionAndAcquireResourceShared(resource) ExAcquireResourceSharedLite(resource, TRUE)
#define ExReleaseResourceAndLeaveCriticalRegion ExReleaseResourceLite
#define FltAcquireResourceExclusive ExEnterCriticalRegionAndAcquireResourceExclusive
#define FltAcquireResourceShared ExEnterCriticalRegionAndAcquireResourceShared
#define FltReleaseResource ExReleaseResourceLite
#define ExReleasePushLockExclusive ExReleasePushLock
#define ExReleasePushLockShared ExReleasePushLock
#define FltAcquirePushLockExclusive ExAcquirePushLockExclusive
#define FltAcquirePushLockShared ExAcquirePushLockShared
#define FltReleasePushLock ExReleasePushLock
#define ExAcquirePushLockExclusiveEx(lock, flags) ExAcquirePushLockExclusive(lock)
#define ExAcquirePushLockSharedEx(lock, flags) ExAcquirePushLockShared(lock)
#define ExReleasePushLockExclusiveEx(lock, flags) ExReleasePushLock(lock)
#define ExReleasePushLockSharedEx ExReleasePushLockExclusiveEx
#define FltAcquirePushLockExclusiveEx ExAcquirePushLockExclusiveEx
#define FltAcquirePushLockSharedEx ExAcquirePushLockSharedEx
#define FltReleasePushLockEx ExReleasePushLockExclusiveEx
API BOOLEAN ExAcquireRundownProtection(PEX_RUNDOWN_REF protection) { return !kf_fails(); }

/* The first word of a dispatcher object says whether it is signalled, and the second whether it is a mutex. */
static PKEVENT as_event(void *object) {
    kf_block *block = kf_find(object);
    if (block && block->kind == KF_FOREIGN_OBJECT)
        kf_crash("type-confusion", 0, "an object whose type the caller chose is used as an event");
    return object;
}

API void KeInitializeEvent(PKEVENT event, EVENT_TYPE type, BOOLEAN state) { *event = (KEVENT){{state}}; }
API LONG KeSetEvent(PKEVENT event, KPRIORITY boost, BOOLEAN wait) { return InterlockedExchange(as_event(event)->Opaque, 1); }
API LONG KeResetEvent(PKEVENT event) { return InterlockedExchange(as_event(event)->Opaque, 0); }
API LONG KeReadStateEvent(PKEVENT event) { return as_event(event)->Opaque[0]; }
#define KeClearEvent KeResetEvent
API void KeInitializeMutex(PKMUTEX mutex, ULONG level) { *mutex = (KMUTEX){{1, 1}}; }
API LONG KeReleaseMutex(PKMUTEX mutex, BOOLEAN wait) { if (mutex->Opaque[1]) kf_unlock(mutex); return 0; }
API void KeInitializeSemaphore(PKSEMAPHORE semaphore, LONG count, LONG limit) { *semaphore = (KSEMAPHORE){{count}}; }
API LONG KeReleaseSemaphore(PKSEMAPHORE semaphore, KPRIORITY boost, LONG count, BOOLEAN wait) {
    return InterlockedExchangeAdd(semaphore->Opaque, count);
}

API NTSTATUS KeWaitForSingleObject(PVOID object, KWAIT_REASON reason, KPROCESSOR_MODE mode, BOOLEAN alertable,
                                   PLARGE_INTEGER timeout) {
    PKEVENT event = as_event(object);
    AT_MOST(timeout && !timeout->QuadPart ? DISPATCH_LEVEL : APC_LEVEL);
    if (event->Opaque[1] == 1) kf_acquire(object, RECURSIVE);
    if (!event->Opaque[0] && !held_count && !kf.irql) kf_run_deferred();
    if (event->Opaque[0]) return STATUS_SUCCESS;
    return timeout ? STATUS_TIMEOUT : kf_stand_in("a wait that only another thread could end");
}
#define KeWaitForMutexObject KeWaitForSingleObject
API NTSTATUS KeDelayExecutionThread(KPROCESSOR_MODE mode, BOOLEAN alertable, PLARGE_INTEGER time) {
    AT_MOST(APC_LEVEL);
    return STATUS_SUCCESS;
}

API ULONGLONG KeQueryInterruptTime(void) { return ticks += 10000; }
API void KeQuerySystemTime(PVOID time) { *(LONGLONG *)time = 133000000000000000LL + KeQueryInterruptTime(); }
API void ExSystemTimeToLocalTime(PLARGE_INTEGER system, PLARGE_INTEGER local) { *local = *system; }
#define KeQuerySystemTimePrecise KeQuerySystemTime
#define KeQueryTickCount KeQuerySystemTime
API LARGE_INTEGER KeQueryPerformanceCounter(PLARGE_INTEGER frequency) {
    if (frequency) frequency->QuadPart = 10000000;
    return (LARGE_INTEGER){.QuadPart = KeQueryInterruptTime()};
}
API ULONG KeQueryTimeIncrement(void) { return 156250; }
API ULONG KeQueryActiveProcessorCountEx(USHORT group) { return 1; }
#define KeQueryActiveProcessorCount(mask) KeQueryActiveProcessorCountEx(0)
#define KeQueryMaximumProcessorCountEx KeQueryActiveProcessorCountEx
API void ExRaiseStatus(NTSTATUS status) { kf_raise(status); }
#define ExRaiseDatatypeMisalignment() ExRaiseStatus(STATUS_DATATYPE_MISALIGNMENT)
#define ExRaiseAccessViolation() ExRaiseStatus(STATUS_ACCESS_VIOLATION)
API void KeBugCheck(ULONG code) { kf_crash("bugcheck", 1, "the driver stops the system with code %#x", code); }
#define KeBugCheckEx(code, ...) KeBugCheck(code)
API void ProbeForRead(const volatile void *address, SIZE_T length, ULONG alignment) {
    AT_MOST(APC_LEVEL);
    kf_probe((const void *)address, length, alignment, 0);
}
API void ProbeForWrite(volatile void *address, SIZE_T length, ULONG alignment) {
    AT_MOST(APC_LEVEL);
    kf_probe((const void *)address, length, alignment, 1);
}

/* Work items, DPCs and timers run once the call that queued them has returned. */
BOOLEAN kf_cancel(const void *key) {
    for (int i = 0; i < deferred_count; i++) {
        if (deferred[i].key != key) continue;
        for (deferred_count--; i < deferred_count; i++) deferred[i] = deferred[i + 1];
        RtlZeroMemory(&deferred[i], sizeof deferred[i]);
        return TRUE;
    }
    return FALSE;
}

BOOLEAN kf_defer(void *routine, KIRQL irql, const void *key, void *a, void *b, void *c, void *d) {
    BOOLEAN queued = kf_cancel(key);
    if (deferred_count == MAX_DEFERRED) kf_abandon();
    if (routine) deferred[deferred_count++] = (__typeof__(deferred[0])){routine, irql, key, {a, b, c, d}};
    return queued;
}

void kf_run_deferred(void) {
    for (int turn = 0; deferred_count && turn < 4; turn++) {
        __typeof__(deferred[0]) work = deferred[0];
        kf_cancel(work.key);
        kf.irql = work.irql;
        work.routine(work.arguments[0], work.arguments[1], work.arguments[2], work.arguments[3]);
        if (kf.irql == work.irql) kf.irql = PASSIVE_LEVEL;
        kf_check_balance();
    }
}

API void KeInitializeDpc(PKDPC dpc, PKDEFERRED_ROUTINE routine, PVOID context) { *dpc = (KDPC){{(u64)routine, (u64)context}}; }
API BOOLEAN KeInsertQueueDpc(PKDPC dpc, PVOID a, PVOID b) {
    return !kf_defer((void *)dpc->Opaque[0], DISPATCH_LEVEL, dpc, dpc, (void *)dpc->Opaque[1], a, b);
}
API BOOLEAN KeRemoveQueueDpc(PKDPC dpc) { return kf_cancel(dpc); }
API void KeInitializeTimer(PKTIMER timer) { *timer = (KTIMER){{1}}; }
API BOOLEAN KeSetTimer(PKTIMER timer, LARGE_INTEGER due, PKDPC dpc) {
    return dpc && kf_defer((void *)dpc->Opaque[0], DISPATCH_LEVEL, timer, dpc, (void *)dpc->Opaque[1], 0, 0);
}
API BOOLEAN KeCancelTimer(PKTIMER timer) { return kf_cancel(timer); }
#define KeInitializeTimerEx(timer, type) KeInitializeTimer(timer)
#define KeSetTimerEx(timer, due, period, dpc) KeSetTimer(timer, due, dpc)

API PIO_WORKITEM IoAllocateWorkItem(PDEVICE_OBJECT device) {
    PDEVICE_OBJECT *item = kf_pool(sizeof device, KF_POOL, 1);
    if (item) *item = device;
    return (PIO_WORKITEM)item;
}
API void IoQueueWorkItem(PIO_WORKITEM item, PVOID routine, WORK_QUEUE_TYPE queue, PVOID context) {
    kf_defer(routine, PASSIVE_LEVEL, item, *(PDEVICE_OBJECT *)item, context, item, 0);
}
#define IoQueueWorkItemEx IoQueueWorkItem
#define IoFreeWorkItem ExFreePool
API void ExInitializeWorkItem(PWORK_QUEUE_ITEM item, PVOID routine, PVOID context) {
    *item = (WORK_QUEUE_ITEM){{(u64)routine, (u64)context}};
}
API void ExQueueWorkItem(PWORK_QUEUE_ITEM item, WORK_QUEUE_TYPE queue) {
    kf_defer((void *)item->Opaque[0], PASSIVE_LEVEL, item, (void *)item->Opaque[1], 0, 0, 0);
}
