/* Scalar types, limits, value macros and the small structures that kernel and user mode share (LLP64). */
typedef void *PVOID, *LPVOID, *PVOID64, *HANDLE, **PHANDLE, **LPHANDLE, *PSID, *PSECURITY_DESCRIPTOR;
typedef const void *LPCVOID, *PCVOID;
typedef char CHAR, *PCHAR, CCHAR, *PCCHAR, *PCH, *PSTR, *LPSTR, *LPCH, *PSZ, *va_list, ANSICHAR;
typedef const char *PCSTR, *LPCSTR, *PCCH, *LPCCH, *PCSZ, *NTSTRSAFE_PCSTR;
typedef signed char SCHAR, *PSCHAR, INT8, *PINT8, int8_t, int8;
typedef unsigned char UCHAR, *PUCHAR, BYTE, *PBYTE, *LPBYTE, BOOLEAN, *PBOOLEAN, UINT8, *PUINT8, KIRQL, *PKIRQL,
    uint8_t, uint8, u_char;
typedef const unsigned char *PCUCHAR, *LPCBYTE;
typedef short SHORT, *PSHORT, CSHORT, *PCSHORT, INT16, *PINT16, int16_t, int16;
typedef unsigned short USHORT, *PUSHORT, WORD, *PWORD, *LPWORD, UINT16, *PUINT16, ATOM, LANGID, ADDRESS_FAMILY,
    uint16_t, uint16, u_short, wint_t;
typedef wchar_t WCHAR, *PWCHAR, *PWCH, *LPWCH, *PWSTR, *LPWSTR, *PZZWSTR, *NTSTRSAFE_PWSTR, TCHAR, *PTCHAR, *PTSTR,
    *LPTSTR, OLECHAR, *LPOLESTR, *BSTR, WIDECHAR;
typedef const wchar_t *PCWSTR, *LPCWSTR, *PCWCH, *PCWCHAR, *PCZZWSTR, *NTSTRSAFE_PCWSTR, *PCTSTR, *LPCTSTR, *LPCOLESTR;
typedef int INT, *PINT, *LPINT, INT32, *PINT32, LONG32, *PLONG32, BOOL, *PBOOL, *LPBOOL, int32_t, int32, errno_t;
typedef unsigned int UINT, *PUINT, UINT32, *PUINT32, ULONG32, *PULONG32, DWORD32, *PDWORD32, uint32_t, uint32, u_int;
typedef long LONG, *PLONG, *LPLONG, NTSTATUS, *PNTSTATUS, HRESULT, KPRIORITY, LSTATUS;
typedef unsigned long ULONG, *PULONG, DWORD, *PDWORD, *LPDWORD, CLONG, *PCLONG, LOGICAL, *PLOGICAL, ACCESS_MASK,
    *PACCESS_MASK, LCID, *PLCID, SECURITY_INFORMATION, *PSECURITY_INFORMATION, DEVICE_TYPE, DEVPROPTYPE, u_long;
typedef long long LONGLONG, *PLONGLONG, LONG64, *PLONG64, INT64, *PINT64, LONG_PTR, *PLONG_PTR, INT_PTR, *PINT_PTR,
    SSIZE_T, *PSSIZE_T, USN, int64_t, intptr_t, intmax_t, ptrdiff_t, time_t, int64;
typedef unsigned long long ULONGLONG, *PULONGLONG, ULONG64, *PULONG64, UINT64, *PUINT64, DWORD64, *PDWORD64, DWORDLONG,
    *PDWORDLONG, ULONG_PTR, *PULONG_PTR, UINT_PTR, *PUINT_PTR, DWORD_PTR, *PDWORD_PTR, SIZE_T, *PSIZE_T, KAFFINITY,
    *PKAFFINITY, REGHANDLE, *PREGHANDLE, TRACEHANDLE, *PTRACEHANDLE, size_t, rsize_t, uint64_t, uintptr_t, uintmax_t,
    uint64;
typedef float FLOAT, *PFLOAT;
typedef double DOUBLE;

