/* Terminated strings: the C library's routines and those of ntstrsafe.h. `unit` is the size of a character. */
#include "shared.h"

static ULONG letter(const void *text, SIZE_T i, SIZE_T unit) { return unit == 1 ? ((PUCHAR)text)[i] : ((PWCH)text)[i]; }

API SIZE_T kf_length(const void *text, SIZE_T most, SIZE_T unit) {
    SIZE_T count = 0;
    while (count < most && letter(text, count, unit)) count++;
    return count;
}
API SIZE_T kf_strlen(const char *text) { return kf_length(text, MAXSIZE_T, 1); }
API SIZE_T kf_wcslen(const WCHAR *text) { return kf_length(text, MAXSIZE_T, 2); }
#define strlen kf_strlen
#define strnlen(text, most) kf_length(text, most, 1)
#define wcsnlen(text, most) kf_length(text, most, 2)
#define strnlen_s strnlen
#define wcsnlen_s wcsnlen

void __sanitizer_weak_hook_memcmp(void *caller, const void *a, const void *b, SIZE_T size, int result);

/* Shows libFuzzer the text that was expected, without reading past the end of either side. */
static void show_fuzzer(void *caller, const void *a, const void *b, SIZE_T most, SIZE_T unit) {
    UCHAR sides[2][64] = {0};
    const void *expected = kf_is_input(a) ? b : a, *given = kf_is_input(a) ? a : b;
    kf_block *block = kf_find(given);
    if (!block || kf_find(expected) || (u64)expected < KF_USER_LIMIT || kf_checks_initialization()) return;
    SIZE_T size = unit * kf_length(expected, min(most, sizeof sides[0] / unit - 1), unit);
    RtlCopyMemory(sides[0], expected, size);
    RtlCopyMemory(sides[1], given, min(size + unit, (SIZE_T)(block->start + block->size - (PUCHAR)given)));
    __sanitizer_weak_hook_memcmp(caller, sides[0], sides[1], size + unit * (size < most * unit), 1);
}

API int kf_compare(const void *a, const void *b, SIZE_T most, SIZE_T unit, int any_case) {
    if (unit == 2 && kf_find(a) && !kf_find(b) && (u64)b >= KF_USER_LIMIT) kf_suggest(b, 2 * kf_length(b, most, 2));
    for (SIZE_T i = 0; i < most; i++) {
        int x = letter(a, i, unit), y = letter(b, i, unit);
        if (any_case) x = RtlDowncaseUnicodeChar(x), y = RtlDowncaseUnicodeChar(y);
        if (x != y && (kf_is_input(a) || kf_is_input(b))) show_fuzzer(__builtin_return_address(0), a, b, most, unit);
        if (x != y || !x) return x - y;
    }
    return 0;
}
#define strcmp(a, b) kf_compare(a, b, MAXSIZE_T, 1, 0)
#define wcscmp(a, b) kf_compare(a, b, MAXSIZE_T, 2, 0)
#define _stricmp(a, b) kf_compare(a, b, MAXSIZE_T, 1, 1)
#define _wcsicmp(a, b) kf_compare(a, b, MAXSIZE_T, 2, 1)
#define strncmp(a, b, most) kf_compare(a, b, most, 1, 0)
#define wcsncmp(a, b, most) kf_compare(a, b, most, 2, 0)
#define _strnicmp(a, b, most) kf_compare(a, b, most, 1, 1)
#define _wcsnicmp(a, b, most) kf_compare(a, b, most, 2, 1)

API PVOID kf_find_letter(const void *text, ULONG wanted, SIZE_T unit, int last) {
    PVOID found = NULL;
    for (SIZE_T i = 0; last || !found; i++) {
        ULONG here = letter(text, i, unit);
        if (here == wanted) found = (PUCHAR)text + i * unit;
        if (!here) break;
    }
    return found;
}
API PVOID kf_find_text(const void *text, const void *wanted, SIZE_T unit) {
    SIZE_T count = kf_length(wanted, MAXSIZE_T, unit);
    for (PUCHAR here = (PUCHAR)text;; here += unit) {
        if (!kf_compare(here, wanted, count, unit, 0)) return here;
        if (!letter(here, 0, unit)) return NULL;
    }
}
API PVOID kf_memchr(const void *bytes, int wanted, SIZE_T size) {
    for (PUCHAR here = (PUCHAR)bytes; size--; here++)
        if (*here == (UCHAR)wanted) return here;
    return NULL;
}
#define memchr kf_memchr
#define strchr(text, wanted) ((PCHAR)kf_find_letter(text, (UCHAR)(wanted), 1, 0))
#define wcschr(text, wanted) ((PWCH)kf_find_letter(text, wanted, 2, 0))
#define strrchr(text, wanted) ((PCHAR)kf_find_letter(text, (UCHAR)(wanted), 1, 1))
#define wcsrchr(text, wanted) ((PWCH)kf_find_letter(text, wanted, 2, 1))
#define strstr(text, wanted) ((PCHAR)kf_find_text(text, wanted, 1))
#define wcsstr(text, wanted) ((PWCH)kf_find_text(text, wanted, 2))

