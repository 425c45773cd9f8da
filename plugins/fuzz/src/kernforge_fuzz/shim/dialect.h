/* Read after the source plugin's kernel headers: what they leave out or blank, because only a compiler needs it. */
#undef ALLOC_PRAGMA
#undef ALLOC_DATA_PRAGMA
#ifdef __cplusplus
#define NULL 0
#define EXTERN_C extern "C"
#define EXTERN_C_START extern "C" {
#define EXTERN_C_END }
#define WDF_EXTERN_C_START extern "C" {
#define WDF_EXTERN_C_END }
#define FORCEINLINE inline
#else
#define EXTERN_C extern
#define inline __inline__
#define bool _Bool
#define true 1
#define false 0
#endif
#define DECLSPEC_SELECTANY __declspec(selectany)
#define __noop(...) ((void)0)
#define __annotation(...) ((void)0)
#define __debugbreak() ((void)0)
#define FIELD_OFFSET(type, field) ((LONG)__builtin_offsetof(type, field))
#define UFIELD_OFFSET(type, field) ((ULONG)__builtin_offsetof(type, field))
#define offsetof(type, field) __builtin_offsetof(type, field)
#define DEFINE_GUID(name, a, b, c, ...) static const GUID name = { a, b, c, { __VA_ARGS__ } }
#define DEFINE_DEVPROPKEY(name, a, b, c, ...) static const DEVPROPKEY name = { { a, b, c } }
#define IsEqualGUID(a, b) RtlEqualMemory(a, b, sizeof(GUID))
#define va_list __builtin_va_list
#define va_start __builtin_va_start
#define va_arg __builtin_va_arg
#define va_end __builtin_va_end
#define NT_SUCCESS(status) ((NTSTATUS)(status) >= 0)
#define ALL_PROCESSOR_GROUPS 0xFFFF
#define DPFLTR_IHVDRIVER_ID 77
#define DPFLTR_DEFAULT_ID 101
#define TRACE_LEVEL_NONE 0
#define TRACE_LEVEL_CRITICAL 1
#define TRACE_LEVEL_FATAL 1
#define TRACE_LEVEL_ERROR 2
#define TRACE_LEVEL_WARNING 3
#define TRACE_LEVEL_INFORMATION 4
#define TRACE_LEVEL_VERBOSE 5
#define DrvRtPoolNxOptIn 1
#define SE_TCB_PRIVILEGE 7
#define SE_LOAD_DRIVER_PRIVILEGE 10
#define SE_BACKUP_PRIVILEGE 17
#define SE_RESTORE_PRIVILEGE 18
#define SE_DEBUG_PRIVILEGE 20
#define NULL_CONTEXT NULL
#define STATUS_FLT_INVALID_NAME_REQUEST ((NTSTATUS)0xC01C0005)
#define FLT_VARIABLE_SIZED_CONTEXTS ((SIZE_T)-1)

/* A release build: assertions are not evaluated. */
#define ASSERT(...) ((void)0)
#define ASSERTMSG(...) ((void)0)
#define NT_ASSERT(...) ((void)0)
#define NT_ASSERTMSG(...) ((void)0)
#define NT_ASSERTMSGW(...) ((void)0)
#define NT_ANALYSIS_ASSUME(...) ((void)0)
#define FLT_ASSERT(...) ((void)0)
#define FLT_ASSERTMSG(...) ((void)0)
#define WDFVERIFY(...) ((void)0)
#define assert(...) ((void)0)
#define KdPrint(...) ((void)0)
#define KdPrintEx(...) ((void)0)
#define KdBreakPoint() ((void)0)
#define TraceLoggingWrite(...) ((void)0)
#define WPP_INIT_TRACING(...) ((void)0)
#define WPP_CLEANUP(...) ((void)0)
#define PAGED_CODE() kf_paged_code();
#define PAGED_CODE_LOCKED() ((void)0);

#define GetExceptionCode() ((ULONG)kf_exception_code)
#define AbnormalTermination() (kf_abnormal)
#define NtCurrentProcess() ((HANDLE)(LONG_PTR)-1)
#define ZwCurrentProcess() ((HANDLE)(LONG_PTR)-1)
#define NtCurrentThread() ((HANDLE)(LONG_PTR)-2)