#define NULL ((void *)0)
#define TRUE 1
#define FALSE 0
#define ANSI_NULL 0
#define UNICODE_NULL 0
#define ANYSIZE_ARRAY 1
#define MAX_PATH 260
#define CHAR_BIT 8
#define PAGE_SHIFT 12
#define MEMORY_ALLOCATION_ALIGNMENT 16
#define UNICODE_STRING_MAX_BYTES 65534
#define UNICODE_STRING_MAX_CHARS 32767
#define NTSTRSAFE_MAX_CCH 2147483647
#define NTSTRSAFE_UNICODE_STRING_MAX_CCH 32767
#define PAGE_SIZE 0x1000
#define MAXCHAR 0x7F
#define MAXUCHAR 0xFF
#define MAXBYTE 0xFF
#define MAXSHORT 0x7FFF
#define MAXUSHORT 0xFFFF
#define MAXWORD 0xFFFF
#define MAXLONG 0x7FFFFFFF
#define MAXULONG 0xFFFFFFFF
#define MAXDWORD 0xFFFFFFFF
#define MAXUINT8 0xFF
#define MAXUINT16 0xFFFF
#define MAXUINT32 0xFFFFFFFF
#define MAXUINT 0xFFFFFFFF
#define MAXINT32 0x7FFFFFFF
#define MAXINT 0x7FFFFFFF
#define CHAR_MAX 0x7F
#define SCHAR_MAX 0x7F
#define UCHAR_MAX 0xFF
#define SHRT_MAX 0x7FFF
#define USHRT_MAX 0xFFFF
#define INT_MAX 0x7FFFFFFF
#define UINT_MAX 0xFFFFFFFF
#define LONG_MAX 0x7FFFFFFF
#define ULONG_MAX 0xFFFFFFFF
#define BYTE_MAX 0xFF
#define UINT8_MAX 0xFF
#define USHORT_MAX 0xFFFF
#define WORD_MAX 0xFFFF
#define UINT16_MAX 0xFFFF
#define SHORT_MAX 0x7FFF
#define INT16_MAX 0x7FFF
#define INT32_MAX 0x7FFFFFFF
#define DWORD_MAX 0xFFFFFFFF
#define UINT32_MAX 0xFFFFFFFF
#define MAXLONGLONG 0x7FFFFFFFFFFFFFFFLL
#define MAXLONG64 0x7FFFFFFFFFFFFFFFLL
#define MAXINT64 0x7FFFFFFFFFFFFFFFLL
#define MAXLONG_PTR 0x7FFFFFFFFFFFFFFFLL
#define LLONG_MAX 0x7FFFFFFFFFFFFFFFLL
#define LONGLONG_MAX 0x7FFFFFFFFFFFFFFFLL
#define INT64_MAX 0x7FFFFFFFFFFFFFFFLL
#define _I64_MAX 0x7FFFFFFFFFFFFFFFLL
#define MAXULONGLONG 0xFFFFFFFFFFFFFFFFULL
#define MAXULONG64 0xFFFFFFFFFFFFFFFFULL
#define MAXUINT64 0xFFFFFFFFFFFFFFFFULL
#define MAXULONG_PTR 0xFFFFFFFFFFFFFFFFULL
#define MAXSIZE_T 0xFFFFFFFFFFFFFFFFULL
#define ULLONG_MAX 0xFFFFFFFFFFFFFFFFULL
#define ULONGLONG_MAX 0xFFFFFFFFFFFFFFFFULL
#define ULONG_PTR_MAX 0xFFFFFFFFFFFFFFFFULL
#define UINT64_MAX 0xFFFFFFFFFFFFFFFFULL
#define _UI64_MAX 0xFFFFFFFFFFFFFFFFULL
#define SIZE_MAX 0xFFFFFFFFFFFFFFFFULL
#define SIZE_T_MAX 0xFFFFFFFFFFFFFFFFULL
#define MINSHORT 0x8000
#define MINLONG 0x80000000
#define SHRT_MIN (-32768)
#define INT_MIN (-2147483647 - 1)
#define LONG_MIN (-2147483647 - 1)
#define INT32_MIN (-2147483647 - 1)
#define LLONG_MIN (-9223372036854775807LL - 1)
#define INT64_MIN (-9223372036854775807LL - 1)

