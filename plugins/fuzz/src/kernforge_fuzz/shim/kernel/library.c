/* Memory, list and bitmap routines. */
#include "shared.h"

/* An array inside a structure has no red zone after it. `room` is its size, from KF_ROOM. */
void kf_check_room(const char *action, SIZE_T size, SIZE_T room) {
    if (size > room) kf_crash("buffer-length", 0, "%s of size %llu runs outside its array of size %llu", action, size, room);
}

API PVOID kf_copy(PVOID target, SIZE_T target_room, const volatile void *source, SIZE_T source_room, SIZE_T size) {
    /* A copy from user memory stops at the first page that is missing, which may come before the array's end. */
    SIZE_T room = min(target_room, source_room);
    kf_move(target, (const void *)source, size > room ? room + 1 : size);
    kf_check_room("write", size, target_room), kf_check_room("read", size, source_room);
    return target;
}
API PVOID kf_set(PVOID target, SIZE_T room, SIZE_T size, int value) {
    return kf_fill(target, value, size), kf_check_room("write", size, room), target;
}
API int kf_copy_within(PVOID target, SIZE_T room, const void *source, SIZE_T size) {
    if (size > room) return RtlZeroMemory(target, room), KF_ERANGE;
    return RtlCopyMemory(target, source, size), 0;
}
#define memcpy_s kf_copy_within
#define memmove_s kf_copy_within

API void RtlCopyFromUser(PVOID target, const volatile void *source, SIZE_T size) {
    ProbeForRead(source, size, 1), RtlCopyMemory(target, source, size);
}
API void RtlCopyToUser(volatile void *target, const void *source, SIZE_T size) {
    ProbeForRead(target, size, 1), RtlCopyMemory((PVOID)target, source, size);
}
#define CopyFromUser RtlCopyFromUser
#define CopyToUser RtlCopyToUser

void __sanitizer_weak_hook_memcmp(void *caller, const void *a, const void *b, SIZE_T size, int result);

API SIZE_T RtlCompareMemory(const void *a, const void *b, SIZE_T size) {
    SIZE_T same = 0;
    while (same < size && ((PUCHAR)a)[same] == ((PUCHAR)b)[same]) same++;
    /* libFuzzer learns the expected bytes from this. It reads both sides, so both must be there. */
    kf_block *first = kf_find(a), *second = kf_find(b), *block = first ? first : second;
    if (same < size && size <= 64 && block && (PUCHAR)(first ? a : b) + size <= block->start + block->size)
        __sanitizer_weak_hook_memcmp(__builtin_return_address(0), a, b, size, 1);
    return same;
}
API int kf_memcmp(const void *a, const void *b, SIZE_T size) {
    SIZE_T same = RtlCompareMemory(a, b, size);
    return same == size ? 0 : ((PUCHAR)a)[same] - ((PUCHAR)b)[same];
}

/* Their arguments are still evaluated, which is where the bugs are. */
API ULONG DbgPrint(const void *format, ...) { return 0; }
API ULONG DbgPrintEx(ULONG component, ULONG level, const void *format, ...) { return 0; }

API void InitializeListHead(PLIST_ENTRY head) { head->Flink = head->Blink = head; }

/* A list in made-up state is empty. */
static PLIST_ENTRY ready(const LIST_ENTRY *head) {
    if (!head->Flink && kf.incomplete) InitializeListHead((PLIST_ENTRY)head);
    return (PLIST_ENTRY)head;
}