/* The size of an array that is named as a routine's argument. A last member, and one of a single element, may run on. */
#ifdef __cplusplus
#define KF_IS_ARRAY(pointer) __is_array(__typeof__(pointer))
#else
#define KF_IS_ARRAY(pointer) !__builtin_types_compatible_p(__typeof__(pointer), __typeof__((0, pointer)))
#endif
#define KF_EXTENT(pointer) __builtin_object_size((const void *)(pointer), 1)
#define KF_ROOM(pointer) (KF_IS_ARRAY(pointer) && KF_EXTENT(pointer) > 4 ? KF_EXTENT(pointer) : MAXSIZE_T)
#define KF_ERANGE 34
#define _TRUNCATE MAXSIZE_T

/* The C library's versions know neither user space nor 16-bit characters. */
#define memcpy RtlCopyMemory
#define memmove RtlCopyMemory
#define memset(target, value, size) RtlFillMemory(target, size, value)
#define memcmp kf_memcmp
#define RtlCopyMemory(target, source, size) kf_copy(target, KF_ROOM(target), source, KF_ROOM(source), size)
#define RtlFillMemory(target, size, value) kf_set(target, KF_ROOM(target), size, value)
#define CopyMemory RtlCopyMemory
#define ZeroMemory RtlZeroMemory
#define RtlZeroBytes RtlZeroMemory
#define RtlMoveMemory RtlCopyMemory
#define RtlCopyBytes RtlCopyMemory
#define RtlCopyVolatileMemory RtlCopyMemory
#define RtlZeroMemory(target, size) RtlFillMemory(target, size, 0)
#define RtlSecureZeroMemory RtlZeroMemory
#define RtlEqualMemory(a, b, size) (!kf_memcmp(a, b, size))
#define NdisMoveMemory RtlCopyMemory
#define NdisZeroMemory RtlZeroMemory
#define NdisFillMemory RtlFillMemory
#define NdisEqualMemory RtlEqualMemory
#define RtlUshortByteSwap __builtin_bswap16
#define RtlUlongByteSwap __builtin_bswap32
#define RtlUlonglongByteSwap __builtin_bswap64
#define _byteswap_ushort __builtin_bswap16
#define _byteswap_ulong __builtin_bswap32
#define _byteswap_uint64 __builtin_bswap64
#define READ_REGISTER_UCHAR(address) (*(volatile UCHAR *)(address))
#define READ_REGISTER_USHORT(address) (*(volatile USHORT *)(address))
#define READ_REGISTER_ULONG(address) (*(volatile ULONG *)(address))
#define READ_REGISTER_ULONG64(address) (*(volatile ULONG64 *)(address))
#define WRITE_REGISTER_UCHAR(address, value) (READ_REGISTER_UCHAR(address) = (value))
#define WRITE_REGISTER_USHORT(address, value) (READ_REGISTER_USHORT(address) = (value))
#define WRITE_REGISTER_ULONG(address, value) (READ_REGISTER_ULONG(address) = (value))
#define WRITE_REGISTER_ULONG64(address, value) (READ_REGISTER_ULONG64(address) = (value))

/* One thread runs, so plain operations are atomic. */
#define InterlockedIncrement(p) (++*(p))
#define InterlockedDecrement(p) (--*(p))
#define InterlockedAdd(p, value) (*(p) += (value))
#define InterlockedExchangeAdd(p, value) __sync_fetch_and_add(p, value)
#define InterlockedOr(p, value) __sync_fetch_and_or(p, value)
#define InterlockedAnd(p, value) __sync_fetch_and_and(p, value)
#define InterlockedXor(p, value) __sync_fetch_and_xor(p, value)
#define InterlockedExchange(p, value) ({ __typeof__(*(p) + 0) kf_old = *(p); *(p) = (value); kf_old; })
#define InterlockedCompareExchange(p, value, expected) \
    ({ __typeof__(*(p) + 0) kf_old = *(p); if (kf_old == (expected)) *(p) = (value); kf_old; })
#define InterlockedExchangePointer(p, value) ({ PVOID kf_old = *(PVOID *)(p); *(PVOID *)(p) = (value); kf_old; })
#define InterlockedCompareExchangePointer(p, value, expected) \
    ({ PVOID kf_old = *(PVOID *)(p); if (kf_old == (expected)) *(PVOID *)(p) = (value); kf_old; })