#define FIELD_OFFSET(type, field) ((LONG)(LONG_PTR)&(((type *)0)->field))
#define UFIELD_OFFSET(type, field) ((ULONG)(LONG_PTR)&(((type *)0)->field))
#define offsetof(type, field) ((size_t)(LONG_PTR)&(((type *)0)->field))
#define CONTAINING_RECORD(p, type, field) ((type *)((PCHAR)(p) - (ULONG_PTR)&(((type *)0)->field)))
#define RTL_FIELD_SIZE(type, field) (sizeof(((type *)0)->field))
#define FIELD_SIZE(type, field) (sizeof(((type *)0)->field))
#define RTL_SIZEOF_THROUGH_FIELD(type, field) (FIELD_OFFSET(type, field) + RTL_FIELD_SIZE(type, field))
#define RTL_CONTAINS_FIELD(p, size, field) ((PCHAR)&(p)->field + sizeof((p)->field) <= (PCHAR)(p) + (size))
#define ARRAYSIZE(a) (sizeof(a) / sizeof((a)[0]))
#define _ARRAYSIZE(a) (sizeof(a) / sizeof((a)[0]))
#define RTL_NUMBER_OF(a) (sizeof(a) / sizeof((a)[0]))
#define RTL_NUMBER_OF_V1(a) (sizeof(a) / sizeof((a)[0]))
#define _countof(a) (sizeof(a) / sizeof((a)[0]))
#define SIZEOF_ARRAY(a) (sizeof(a) / sizeof((a)[0]))
#define UE_ARRAY_COUNT(a) (sizeof(a) / sizeof((a)[0]))
#define RTL_NUMBER_OF_FIELD(type, field) RTL_NUMBER_OF(((type *)0)->field)
#define RTL_BITS_OF(x) (sizeof(x) * 8)
#define TYPE_ALIGNMENT(type) ((LONG)__alignof(type))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define __min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define __max(a, b) ((a) > (b) ? (a) : (b))
#define FlagOn(flags, bits) ((flags) & (bits))
#define BooleanFlagOn(flags, bits) ((BOOLEAN)(((flags) & (bits)) != 0))
#define SetFlag(flags, bits) ((flags) |= (bits))
#define ClearFlag(flags, bits) ((flags) &= ~(bits))
#define Add2Ptr(p, n) ((PVOID)((PUCHAR)(p) + (n)))
#define RtlOffsetToPointer(p, n) ((PCHAR)(p) + (ULONG_PTR)(n))
#define PtrOffset(base, p) ((ULONG)((ULONG_PTR)(p) - (ULONG_PTR)(base)))
#define RtlPointerToOffset(base, p) ((ULONG)((ULONG_PTR)(p) - (ULONG_PTR)(base)))
#define ALIGN_DOWN_BY(n, unit) ((ULONG_PTR)(n) & ~((ULONG_PTR)(unit) - 1))
#define ALIGN_UP_BY(n, unit) (((ULONG_PTR)(n) + (unit) - 1) & ~((ULONG_PTR)(unit) - 1))
#define ROUND_TO_SIZE(n, unit) (((ULONG_PTR)(n) + (unit) - 1) & ~((ULONG_PTR)(unit) - 1))
#define ALIGN_DOWN(n, type) ALIGN_DOWN_BY(n, sizeof(type))
#define ALIGN_UP(n, type) ALIGN_UP_BY(n, sizeof(type))
#define ALIGN_DOWN_POINTER_BY(p, unit) ((PVOID)ALIGN_DOWN_BY(p, unit))
#define ALIGN_UP_POINTER_BY(p, unit) ((PVOID)ALIGN_UP_BY(p, unit))
#define ALIGN_DOWN_POINTER(p, type) ((PVOID)ALIGN_DOWN(p, type))
#define ALIGN_UP_POINTER(p, type) ((PVOID)ALIGN_UP(p, type))
#define IS_ALIGNED(p, unit) (((ULONG_PTR)(p) & ((unit) - 1)) == 0)
#define ROUND_TO_PAGES(n) ALIGN_UP_BY(n, PAGE_SIZE)
#define BYTES_TO_PAGES(n) (((n) >> PAGE_SHIFT) + (((n) & (PAGE_SIZE - 1)) != 0))
#define BYTE_OFFSET(p) ((ULONG)((ULONG_PTR)(p) & (PAGE_SIZE - 1)))
#define PAGE_ALIGN(p) ((PVOID)ALIGN_DOWN_BY(p, PAGE_SIZE))
#define ADDRESS_AND_SIZE_TO_SPAN_PAGES(p, n) ((ULONG)((BYTE_OFFSET(p) + (SIZE_T)(n) + PAGE_SIZE - 1) >> PAGE_SHIFT))
#define ARGUMENT_PRESENT(p) ((PVOID)(p) != NULL)
#define HandleToUlong(p) ((ULONG)(ULONG_PTR)(p))
#define HandleToULong(p) ((ULONG)(ULONG_PTR)(p))
#define PtrToUlong(p) ((ULONG)(ULONG_PTR)(p))
#define PtrToULong(p) ((ULONG)(ULONG_PTR)(p))
#define HandleToLong(p) ((LONG)(LONG_PTR)(p))
#define PtrToLong(p) ((LONG)(LONG_PTR)(p))
#define PtrToUint(p) ((UINT)(ULONG_PTR)(p))
#define PtrToInt(p) ((INT)(LONG_PTR)(p))
#define PtrToUshort(p) ((USHORT)(ULONG_PTR)(p))
#define UlongToHandle(n) ((PVOID)(ULONG_PTR)(ULONG)(n))
#define UlongToPtr(n) ((PVOID)(ULONG_PTR)(ULONG)(n))
#define ULongToHandle(n) ((PVOID)(ULONG_PTR)(ULONG)(n))
#define ULongToPtr(n) ((PVOID)(ULONG_PTR)(ULONG)(n))
#define UIntToPtr(n) ((PVOID)(ULONG_PTR)(UINT)(n))
#define LongToHandle(n) ((PVOID)(LONG_PTR)(LONG)(n))
#define LongToPtr(n) ((PVOID)(LONG_PTR)(LONG)(n))
#define IntToPtr(n) ((PVOID)(LONG_PTR)(LONG)(n))
#define LOBYTE(n) ((BYTE)((ULONG_PTR)(n) & 0xFF))
#define HIBYTE(n) ((BYTE)(((ULONG_PTR)(n) >> 8) & 0xFF))
#define LOWORD(n) ((WORD)((ULONG_PTR)(n) & 0xFFFF))
#define HIWORD(n) ((WORD)(((ULONG_PTR)(n) >> 16) & 0xFFFF))
#define MAKEWORD(low, high) ((WORD)(LOBYTE(low) | (LOBYTE(high) << 8)))
#define MAKELONG(low, high) ((LONG)(LOWORD(low) | ((DWORD)LOWORD(high) << 16)))
#define Int32x32To64(a, b) ((LONGLONG)(LONG)(a) * (LONG)(b))
#define UInt32x32To64(a, b) ((ULONGLONG)(ULONG)(a) * (ULONG)(b))
#define SUCCEEDED(hr) ((HRESULT)(hr) >= 0)
#define FAILED(hr) ((HRESULT)(hr) < 0)
#define NT_INFORMATION(status) ((ULONG)(status) >> 30 == 1)
#define NT_WARNING(status) ((ULONG)(status) >> 30 == 2)
#define NT_ERROR(status) ((ULONG)(status) >> 30 == 3)
#define NT_VERIFY(e) ((e) ? TRUE : FALSE)
#define RTL_VERIFY(e) ((e) ? TRUE : FALSE)
#define RTL_SOFT_VERIFY(e) ((e) ? TRUE : FALSE)
#define NT_VERIFYMSG(text, e) ((e) ? TRUE : FALSE)
#define NT_VERIFYMSGW(text, e) ((e) ? TRUE : FALSE)
#define CTL_CODE(device, function, method, access) (((device) << 16) | ((access) << 14) | ((function) << 2) | \
    (method))