/* These trust their caller. `array` is KF_ROOM of the target. */
API PVOID kf_put(PVOID target, SIZE_T array, const void *text, SIZE_T most, SIZE_T unit, int append) {
    SIZE_T start = append ? unit * kf_length(target, MAXSIZE_T, unit) : 0, size = unit * kf_length(text, most, unit);
    kf_copy((PUCHAR)target + start, MAXSIZE_T, text, MAXSIZE_T, size);
    RtlZeroMemory((PUCHAR)target + start + size, unit);
    kf_check_room("write", start + size + unit, array);
    return target;
}
API PVOID kf_put_padded(PVOID target, SIZE_T array, const void *text, SIZE_T count, SIZE_T unit) {
    SIZE_T size = unit * kf_length(text, count, unit);
    RtlCopyMemory(target, text, size);
    RtlZeroMemory((PUCHAR)target + size, unit * count - size);
    kf_check_room("write", unit * count, array);
    return target;
}
#define strcpy(target, text) ((PCHAR)kf_put(target, KF_ROOM(target), text, MAXSIZE_T, 1, 0))
#define wcscpy(target, text) ((PWCH)kf_put(target, KF_ROOM(target), text, MAXSIZE_T, 2, 0))
#define strcat(target, text) strncat(target, text, MAXSIZE_T)
#define wcscat(target, text) wcsncat(target, text, MAXSIZE_T)
#define strncat(target, text, most) ((PCHAR)kf_put(target, KF_ROOM(target), text, most, 1, 1))
#define wcsncat(target, text, most) ((PWCH)kf_put(target, KF_ROOM(target), text, most, 2, 1))
#define strncpy(target, text, count) ((PCHAR)kf_put_padded(target, KF_ROOM(target), text, count, 1))
#define wcsncpy(target, text, count) ((PWCH)kf_put_padded(target, KF_ROOM(target), text, count, 2))

/* The bounded routines. The whole of the `room` characters that they are promised must be there. */
API NTSTATUS kf_put_within(PVOID target, SIZE_T room, const void *text, SIZE_T most, SIZE_T unit, int append) {
    if (!room || room > MAXLONG) return STATUS_INVALID_PARAMETER;
    kf_check_range(target, room * unit, 1);
    SIZE_T start = append ? kf_length(target, room, unit) : 0;
    if (start == room) return STATUS_INVALID_PARAMETER;
    SIZE_T count = kf_length(text, min(most, room - start), unit), fitting = min(count, room - start - 1);
    kf_put((PUCHAR)target + start * unit, MAXSIZE_T, text, fitting, unit, 0);
    return fitting < count ? STATUS_BUFFER_OVERFLOW : STATUS_SUCCESS;
}
#define RtlStringCchCopyNA(target, room, text, most) kf_put_within(target, room, text, most, 1, 0)
#define RtlStringCchCopyNW(target, room, text, most) kf_put_within(target, room, text, most, 2, 0)
#define RtlStringCchCatNA(target, room, text, most) kf_put_within(target, room, text, most, 1, 1)
#define RtlStringCchCatNW(target, room, text, most) kf_put_within(target, room, text, most, 2, 1)
#define RtlStringCchCopyA(target, room, text) RtlStringCchCopyNA(target, room, text, MAXSIZE_T)
#define RtlStringCchCopyW(target, room, text) RtlStringCchCopyNW(target, room, text, MAXSIZE_T)
#define RtlStringCchCatA(target, room, text) RtlStringCchCatNA(target, room, text, MAXSIZE_T)
#define RtlStringCchCatW(target, room, text) RtlStringCchCatNW(target, room, text, MAXSIZE_T)
#define RtlStringCchCopyUnicodeString(target, room, s) RtlStringCchCopyNW(target, room, (s)->Buffer, (s)->Length / 2)
#define RtlStringCbCopyA RtlStringCchCopyA
#define RtlStringCbCatA RtlStringCchCatA
#define RtlStringCbCopyNA RtlStringCchCopyNA
#define RtlStringCbCatNA RtlStringCchCatNA
#define RtlStringCbCopyW(target, size, text) RtlStringCchCopyW(target, (size) / 2, text)
#define RtlStringCbCatW(target, size, text) RtlStringCchCatW(target, (size) / 2, text)
#define RtlStringCbCopyNW(target, size, text, most) RtlStringCchCopyNW(target, (size) / 2, text, (most) / 2)
#define RtlStringCbCatNW(target, size, text, most) RtlStringCchCatNW(target, (size) / 2, text, (most) / 2)
#define RtlStringCbCopyUnicodeString(target, size, s) RtlStringCchCopyUnicodeString(target, (size) / 2, s)
#define strcpy_s(...) (RtlStringCchCopyA(__VA_ARGS__) ? KF_ERANGE : 0)
#define wcscpy_s(...) (RtlStringCchCopyW(__VA_ARGS__) ? KF_ERANGE : 0)
#define strcat_s(...) (RtlStringCchCatA(__VA_ARGS__) ? KF_ERANGE : 0)
#define wcscat_s(...) (RtlStringCchCatW(__VA_ARGS__) ? KF_ERANGE : 0)
#define strncpy_s(...) (RtlStringCchCopyNA(__VA_ARGS__) ? KF_ERANGE : 0)
#define wcsncpy_s(...) (RtlStringCchCopyNW(__VA_ARGS__) ? KF_ERANGE : 0)

