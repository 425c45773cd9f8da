/* Counted strings: UNICODE_STRING and ANSI_STRING. Letter case is that of ASCII. */
#include "shared.h"

API WCHAR RtlUpcaseUnicodeChar(WCHAR letter) { return letter >= 'a' && letter <= 'z' ? letter - 32 : letter; }
API WCHAR RtlDowncaseUnicodeChar(WCHAR letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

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

static void suggest(PCUNICODE_STRING a, PCUNICODE_STRING b) { kf_suggest(a->Buffer, a->Length), kf_suggest(b->Buffer, b->Length); }

API LONG RtlCompareUnicodeString(PCUNICODE_STRING a, PCUNICODE_STRING b, BOOLEAN any_case) {
    suggest(a, b);
    for (int i = 0; i < min(a->Length, b->Length) / 2; i++) {
        WCHAR x = a->Buffer[i], y = b->Buffer[i];
        if (any_case) x = RtlUpcaseUnicodeChar(x), y = RtlUpcaseUnicodeChar(y);
        if (x != y) return x - y;
    }
    return a->Length - b->Length;
}
API BOOLEAN RtlEqualUnicodeString(PCUNICODE_STRING a, PCUNICODE_STRING b, BOOLEAN any_case) {
    suggest(a, b);
    return a->Length == b->Length && !RtlCompareUnicodeString(a, b, any_case);
}
API BOOLEAN RtlPrefixUnicodeString(PCUNICODE_STRING prefix, PCUNICODE_STRING string, BOOLEAN any_case) {
    UNICODE_STRING start = {prefix->Length, prefix->Length, string->Buffer};
    suggest(prefix, string);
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
#define RtlInitUnicodeStringEx(string, text) (RtlInitUnicodeString(string, text), STATUS_SUCCESS)
#define RtlUnicodeStringInit RtlInitUnicodeStringEx
#define RtlUnicodeStringCat RtlAppendUnicodeStringToString
#define RtlUnicodeStringCatString RtlAppendUnicodeToString
#define RtlFreeAnsiString(string) RtlFreeUnicodeString((PUNICODE_STRING)(string))
API NTSTATUS RtlUnicodeStringCopy(PUNICODE_STRING target, PCUNICODE_STRING source) {
    RtlCopyUnicodeString(target, source);
    return target->Length < source->Length ? STATUS_BUFFER_OVERFLOW : STATUS_SUCCESS;
}
API NTSTATUS RtlUnicodeStringCopyString(PUNICODE_STRING target, const WCHAR *text) {
    UNICODE_STRING source;
    RtlInitUnicodeString(&source, text);
    return RtlUnicodeStringCopy(target, &source);
}
API BOOLEAN RtlSuffixUnicodeString(PCUNICODE_STRING suffix, PCUNICODE_STRING string, BOOLEAN any_case) {
    UNICODE_STRING end = {suffix->Length, suffix->Length, string->Buffer + (string->Length - suffix->Length) / 2};
    suggest(suffix, string);
    return suffix->Length <= string->Length && RtlEqualUnicodeString(suffix, &end, any_case);
}
API LONG RtlCompareString(const STRING *a, const STRING *b, BOOLEAN any_case) {
    LONG order = kf_compare(a->Buffer, b->Buffer, min(a->Length, b->Length), 1, any_case);
    return order ? order : a->Length - b->Length;
}
#define RtlEqualString(a, b, any_case) (!RtlCompareString(a, b, any_case))

/* Both kinds of string have one layout. `to` and `from` are the sizes of their characters. */
API NTSTATUS kf_convert(PVOID result, SIZE_T to, const void *given, SIZE_T from, BOOLEAN allocate, WCHAR (*change)(WCHAR)) {
    PSTRING target = result;
    STRING source = *(const STRING *)given;
    SIZE_T count = source.Length / from, size = (count + (to != from)) * to;
    if (size > MAXUSHORT) return STATUS_INVALID_PARAMETER;
    if (allocate && !(target->Buffer = kf_pool(size, KF_POOL, 0))) return STATUS_NO_MEMORY;
    if (allocate) target->MaximumLength = size;
    if (size > target->MaximumLength) return STATUS_BUFFER_OVERFLOW;
    for (SIZE_T i = 0; i < size / to; i++) {
        WCHAR letter = i == count ? 0 : from == 1 ? (UCHAR)source.Buffer[i] : ((PWCH)source.Buffer)[i];
        if (change) letter = change(letter);
        if (to == 1) target->Buffer[i] = letter < 256 ? letter : '?';
        else ((PWCH)target->Buffer)[i] = letter;
    }
    target->Length = count * to;
    return STATUS_SUCCESS;
}
#define RtlUnicodeStringToAnsiString(target, source, allocate) kf_convert(target, 1, source, 2, allocate, NULL)
#define RtlAnsiStringToUnicodeString(target, source, allocate) kf_convert(target, 2, source, 1, allocate, NULL)
#define RtlUpcaseUnicodeString(target, source, allocate) kf_convert(target, 2, source, 2, allocate, RtlUpcaseUnicodeChar)
#define RtlDowncaseUnicodeString(target, source, allocate) kf_convert(target, 2, source, 2, allocate, RtlDowncaseUnicodeChar)

API NTSTATUS RtlDuplicateUnicodeString(ULONG flags, PCUNICODE_STRING source, PUNICODE_STRING copy) {
    USHORT room = source->Length + 2 * (flags & 1);
    PWCH buffer = room ? kf_pool(room, KF_POOL, 1) : NULL;
    if (room && !buffer) return STATUS_NO_MEMORY;
    *copy = (UNICODE_STRING){source->Length, room, RtlCopyMemory(buffer, source->Buffer, source->Length)};
    return STATUS_SUCCESS;
}
API BOOLEAN RtlCreateUnicodeString(PUNICODE_STRING copy, const WCHAR *text) {
    UNICODE_STRING source;
    RtlInitUnicodeString(&source, text);
    return NT_SUCCESS(RtlDuplicateUnicodeString(1, &source, copy));
}
API NTSTATUS RtlUnicodeStringValidate(PCUNICODE_STRING string) {
    int broken = (string->Length | string->MaximumLength) & 1 || string->Length > string->MaximumLength ||
                 (!string->Buffer && string->MaximumLength);
    return broken ? STATUS_INVALID_PARAMETER : STATUS_SUCCESS;
}
API NTSTATUS RtlHashUnicodeString(PCUNICODE_STRING string, BOOLEAN any_case, ULONG algorithm, PULONG hash) {
    *hash = 0;
    for (int i = 0; i < string->Length / 2; i++)
        *hash = *hash * 65599 + (any_case ? RtlUpcaseUnicodeChar(string->Buffer[i]) : string->Buffer[i]);
    return STATUS_SUCCESS;
}