#define DEVICE_TYPE_FROM_CTL_CODE(code) ((ULONG)(code) >> 16)
#define METHOD_FROM_CTL_CODE(code) ((ULONG)(code) & 3)
#define IoGetFunctionCodeFromCtlCode(code) (((code) >> 2) & 0xFFF)
#define RTL_CONSTANT_STRING(s) { sizeof(s) - sizeof((s)[0]), sizeof(s), (s) }
#define DECLARE_CONST_UNICODE_STRING(name, s) const UNICODE_STRING name = RTL_CONSTANT_STRING(s)
#define DECLARE_GLOBAL_CONST_UNICODE_STRING(name, s) const UNICODE_STRING name = RTL_CONSTANT_STRING(s)
#define DECLARE_UNICODE_STRING_SIZE(name, n) WCHAR name##_buffer[n]; UNICODE_STRING name = { 0, (n) * sizeof(WCHAR), \
    name##_buffer }
#define InitializeObjectAttributes(p, name, flags, root, security) { (p)->Length = sizeof(OBJECT_ATTRIBUTES); \
    (p)->RootDirectory = (root); (p)->ObjectName = (name); (p)->Attributes = (flags); (p)->SecurityDescriptor = \
    (security); (p)->SecurityQualityOfService = NULL; }
#define KdPrint(x) DbgPrint x
#define KdPrintEx(x) DbgPrintEx x

