/* Pool, and the other memory that a driver must give back. */
#include "shared.h"

#define LARGEST_POOL (kf.loading ? 0x4000000 : 0x100000)

void *kf_pool(SIZE_T size, enum kf_kind kind, int zeroed) {
    if (!kf_fails() && size <= LARGEST_POOL) return kf_allocate(size, kind, zeroed);
    kf.null_from_state = 0;
    return NULL;
}

void kf_free(const void *address) {
    kf_block *block = kf_find(address);
    if (kf_is_stale(block)) kf_crash("double-free", 0, "a block is freed for the second time");
    if (kf_invented(address)) return;
    if (!block && (address >= (void *)KF_USER_LIMIT) && (u64)address >> 47 == 0)
        kf_crash("invalid-free", 1, "an address is freed that no allocation returned");
    if (!block) kf_bad_address((u64)address, "free");
    if (block->start != address || block->kind >= KF_SYSTEM)
        kf_crash("invalid-free", 1, "an address is freed that no allocation returned");
    kf_release(block);
}

void kf_dereference(const void *address) {
    kf_block *block = kf_find(address);
    if (!block || block->kind >= KF_SYSTEM) return;
    if (kf_is_stale(block)) kf_crash("double-free", 0, "a reference is dropped after the last one");
    if (--block->references) return;
    if (block->destroy) block->destroy(block->start);
    kf_release(block);
}

API PVOID ExAllocatePool2(POOL_FLAGS flags, SIZE_T size, ULONG tag) {
    kf_require_irql(flags & POOL_FLAG_PAGED ? APC_LEVEL : DISPATCH_LEVEL, "the pool allocator");
    void *block = kf_pool(size, KF_POOL, !(flags & POOL_FLAG_UNINITIALIZED));
    if (block) kf_find(block)->paged = (flags & POOL_FLAG_PAGED) != 0;
    else if (flags & POOL_FLAG_RAISE_ON_FAILURE) kf_raise(STATUS_INSUFFICIENT_RESOURCES);
    return block;
}

API PVOID kf_typed_pool(ULONG type, SIZE_T size) {
    return ExAllocatePool2((type & PagedPool ? POOL_FLAG_PAGED : 0) | (type & POOL_ZERO_ALLOCATION ? 0 : POOL_FLAG_UNINITIALIZED) |
                           (type & POOL_RAISE_IF_ALLOCATION_FAILURE ? POOL_FLAG_RAISE_ON_FAILURE : 0), size, 0);
}
#define KF_QUOTA(type) ((type) & POOL_QUOTA_FAIL_INSTEAD_OF_RAISE ? (type) : (type) | POOL_RAISE_IF_ALLOCATION_FAILURE)
#define ExAllocatePool kf_typed_pool
#define ExAllocatePool3(flags, size, tag, ...) ExAllocatePool2(flags, size, tag)
#define ExAllocatePoolWithTag(type, size, tag) kf_typed_pool(type, size)
#define ExAllocatePoolUninitialized ExAllocatePoolWithTag
#define ExAllocatePoolWithTagPriority(type, size, tag, priority) kf_typed_pool(type, size)
#define ExAllocatePoolZero(type, size, tag) kf_typed_pool((type) | POOL_ZERO_ALLOCATION, size)
#define ExAllocatePoolWithQuotaTag(type, size, tag) kf_typed_pool(KF_QUOTA(type), size)
#define ExAllocatePoolQuotaZero(type, size, tag) ExAllocatePoolZero(KF_QUOTA(type), size, tag)
#define FsRtlAllocatePoolWithTag(type, size, tag) kf_typed_pool((type) | POOL_RAISE_IF_ALLOCATION_FAILURE, size)
#define FltAllocatePoolAlignedWithTag(instance, type, size, tag) kf_typed_pool(type, size)
#define NdisAllocateMemoryWithTagPriority(handle, size, tag, priority) kf_typed_pool(NonPagedPool, size)
API void ExFreePool(PVOID block) { AT_MOST(DISPATCH_LEVEL); kf_free(block); }
#define ExFreePoolWithTag(block, tag) ExFreePool(block)
#define FltFreePoolAlignedWithTag(instance, block, tag) ExFreePool(block)
#define NdisFreeMemory(block, size, flags) ExFreePool(block)
#define ExFreePool2(block, ...) ExFreePool(block)
#define ExAllocatePoolPriorityZero(type, size, tag, priority) ExAllocatePoolZero(type, size, tag)
#define MmAllocateNonCachedMemory(size) kf_typed_pool(NonPagedPool, size)
#define MmAllocateContiguousMemory(size, ...) MmAllocateNonCachedMemory(size)
#define MmAllocateContiguousMemorySpecifyCache MmAllocateContiguousMemory
#define MmFreeContiguousMemory ExFreePool
#define MmFreeContiguousMemorySpecifyCache ExFreePool2
#define MmFreeNonCachedMemory ExFreePool2

API PVOID MmMapIoSpace(PHYSICAL_ADDRESS address, SIZE_T size, ULONG caching) {
    kf_incomplete("the device has no hardware");
    return size ? kf_pool(size, KF_POOL, 1) : NULL;
}
#define MmMapIoSpaceEx MmMapIoSpace
#define MmUnmapIoSpace ExFreePool2

/* C++'s plain new and delete, unless the driver has its own. */
API PVOID kf_new(SIZE_T size) { return kf_allocate(size, KF_POOL, 0); }
API void kf_delete(PVOID block) { if (block) kf_free(block); }
API PVOID kf_new_array(SIZE_T size) { return kf_new(size); }
API void kf_delete_array(PVOID block) { kf_delete(block); }

API NTSTATUS kf_initialize_lookaside(PVOID list, SIZE_T size) { *(SIZE_T *)list = size; return STATUS_SUCCESS; }
API PVOID ExAllocateFromLookasideListEx(PVOID list) {
    if (!*(SIZE_T *)list) kf_stand_in("a lookaside list that was never set up");
    return kf_pool(*(SIZE_T *)list, KF_POOL, 0);
}
#define ExInitializeLookasideListEx(list, allocate, free, type, flags, size, ...) kf_initialize_lookaside(list, size)
#define ExInitializeNPagedLookasideList(list, allocate, free, flags, size, ...) kf_initialize_lookaside(list, size)
#define ExInitializePagedLookasideList ExInitializeNPagedLookasideList
#define ExAllocateFromNPagedLookasideList ExAllocateFromLookasideListEx
#define ExAllocateFromPagedLookasideList ExAllocateFromLookasideListEx
#define ExFreeToLookasideListEx(list, block) ExFreePool(block)
#define ExFreeToNPagedLookasideList ExFreeToLookasideListEx
#define ExFreeToPagedLookasideList ExFreeToLookasideListEx