API BOOLEAN IsListEmpty(const LIST_ENTRY *head) { return ready(head)->Flink == head; }
API void InsertHeadList(PLIST_ENTRY head, PLIST_ENTRY entry) {
    PLIST_ENTRY next = ready(head)->Flink;
    entry->Flink = next, entry->Blink = head, next->Blink = entry, head->Flink = entry;
}
API void InsertTailList(PLIST_ENTRY head, PLIST_ENTRY entry) { InsertHeadList(ready(head)->Blink, entry); }
API BOOLEAN RemoveEntryList(PLIST_ENTRY entry) {
    PLIST_ENTRY next = entry->Flink, previous = entry->Blink;
    if (next->Blink != entry || previous->Flink != entry) kf_crash("list-corruption", 1, "a list entry is not on its list");
    previous->Flink = next, next->Blink = previous;
    return next == previous;
}
API PLIST_ENTRY RemoveHeadList(PLIST_ENTRY head) { PLIST_ENTRY first = ready(head)->Flink; return RemoveEntryList(first), first; }
API PLIST_ENTRY RemoveTailList(PLIST_ENTRY head) { PLIST_ENTRY last = ready(head)->Blink; return RemoveEntryList(last), last; }
#define ExInterlockedInsertHeadList(head, entry, lock) InsertHeadList(head, entry)
#define ExInterlockedInsertTailList(head, entry, lock) InsertTailList(head, entry)
#define ExInterlockedRemoveHeadList(head, lock) (IsListEmpty(head) ? NULL : RemoveHeadList(head))
API void PushEntryList(PSINGLE_LIST_ENTRY head, PSINGLE_LIST_ENTRY entry) { entry->Next = head->Next, head->Next = entry; }
API PSINGLE_LIST_ENTRY PopEntryList(PSINGLE_LIST_ENTRY head) {
    PSINGLE_LIST_ENTRY first = head->Next;
    if (first) head->Next = first->Next;
    return first;
}
API PSLIST_ENTRY InterlockedPushEntrySList(PSLIST_HEADER head, PSLIST_ENTRY entry) {
    return entry->Next = InterlockedExchangePointer(head->Opaque, entry);
}
API PSLIST_ENTRY InterlockedPopEntrySList(PSLIST_HEADER head) { return (PSLIST_ENTRY)PopEntryList((PVOID)head); }
API PSLIST_ENTRY InterlockedFlushSList(PSLIST_HEADER head) { return InterlockedExchangePointer(head->Opaque, NULL); }
#define InitializeSListHead(head) RtlZeroMemory(head, sizeof(SLIST_HEADER))
#define ExInitializeSListHead InitializeSListHead
#define ExInterlockedPushEntrySList(head, entry, lock) InterlockedPushEntrySList(head, entry)
#define ExInterlockedPopEntrySList(head, lock) InterlockedPopEntrySList(head)

API void RtlInitializeBitMap(PRTL_BITMAP map, PULONG words, ULONG bits) { *map = (RTL_BITMAP){bits, words}; }
API BOOLEAN RtlTestBit(PRTL_BITMAP map, ULONG bit) { return map->Buffer[bit / 32] >> bit % 32 & 1; }
API void RtlSetBit(PRTL_BITMAP map, ULONG bit) { map->Buffer[bit / 32] |= 1u << bit % 32; }
API void RtlClearBit(PRTL_BITMAP map, ULONG bit) { map->Buffer[bit / 32] &= ~(1u << bit % 32); }
API void RtlSetBits(PRTL_BITMAP map, ULONG first, ULONG count) { while (count--) RtlSetBit(map, first++); }
API void RtlClearBits(PRTL_BITMAP map, ULONG first, ULONG count) { while (count--) RtlClearBit(map, first++); }
API void RtlClearAllBits(PRTL_BITMAP map) { RtlZeroMemory(map->Buffer, (map->SizeOfBitMap + 31) / 32 * 4); }
#define RtlCheckBit RtlTestBit
API ULONG RtlFindClearBits(PRTL_BITMAP map, ULONG count, ULONG hint) {
    for (ULONG bit = 0, run = 0; bit < map->SizeOfBitMap; bit++)
        if ((run = RtlTestBit(map, bit) ? 0 : run + 1) == count) return bit + 1 - count;
    return MAXULONG;
}
API ULONG RtlFindClearBitsAndSet(PRTL_BITMAP map, ULONG count, ULONG hint) {
    ULONG first = RtlFindClearBits(map, count, hint);
    if (first != MAXULONG) RtlSetBits(map, first, count);
    return first;
}
API ULONG RtlRandomEx(PULONG seed) { return *seed = (*seed * 1103515245 + 12345) & MAXLONG; }
#define RtlRandom RtlRandomEx