typedef struct _LIST_ENTRY { struct _LIST_ENTRY *Flink, *Blink; } LIST_ENTRY, *PLIST_ENTRY, *PRLIST_ENTRY;
typedef struct _SINGLE_LIST_ENTRY { struct _SINGLE_LIST_ENTRY *Next; } SINGLE_LIST_ENTRY, *PSINGLE_LIST_ENTRY;
typedef struct __declspec(align(16)) _SLIST_ENTRY { struct _SLIST_ENTRY *Next; } SLIST_ENTRY, *PSLIST_ENTRY;
typedef struct __declspec(align(16)) _SLIST_HEADER { ULONG64 Opaque[2]; } SLIST_HEADER, *PSLIST_HEADER;
typedef struct _STRING {
    USHORT Length, MaximumLength; PCHAR Buffer;
} STRING, *PSTRING, ANSI_STRING, *PANSI_STRING, OEM_STRING, *POEM_STRING;
typedef struct _UNICODE_STRING { USHORT Length, MaximumLength; PWCH Buffer; } UNICODE_STRING, *PUNICODE_STRING;
typedef struct _UNICODE_STRING32 { USHORT Length, MaximumLength; ULONG Buffer; } UNICODE_STRING32, *PUNICODE_STRING32;
typedef const UNICODE_STRING *PCUNICODE_STRING;
typedef const STRING *PCSTRING, *PCANSI_STRING;
typedef union _LARGE_INTEGER {
    struct { ULONG LowPart; LONG HighPart; };
    struct { ULONG LowPart; LONG HighPart; } u;
    LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER, PHYSICAL_ADDRESS, *PPHYSICAL_ADDRESS;
typedef union _ULARGE_INTEGER {
    struct { ULONG LowPart, HighPart; };
    struct { ULONG LowPart, HighPart; } u;
    ULONGLONG QuadPart;
} ULARGE_INTEGER, *PULARGE_INTEGER;
typedef struct _LUID { ULONG LowPart; LONG HighPart; } LUID, *PLUID;
typedef struct _GUID { ULONG Data1; USHORT Data2, Data3; UCHAR Data4[8]; } GUID, *PGUID, *LPGUID, UUID, IID, CLSID;
typedef const GUID *LPCGUID, *PCGUID;
typedef struct _DEVPROPKEY { GUID fmtid; ULONG pid; } DEVPROPKEY, *PDEVPROPKEY;
typedef struct _PROPERTYKEY { GUID fmtid; DWORD pid; } PROPERTYKEY, *PPROPERTYKEY;
typedef struct _OBJECT_ATTRIBUTES {
    ULONG Length; HANDLE RootDirectory; PUNICODE_STRING ObjectName; ULONG Attributes;
    PVOID SecurityDescriptor, SecurityQualityOfService;
} OBJECT_ATTRIBUTES, *POBJECT_ATTRIBUTES;
typedef struct _IO_STATUS_BLOCK {
    union { NTSTATUS Status; PVOID Pointer; };
    ULONG_PTR Information;
} IO_STATUS_BLOCK, *PIO_STATUS_BLOCK;
typedef struct _CLIENT_ID { HANDLE UniqueProcess, UniqueThread; } CLIENT_ID, *PCLIENT_ID;
typedef struct _PROCESSOR_NUMBER { USHORT Group; UCHAR Number, Reserved; } PROCESSOR_NUMBER, *PPROCESSOR_NUMBER;
typedef struct _GROUP_AFFINITY { KAFFINITY Mask; USHORT Group, Reserved[3]; } GROUP_AFFINITY, *PGROUP_AFFINITY;
typedef struct _RTL_BITMAP { ULONG SizeOfBitMap; PULONG Buffer; } RTL_BITMAP, *PRTL_BITMAP;
typedef struct _TIME_FIELDS {
    CSHORT Year, Month, Day, Hour, Minute, Second, Milliseconds, Weekday;
} TIME_FIELDS, *PTIME_FIELDS;
typedef struct _RTL_OSVERSIONINFOW {
    ULONG dwOSVersionInfoSize, dwMajorVersion, dwMinorVersion, dwBuildNumber, dwPlatformId; WCHAR szCSDVersion[128];
} RTL_OSVERSIONINFOW, *PRTL_OSVERSIONINFOW, OSVERSIONINFOW;
typedef struct _EXCEPTION_RECORD {
    NTSTATUS ExceptionCode; ULONG ExceptionFlags; struct _EXCEPTION_RECORD *ExceptionRecord; PVOID ExceptionAddress;
    ULONG NumberParameters; ULONG_PTR ExceptionInformation[15];
} EXCEPTION_RECORD, *PEXCEPTION_RECORD;
typedef struct _EXCEPTION_POINTERS {
    PEXCEPTION_RECORD ExceptionRecord; struct _CONTEXT *ContextRecord;
} EXCEPTION_POINTERS, *PEXCEPTION_POINTERS;
typedef struct _ACL { UCHAR AclRevision, Sbz1; USHORT AclSize, AceCount, Sbz2; } ACL, *PACL;
typedef struct _SID_IDENTIFIER_AUTHORITY { UCHAR Value[6]; } SID_IDENTIFIER_AUTHORITY, *PSID_IDENTIFIER_AUTHORITY;
typedef struct _SID {
    UCHAR Revision, SubAuthorityCount; SID_IDENTIFIER_AUTHORITY IdentifierAuthority; ULONG SubAuthority[1];
} SID, *PISID;
typedef struct _SID_AND_ATTRIBUTES { PSID Sid; ULONG Attributes; } SID_AND_ATTRIBUTES, *PSID_AND_ATTRIBUTES;
typedef struct _TOKEN_USER { SID_AND_ATTRIBUTES User; } TOKEN_USER, *PTOKEN_USER;
typedef struct _GENERIC_MAPPING {
    ACCESS_MASK GenericRead, GenericWrite, GenericExecute, GenericAll;
} GENERIC_MAPPING, *PGENERIC_MAPPING;
typedef struct _EVENT_DESCRIPTOR {
    USHORT Id; UCHAR Version, Channel, Level, Opcode; USHORT Task; ULONGLONG Keyword;
} EVENT_DESCRIPTOR, *PEVENT_DESCRIPTOR;
typedef struct _EVENT_DATA_DESCRIPTOR {
    ULONGLONG Ptr; ULONG Size, Reserved;
} EVENT_DATA_DESCRIPTOR, *PEVENT_DATA_DESCRIPTOR;
typedef const struct _tlgProvider_t *TraceLoggingHProvider;

size_t strlen(), wcslen(), strnlen(), wcsnlen(), strnlen_s(), wcsnlen_s(), _tcslen(), strspn(), strcspn(), wcsspn(),
    wcscspn(), fread(), fwrite();
int strcmp(), strncmp(), _stricmp(), _strnicmp(), wcscmp(), wcsncmp(), _wcsicmp(), _wcsnicmp(), memcmp(), atoi(),
    _wtoi(), sprintf(), sprintf_s(), swprintf(), swprintf_s(), snprintf(), _snprintf(), _snwprintf(), _vsnprintf(),
    _vsnwprintf();
PCHAR strchr(), strrchr(), strstr();
PWCHAR wcschr(), wcsrchr(), wcsstr();
USHORT RtlUshortByteSwap(), _byteswap_ushort(), htons(), ntohs();
ULONG RtlUlongByteSwap(), _byteswap_ulong(), htonl(), ntohl();
ULONGLONG RtlUlonglongByteSwap(), _byteswap_uint64();