#define InterlockedIncrement16 InterlockedIncrement
#define InterlockedDecrement16 InterlockedDecrement
#define InterlockedIncrement64 InterlockedIncrement
#define InterlockedDecrement64 InterlockedDecrement
#define InterlockedAdd64 InterlockedAdd
#define InterlockedExchange64 InterlockedExchange
#define InterlockedExchangeAdd64 InterlockedExchangeAdd
#define InterlockedCompareExchange64 InterlockedCompareExchange
#define NdisInterlockedIncrement InterlockedIncrement
#define NdisInterlockedDecrement InterlockedDecrement
#define ReadNoFence(p) (*(p))
#define ReadULongNoFence(p) (*(p))
#define ReadAcquire(p) (*(p))

#define KF_CHECKED(operation, a, b, result) \
    (__builtin_##operation##_overflow(a, b, result) ? (*(result) = -1, STATUS_INTEGER_OVERFLOW) : STATUS_SUCCESS)
#define RtlUShortAdd(a, b, result) KF_CHECKED(add, (USHORT)(a), (USHORT)(b), result)
#define RtlUShortSub(a, b, result) KF_CHECKED(sub, (USHORT)(a), (USHORT)(b), result)
#define RtlUShortMult(a, b, result) KF_CHECKED(mul, (USHORT)(a), (USHORT)(b), result)
#define RtlULongAdd(a, b, result) KF_CHECKED(add, (ULONG)(a), (ULONG)(b), result)
#define RtlULongSub(a, b, result) KF_CHECKED(sub, (ULONG)(a), (ULONG)(b), result)
#define RtlULongMult(a, b, result) KF_CHECKED(mul, (ULONG)(a), (ULONG)(b), result)
#define RtlSizeTAdd(a, b, result) KF_CHECKED(add, (SIZE_T)(a), (SIZE_T)(b), result)
#define RtlSizeTSub(a, b, result) KF_CHECKED(sub, (SIZE_T)(a), (SIZE_T)(b), result)
#define RtlSizeTMult(a, b, result) KF_CHECKED(mul, (SIZE_T)(a), (SIZE_T)(b), result)
#define RtlSizeTToULong(a, result) KF_CHECKED(add, (SIZE_T)(a), 0, result)
#define RtlULongToUShort(a, result) KF_CHECKED(add, (ULONG)(a), 0, result)
#define RtlSIZETAdd RtlSizeTAdd
#define RtlSIZETSub RtlSizeTSub
#define RtlSIZETMult RtlSizeTMult
#define RtlULongLongAdd RtlSizeTAdd
#define RtlULongLongSub RtlSizeTSub
#define RtlULongLongMult RtlSizeTMult
#define RtlULongPtrAdd RtlSizeTAdd
#define RtlULongLongToULong RtlSizeTToULong
#define RtlUIntAdd RtlULongAdd
#define RtlUIntSub RtlULongSub
#define RtlUIntMult RtlULongMult
#define RtlDWordAdd RtlULongAdd
#define RtlDWordSub RtlULongSub
#define RtlDWordMult RtlULongMult
#define RtlULongPtrSub RtlSizeTSub
#define RtlULongPtrMult RtlSizeTMult
#define RtlSIZETToULong RtlSizeTToULong
#define RtlULongPtrToULong RtlSizeTToULong
#define RtlSizeTToUShort RtlSizeTToULong
#define RtlULong64Add RtlSizeTAdd
#define RtlULong64Sub RtlSizeTSub
#define RtlULong64Mult RtlSizeTMult
#define RtlULongToUChar RtlULongToUShort
#define RtlLongAdd(a, b, result) KF_CHECKED(add, (LONG)(a), (LONG)(b), result)
#define RtlLongMult(a, b, result) KF_CHECKED(mul, (LONG)(a), (LONG)(b), result)
#define RtlLongToULong(a, result) RtlLongAdd(a, 0, result)
#define RtlIntToUInt RtlLongToULong

/* KMDF contexts are known by the name of their type. */
#define WDF_DECLARE_CONTEXT_TYPE_WITH_NAME(type, accessor) \
    static __inline__ type *accessor(WDFOBJECT handle) { return WdfObjectGetTypedContext(handle, type); }
#define WDF_DECLARE_CONTEXT_TYPE(type) WDF_DECLARE_CONTEXT_TYPE_WITH_NAME(type, WdfObjectGet_##type)
#define WdfObjectGetTypedContext(handle, type) ((type *)kf_context(handle, #type, sizeof(type)))
#define WDF_OBJECT_ATTRIBUTES_SET_CONTEXT_TYPE(attributes, type) kf_set_context_type(attributes, #type, sizeof(type))
#define WDF_OBJECT_ATTRIBUTES_INIT_CONTEXT_TYPE(attributes, type) \
    (WDF_OBJECT_ATTRIBUTES_INIT(attributes), WDF_OBJECT_ATTRIBUTES_SET_CONTEXT_TYPE(attributes, type))
#define WDF_REL_TIMEOUT_IN_US(time) (-10LL * (time))
#define WDF_REL_TIMEOUT_IN_MS(time) (-10000LL * (time))
#define WDF_REL_TIMEOUT_IN_SEC(time) (-10000000LL * (time))
#define WdfDriverInitNonPnpDriver 1

typedef struct _WDF_PNPPOWER_EVENT_CALLBACKS {
    ULONG Size;
    PVOID EvtDeviceD0Entry, EvtDeviceD0EntryPostInterruptsEnabled, EvtDeviceD0Exit, EvtDeviceD0ExitPreInterruptsDisabled,
        EvtDevicePrepareHardware, EvtDeviceReleaseHardware, EvtDeviceSelfManagedIoCleanup, EvtDeviceSelfManagedIoFlush,
        EvtDeviceSelfManagedIoInit, EvtDeviceSelfManagedIoSuspend, EvtDeviceSelfManagedIoRestart,
        EvtDeviceSurpriseRemoval, EvtDeviceQueryRemove, EvtDeviceQueryStop, EvtDeviceUsageNotification,
        EvtDeviceRelationsQuery, EvtDeviceUsageNotificationEx;
} WDF_PNPPOWER_EVENT_CALLBACKS, *PWDF_PNPPOWER_EVENT_CALLBACKS;
typedef struct _WDF_FILEOBJECT_CONFIG {
    ULONG Size; PFN_WDF_DEVICE_FILE_CREATE EvtDeviceFileCreate; PFN_WDF_FILE_CLOSE EvtFileClose;
    PFN_WDF_FILE_CLEANUP EvtFileCleanup; WDF_TRI_STATE AutoForwardCleanupClose; int FileObjectClass;
} WDF_FILEOBJECT_CONFIG, *PWDF_FILEOBJECT_CONFIG;
typedef struct _WDF_REQUEST_COMPLETION_PARAMS {
    ULONG Size; WDF_REQUEST_TYPE Type; IO_STATUS_BLOCK IoStatus;
    union {
        struct { WDFMEMORY Buffer; size_t Length, Offset; } Write, Read;
        struct {
            ULONG IoControlCode; struct { WDFMEMORY Buffer; size_t Offset; } Input;
            struct { WDFMEMORY Buffer; size_t Offset, Length; } Output;
        } Ioctl;
    } Parameters;
} WDF_REQUEST_COMPLETION_PARAMS;
typedef enum _FLT_FILESYSTEM_TYPE {
    FLT_FSTYPE_UNKNOWN, FLT_FSTYPE_RAW, FLT_FSTYPE_NTFS, FLT_FSTYPE_FAT, FLT_FSTYPE_CDFS, FLT_FSTYPE_UDFS,
    FLT_FSTYPE_MUP = 13, FLT_FSTYPE_EXFAT = 22, FLT_FSTYPE_CSVFS = 27, FLT_FSTYPE_REFS
} FLT_FILESYSTEM_TYPE, *PFLT_FILESYSTEM_TYPE;

typedef enum _RTL_GENERIC_COMPARE_RESULTS { GenericLessThan, GenericGreaterThan, GenericEqual } RTL_GENERIC_COMPARE_RESULTS;

/* Process, handle and registry callbacks. */
typedef void (*PCREATE_PROCESS_NOTIFY_ROUTINE)(HANDLE, HANDLE, BOOLEAN), (*PCREATE_THREAD_NOTIFY_ROUTINE)(HANDLE, HANDLE, BOOLEAN);
typedef void (*PCREATE_PROCESS_NOTIFY_ROUTINE_EX)(PEPROCESS, HANDLE, PPS_CREATE_NOTIFY_INFO);
typedef void (*PLOAD_IMAGE_NOTIFY_ROUTINE)(PUNICODE_STRING, HANDLE, PIMAGE_INFO);
typedef union _OB_POST_OPERATION_PARAMETERS {
    struct { ACCESS_MASK GrantedAccess; } CreateHandleInformation, DuplicateHandleInformation;
} OB_POST_OPERATION_PARAMETERS, *POB_POST_OPERATION_PARAMETERS;
#define KF_REG_PRE(name) RegNt##name, RegNtPre##name = RegNt##name
#define KF_REG_BOTH(name) RegNtPre##name, RegNtPost##name
typedef enum _REG_NOTIFY_CLASS {
    KF_REG_PRE(DeleteKey), KF_REG_PRE(SetValueKey), KF_REG_PRE(DeleteValueKey), KF_REG_PRE(SetInformationKey),
    KF_REG_PRE(RenameKey), KF_REG_PRE(EnumerateKey), KF_REG_PRE(EnumerateValueKey), KF_REG_PRE(QueryKey),
    KF_REG_PRE(QueryValueKey), KF_REG_PRE(QueryMultipleValueKey), KF_REG_BOTH(CreateKey), KF_REG_BOTH(OpenKey),
    KF_REG_PRE(KeyHandleClose), RegNtPostDeleteKey, RegNtPostSetValueKey, RegNtPostDeleteValueKey,
    RegNtPostSetInformationKey, RegNtPostRenameKey, RegNtPostEnumerateKey, RegNtPostEnumerateValueKey, RegNtPostQueryKey,
    RegNtPostQueryValueKey, RegNtPostQueryMultipleValueKey, RegNtPostKeyHandleClose, KF_REG_BOTH(CreateKeyEx),
    KF_REG_BOTH(OpenKeyEx), KF_REG_BOTH(FlushKey), KF_REG_BOTH(LoadKey), KF_REG_BOTH(UnLoadKey),
    KF_REG_BOTH(QueryKeySecurity), KF_REG_BOTH(SetKeySecurity), RegNtCallbackObjectContextCleanup,
    KF_REG_BOTH(RestoreKey), KF_REG_BOTH(SaveKey), KF_REG_BOTH(ReplaceKey), KF_REG_BOTH(QueryKeyName), MaxRegNtNotifyClass
} REG_NOTIFY_CLASS;
#define KF_REG_INFORMATION(name, ...) \
    typedef struct _REG_##name##_INFORMATION { PVOID Object; __VA_ARGS__ PVOID CallContext, ObjectContext, Reserved; } \
        REG_##name##_INFORMATION, *PREG_##name##_INFORMATION
/* Renamed, so that it does not clash with the kernel headers' copy. */
#define _REG_SET_VALUE_KEY_INFORMATION kf_set_value_tag
#define REG_SET_VALUE_KEY_INFORMATION kf_set_value
#define PREG_SET_VALUE_KEY_INFORMATION kf_set_value_pointer
KF_REG_INFORMATION(DELETE_KEY, );
KF_REG_INFORMATION(KEY_HANDLE_CLOSE, );
KF_REG_INFORMATION(RENAME_KEY, PUNICODE_STRING NewName;);
KF_REG_INFORMATION(DELETE_VALUE_KEY, PUNICODE_STRING ValueName;);
KF_REG_INFORMATION(SET_VALUE_KEY, PUNICODE_STRING ValueName; ULONG TitleIndex, Type; PVOID Data; ULONG DataSize;);
KF_REG_INFORMATION(QUERY_VALUE_KEY, PUNICODE_STRING ValueName; KEY_VALUE_INFORMATION_CLASS KeyValueInformationClass;
                   PVOID KeyValueInformation; ULONG Length; PULONG ResultLength;);
KF_REG_INFORMATION(POST_OPERATION, NTSTATUS Status; PVOID PreInformation; NTSTATUS ReturnStatus;);
typedef struct _REG_CREATE_KEY_INFORMATION {
    PUNICODE_STRING CompleteName; PVOID RootObject, ObjectType; ULONG CreateOptions; PUNICODE_STRING Class;
    PVOID SecurityDescriptor, SecurityQualityOfService; ACCESS_MASK DesiredAccess, GrantedAccess; PULONG Disposition;
    PVOID *ResultObject, CallContext, RootObjectContext, Transaction, Reserved;
} REG_CREATE_KEY_INFORMATION, REG_OPEN_KEY_INFORMATION, *PREG_CREATE_KEY_INFORMATION, *PREG_OPEN_KEY_INFORMATION;

/* What seh.py and the harness use. The layouts are those of host.h. */
typedef struct { unsigned long long resume[32]; void *outer; int catches, open; } kf_try;
extern int kf_exception_code;
__attribute__((returns_twice)) int _setjmp(void *);
void kf_enter(kf_try *, int), kf_leave(kf_try *), kf_reached(void), kf_unbuilt(const char *);
__attribute__((noreturn)) void kf_raise(int);