API NTSTATUS kf_measure(const void *text, SIZE_T most, SIZE_T *length, SIZE_T unit, SIZE_T scale) {
    SIZE_T count = text ? kf_length(text, most, unit) : most;
    if (length) *length = count < most ? count * scale : 0;
    return count < most ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER;
}
#define RtlStringCchLengthA(text, most, length) kf_measure(text, most, length, 1, 1)
#define RtlStringCchLengthW(text, most, length) kf_measure(text, most, length, 2, 1)
#define RtlStringCbLengthA RtlStringCchLengthA
#define RtlStringCbLengthW(text, most, length) kf_measure(text, (most) / 2, length, 2, 2)

/* Formatting. What does not fit in `room` is only counted. */
typedef struct { PVOID target; SIZE_T room, unit, count; } sink;
typedef struct { int left, zeros, is_64_bits; SIZE_T width, precision, unit; } conversion;

static void emit(sink *out, ULONG value) {
    if (out->count < out->room && out->unit == 1) ((PUCHAR)out->target)[out->count] = value;
    else if (out->count < out->room) ((PWCH)out->target)[out->count] = value;
    out->count++;
}

static void emit_padded(sink *out, const conversion *how, const void *text, SIZE_T count, SIZE_T unit) {
    for (SIZE_T i = count; !how->left && i < how->width; i++) emit(out, how->zeros ? '0' : ' ');
    for (SIZE_T i = 0; i < count; i++) emit(out, letter(text, i, unit));
    for (SIZE_T i = count; how->left && i < how->width; i++) emit(out, ' ');
}

static void emit_number(sink *out, conversion *how, ULONG kind, u64 value) {
    char digits[24], *first = digits + sizeof digits;
    int is_signed = kind == 'd' || kind == 'i', base = is_signed || kind == 'u' ? 10 : kind == 'o' ? 8 : 16;
    if (kind == 'p') how->width = 16, how->zeros = 1;
    else if (!how->is_64_bits) value = is_signed ? (u64)(int)value : (u32)value;
    int negative = is_signed && (LONGLONG)value < 0;
    if (negative) value = -value;
    do *--first = (kind == 'x' ? "0123456789abcdef" : "0123456789ABCDEF")[value % base]; while (value /= base);
    if (negative) *--first = '-';
    emit_padded(out, how, first, digits + sizeof digits - first, 1);
}

static void convert(sink *out, conversion *how, ULONG kind, u64 value) {
    PCUNICODE_STRING counted = (PVOID)value;
    SIZE_T unit = how->unit ? how->unit : kind == 'Z' ? 1 : kind == 'S' ? 3 - out->unit : out->unit;
    if (kind == 'c' || kind == 'C') emit(out, (WCHAR)value);
    else if (kind != 's' && kind != 'S' && kind != 'Z') emit_number(out, how, kind, value);
    else if (!value) emit_padded(out, how, "(null)", 6, 1);
    else if (kind == 'Z') emit_padded(out, how, counted->Buffer, counted->Length / unit, unit);
    else emit_padded(out, how, (PVOID)value, kf_length((PVOID)value, how->precision, unit), unit);
}

