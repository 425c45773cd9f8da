/* Memory, list and string routines. */
#include "shared.h"

API PVOID RtlCopyMemory(PVOID target, const volatile void *source, SIZE_T size) {
    return kf_move(target, (const void *)source, size), target;
}
API PVOID RtlFillMemory(PVOID target, SIZE_T size, int value) { return kf_fill(target, value, size), target; }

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

API SIZE_T kf_strnlen(const char *text, SIZE_T most) { SIZE_T n = 0; while (n < most && text[n]) n++; return n; }
API SIZE_T kf_wcsnlen(const WCHAR *text, SIZE_T most) { SIZE_T n = 0; while (n < most && text[n]) n++; return n; }
API SIZE_T kf_strlen(const char *text) { return kf_strnlen(text, MAXSIZE_T); }
API SIZE_T kf_wcslen(const WCHAR *text) { return kf_wcsnlen(text, MAXSIZE_T); }
API PCHAR kf_strcpy(PCHAR target, const char *text) { return RtlCopyMemory(target, text, kf_strlen(text) + 1); }
API PWCHAR kf_wcscpy(PWCHAR target, const WCHAR *text) { return RtlCopyMemory(target, text, 2 * kf_wcslen(text) + 2); }
API int kf_strncmp(const char *a, const char *b, SIZE_T most) {
    for (; most && *a && *a == *b; most--) a++, b++;
    return most ? *a - *b : 0;
}
API int kf_wcsncmp(const WCHAR *a, const WCHAR *b, SIZE_T most) {
    for (; most && *a && *a == *b; most--) a++, b++;
    return most ? *a - *b : 0;
}
API int kf_wcscmp(const WCHAR *a, const WCHAR *b) { return kf_wcsncmp(a, b, MAXSIZE_T); }
API WCHAR RtlUpcaseUnicodeChar(WCHAR letter) { return letter >= 'a' && letter <= 'z' ? letter - 32 : letter; }

API void RtlInitUnicodeString(PUNICODE_STRING string, const WCHAR *text) {
    USHORT length = text ? 2 * kf_wcslen(text) : 0;
    *string = (UNICODE_STRING){length, text ? length + 2 : 0, (PWCH)text};
}
API void RtlInitAnsiString(PANSI_STRING string, const char *text) {
    USHORT length = text ? kf_strlen(text) : 0;
    *string = (ANSI_STRING){length, text ? length + 1 : 0, (PCHAR)text};
}
#define RtlInitString RtlInitAnsiString
API void RtlInitEmptyUnicodeString(PUNICODE_STRING string, PWCHAR buffer, USHORT size) {
    *string = (UNICODE_STRING){0, size, buffer};
}
API void RtlFreeUnicodeString(PUNICODE_STRING string) {
    if (string->Buffer) kf_free(string->Buffer);
    *string = (UNICODE_STRING){0};
}
API LONG RtlCompareUnicodeString(PCUNICODE_STRING a, PCUNICODE_STRING b, BOOLEAN any_case) {
    for (int i = 0; i < min(a->Length, b->Length) / 2; i++) {
        WCHAR x = a->Buffer[i], y = b->Buffer[i];
        if (any_case) x = RtlUpcaseUnicodeChar(x), y = RtlUpcaseUnicodeChar(y);
        if (x != y) return x - y;
    }
    return a->Length - b->Length;
}
API BOOLEAN RtlEqualUnicodeString(PCUNICODE_STRING a, PCUNICODE_STRING b, BOOLEAN any_case) {
    return a->Length == b->Length && !RtlCompareUnicodeString(a, b, any_case);
}
API BOOLEAN RtlPrefixUnicodeString(PCUNICODE_STRING prefix, PCUNICODE_STRING string, BOOLEAN any_case) {
    UNICODE_STRING start = {prefix->Length, prefix->Length, string->Buffer};
    return prefix->Length <= string->Length && RtlEqualUnicodeString(prefix, &start, any_case);
}
API void RtlCopyUnicodeString(PUNICODE_STRING target, PCUNICODE_STRING source) {
    target->Length = source ? min(source->Length, target->MaximumLength) : 0;
    if (source) RtlCopyMemory(target->Buffer, source->Buffer, target->Length);
    if (source && target->Length + 2 <= target->MaximumLength) target->Buffer[target->Length / 2] = 0;
}
API NTSTATUS RtlAppendUnicodeStringToString(PUNICODE_STRING target, PCUNICODE_STRING source) {
    if (target->Length + source->Length > target->MaximumLength) return STATUS_BUFFER_TOO_SMALL;
    RtlCopyMemory((PUCHAR)target->Buffer + target->Length, source->Buffer, source->Length);
    target->Length += source->Length;
    if (target->Length + 2 <= target->MaximumLength) target->Buffer[target->Length / 2] = 0;
    return STATUS_SUCCESS;
}
API NTSTATUS RtlAppendUnicodeToString(PUNICODE_STRING target, const WCHAR *text) {
    UNICODE_STRING source;
    RtlInitUnicodeString(&source, text);
    return RtlAppendUnicodeStringToString(target, &source);
}

/* The bounded routines of ntstrsafe.h. The whole of the size that they are promised must be there. */
API NTSTATUS kf_copy_text(PVOID target, SIZE_T room, const void *text, SIZE_T unit) {
    if (room < unit) return STATUS_INVALID_PARAMETER;
    SIZE_T whole = unit * (unit == 1 ? kf_strlen(text) : kf_wcslen(text)), size = min(whole, (room / unit - 1) * unit);
    kf_check_range(target, room, 1);
    RtlCopyMemory(target, text, size);
    RtlZeroMemory((PUCHAR)target + size, unit);
    return size < whole ? STATUS_BUFFER_OVERFLOW : STATUS_SUCCESS;
}
API NTSTATUS kf_measure_text(const void *text, SIZE_T most, SIZE_T *length, SIZE_T unit, SIZE_T scale) {
    SIZE_T count = !text ? most : unit == 1 ? kf_strnlen(text, most) : kf_wcsnlen(text, most);
    if (length) *length = count < most ? count * scale : 0;
    return count < most ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER;
}
#define RtlStringCbCopyA(target, size, text) kf_copy_text(target, size, text, 1)
#define RtlStringCbCopyW(target, size, text) kf_copy_text(target, size, text, 2)
#define RtlStringCchCopyA RtlStringCbCopyA
#define RtlStringCchCopyW(target, count, text) kf_copy_text(target, 2 * (SIZE_T)(count), text, 2)
#define RtlStringCchLengthA(text, most, length) kf_measure_text(text, most, length, 1, 1)
#define RtlStringCchLengthW(text, most, length) kf_measure_text(text, most, length, 2, 1)
#define RtlStringCbLengthA RtlStringCchLengthA
#define RtlStringCbLengthW(text, most, length) kf_measure_text(text, (most) / 2, length, 2, 2)
/* Formatting writes the format itself. */
#define RtlStringCbPrintfA(target, size, format, ...) RtlStringCbCopyA(target, size, format)
#define RtlStringCbPrintfW(target, size, format, ...) RtlStringCbCopyW(target, size, format)
#define RtlStringCchPrintfW(target, count, format, ...) RtlStringCchCopyW(target, count, format)
#define RtlStringCchPrintfA RtlStringCbPrintfA
#define RtlStringCbVPrintfA RtlStringCbPrintfA
