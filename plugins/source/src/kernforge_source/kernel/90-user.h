/* User mode: the Win32 types, codes and event records that a driver's client programs use most. */
typedef HANDLE HINSTANCE, HMODULE, HKEY, *PHKEY, HWND, HLOCAL, HGLOBAL, HDEVINFO, SC_HANDLE;
typedef UINT_PTR WPARAM, SOCKET;
typedef LONG_PTR LPARAM, LRESULT;
#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)
#define S_OK 0
#define S_FALSE 1
#define NO_ERROR 0
#define ERROR_SUCCESS 0
#define ERROR_FILE_NOT_FOUND 2
#define ERROR_ACCESS_DENIED 5
#define ERROR_INVALID_HANDLE 6
#define ERROR_NOT_ENOUGH_MEMORY 8
#define ERROR_INVALID_DATA 13
#define ERROR_OUTOFMEMORY 14
#define ERROR_NOT_SUPPORTED 50
#define ERROR_INVALID_PARAMETER 87
#define ERROR_INSUFFICIENT_BUFFER 122
#define ERROR_ALREADY_EXISTS 183
#define ERROR_MORE_DATA 234
#define ERROR_NO_MORE_ITEMS 259
#define ERROR_IO_PENDING 997
#define WAIT_OBJECT_0 0
#define WAIT_TIMEOUT 258
#define CREATE_NEW 1
#define CREATE_ALWAYS 2
#define OPEN_EXISTING 3
#define OPEN_ALWAYS 4
#define WAIT_FAILED 0xFFFFFFFF
#define INFINITE 0xFFFFFFFF
#define FILE_FLAG_OVERLAPPED 0x40000000
#define HEAP_ZERO_MEMORY 0x8
#define E_NOTIMPL ((HRESULT)0x80004001)
#define E_NOINTERFACE ((HRESULT)0x80004002)
#define E_POINTER ((HRESULT)0x80004003)
#define E_ABORT ((HRESULT)0x80004004)
#define E_FAIL ((HRESULT)0x80004005)
#define E_UNEXPECTED ((HRESULT)0x8000FFFF)
#define E_ACCESSDENIED ((HRESULT)0x80070005)
#define E_OUTOFMEMORY ((HRESULT)0x8007000E)
#define E_INVALIDARG ((HRESULT)0x80070057)
#define HRESULT_FROM_WIN32(e) ((HRESULT)(e) <= 0 ? (HRESULT)(e) : (HRESULT)(((e) & 0xFFFF) | 0x80070000))
#define HRESULT_FROM_NT(status) ((HRESULT)((status) | 0x10000000))

typedef struct _FILETIME { DWORD dwLowDateTime, dwHighDateTime; } FILETIME, *PFILETIME, *LPFILETIME;
typedef struct _SYSTEMTIME {
    WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds;
} SYSTEMTIME, *PSYSTEMTIME, *LPSYSTEMTIME;
typedef struct _OVERLAPPED {
    ULONG_PTR Internal, InternalHigh;
    union { struct { DWORD Offset, OffsetHigh; }; PVOID Pointer; };
    HANDLE hEvent;
} OVERLAPPED, *POVERLAPPED, *LPOVERLAPPED;
typedef struct _SECURITY_ATTRIBUTES {
    DWORD nLength; LPVOID lpSecurityDescriptor; BOOL bInheritHandle;
} SECURITY_ATTRIBUTES, *PSECURITY_ATTRIBUTES, *LPSECURITY_ATTRIBUTES;
typedef struct _CRITICAL_SECTION { ULONG64 Opaque[5]; } CRITICAL_SECTION, *PCRITICAL_SECTION;
typedef struct _SRWLOCK { ULONG64 Opaque[1]; } SRWLOCK, *PSRWLOCK;
typedef struct _EVENT_HEADER {
    USHORT Size, HeaderType, Flags, EventProperty; ULONG ThreadId, ProcessId; LARGE_INTEGER TimeStamp; GUID ProviderId;
    EVENT_DESCRIPTOR EventDescriptor;
    union { struct { ULONG KernelTime, UserTime; }; ULONG64 ProcessorTime; };
    GUID ActivityId;
} EVENT_HEADER, *PEVENT_HEADER;
typedef struct _ETW_BUFFER_CONTEXT {
    union { struct { UCHAR ProcessorNumber, Alignment; }; USHORT ProcessorIndex; };
    USHORT LoggerId;
} ETW_BUFFER_CONTEXT, *PETW_BUFFER_CONTEXT;
typedef struct _EVENT_HEADER_EXTENDED_DATA_ITEM {
    USHORT Reserved1, ExtType; USHORT Linkage : 1; USHORT Reserved2 : 15; USHORT DataSize; ULONGLONG DataPtr;
} EVENT_HEADER_EXTENDED_DATA_ITEM, *PEVENT_HEADER_EXTENDED_DATA_ITEM;
typedef struct _EVENT_RECORD {
    EVENT_HEADER EventHeader; ETW_BUFFER_CONTEXT BufferContext; USHORT ExtendedDataCount, UserDataLength;
    PEVENT_HEADER_EXTENDED_DATA_ITEM ExtendedData; PVOID UserData, UserContext;
} EVENT_RECORD, *PEVENT_RECORD;

DWORD GetLastError(), GetCurrentProcessId(), GetCurrentThreadId(), GetTickCount(), GetFileSize(), WaitForSingleObject(),
    WaitForMultipleObjects();
int lstrlen(), lstrlenA(), lstrlenW(), MultiByteToWideChar(), WideCharToMultiByte();