static void format_into(sink *out, const void *format, va_list arguments) {
    ULONG here;
    for (SIZE_T i = 0; (here = letter(format, i++, out->unit));) {
        if (here != '%') { emit(out, here); continue; }
        conversion how = {.precision = MAXSIZE_T};
        SIZE_T *number = &how.width, ignored = 0;
        for (int longs = 0; (here = letter(format, i++, out->unit)) && here < 128 && strchr("-+ #.*0123456789hlwIz", here);) {
            if (here == '-') how.left = 1;
            else if (here == '0' && number == &how.width && !how.width) how.zeros = 1;
            else if (here == '.') *(number = &how.precision) = 0;
            else if (here == '*') *number = (USHORT)va_arg(arguments, int);
            else if (here >= '0' && here <= '9') *number = *number * 10 + here - '0';
            else if (here == 'I' || here == 'z') how.is_64_bits = letter(format, i, out->unit) != '3', number = &ignored;
            else if (here > '9') how.unit = here == 'h' ? 1 : 2, how.is_64_bits = here == 'l' && longs++;
        }
        if (!here) return;
        if (here == '%') emit(out, here);
        else if (how.is_64_bits || (here < 128 && strchr("psSZ", here))) convert(out, &how, here, va_arg(arguments, u64));
        else convert(out, &how, here, va_arg(arguments, u32));
    }
}

/* As _vsnprintf: -1, and no terminator, if the text does not fit. */
API int kf_vprint(PVOID target, SIZE_T room, SIZE_T unit, const void *format, va_list arguments) {
    sink out = {target, room, unit};
    format_into(&out, format, arguments);
    int count = out.count > room ? -1 : out.count;
    return emit(&out, 0), count;
}
API NTSTATUS kf_vprint_within(PVOID target, SIZE_T room, SIZE_T unit, const void *format, va_list arguments) {
    if (!room || room > MAXLONG) return STATUS_INVALID_PARAMETER;
    kf_check_range(target, room * unit, 1);
    if ((ULONG)kf_vprint(target, room, unit, format, arguments) < room) return STATUS_SUCCESS;
    return RtlZeroMemory((PUCHAR)target + (room - 1) * unit, unit), STATUS_BUFFER_OVERFLOW;
}
#define KF_TRUSTING 0 /* as _snprintf */
#define KF_STATUS 1   /* as RtlStringCchPrintf */
#define KF_COUNT 2    /* as sprintf_s */
API int kf_print(int style, PVOID target, SIZE_T room, SIZE_T unit, const void *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = (style == KF_TRUSTING ? kf_vprint : kf_vprint_within)(target, room, unit, format, arguments);
    va_end(arguments);
    return style == KF_COUNT ? (result ? -1 : kf_length(target, room, unit)) : result;
}
#define sprintf(target, ...) kf_print(KF_TRUSTING, target, MAXSIZE_T, 1, __VA_ARGS__)
#define _swprintf(target, ...) kf_print(KF_TRUSTING, target, MAXSIZE_T, 2, __VA_ARGS__)
#define _snprintf(target, room, ...) kf_print(KF_TRUSTING, target, room, 1, __VA_ARGS__)
#define _snwprintf(target, room, ...) kf_print(KF_TRUSTING, target, room, 2, __VA_ARGS__)
#define _vsnprintf(target, room, ...) kf_vprint(target, room, 1, __VA_ARGS__)
#define _vsnwprintf(target, room, ...) kf_vprint(target, room, 2, __VA_ARGS__)
#define sprintf_s(target, room, ...) kf_print(KF_COUNT, target, room, 1, __VA_ARGS__)
#define swprintf_s(target, room, ...) kf_print(KF_COUNT, target, room, 2, __VA_ARGS__)
#define snprintf sprintf_s
#define RtlStringCchPrintfA(target, room, ...) kf_print(KF_STATUS, target, room, 1, __VA_ARGS__)
#define RtlStringCchPrintfW(target, room, ...) kf_print(KF_STATUS, target, room, 2, __VA_ARGS__)
#define RtlStringCchVPrintfA(target, room, ...) kf_vprint_within(target, room, 1, __VA_ARGS__)
#define RtlStringCchVPrintfW(target, room, ...) kf_vprint_within(target, room, 2, __VA_ARGS__)
#define RtlStringCbPrintfA RtlStringCchPrintfA
#define RtlStringCbVPrintfA RtlStringCchVPrintfA
#define RtlStringCbPrintfW(target, size, ...) RtlStringCchPrintfW(target, (size) / 2, __VA_ARGS__)
#define RtlStringCbVPrintfW(target, size, ...) RtlStringCchVPrintfW(target, (size) / 2, __VA_ARGS__)
