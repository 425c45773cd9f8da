/* The filter manager: minifilter registration, callback data and communication ports. */
#define IRP_MJ_ACQUIRE_FOR_SECTION_SYNCHRONIZATION 0xFF
#define IRP_MJ_RELEASE_FOR_SECTION_SYNCHRONIZATION 0xFE
#define IRP_MJ_ACQUIRE_FOR_MOD_WRITE 0xFD
#define IRP_MJ_RELEASE_FOR_MOD_WRITE 0xFC
#define IRP_MJ_ACQUIRE_FOR_CC_FLUSH 0xFB
#define IRP_MJ_RELEASE_FOR_CC_FLUSH 0xFA
#define IRP_MJ_QUERY_OPEN 0xF9
#define IRP_MJ_FAST_IO_CHECK_IF_POSSIBLE 0xF3
#define IRP_MJ_NETWORK_QUERY_OPEN 0xF2
#define IRP_MJ_MDL_READ 0xF1
#define IRP_MJ_MDL_READ_COMPLETE 0xF0
#define IRP_MJ_PREPARE_MDL_WRITE 0xEF
#define IRP_MJ_MDL_WRITE_COMPLETE 0xEE
#define IRP_MJ_VOLUME_MOUNT 0xED
#define IRP_MJ_VOLUME_DISMOUNT 0xEC
#define IRP_MJ_OPERATION_END 0x80
#define FLTFL_CALLBACK_DATA_IRP_OPERATION 0x1
#define FLTFL_CALLBACK_DATA_FAST_IO_OPERATION 0x2
#define FLTFL_CALLBACK_DATA_FS_FILTER_OPERATION 0x4
#define FLTFL_CALLBACK_DATA_SYSTEM_BUFFER 0x8
#define FLTFL_CALLBACK_DATA_GENERATED_IO 0x10000
#define FLTFL_CALLBACK_DATA_REISSUED_IO 0x20000
#define FLTFL_CALLBACK_DATA_DRAINING_IO 0x40000
#define FLTFL_CALLBACK_DATA_POST_OPERATION 0x80000
#define FLTFL_CALLBACK_DATA_DIRTY 0x80000000
#define FLTFL_POST_OPERATION_DRAINING 0x1
#define FLTFL_FILTER_UNLOAD_MANDATORY 0x1
#define FLTFL_REGISTRATION_DO_NOT_SUPPORT_SERVICE_STOP 0x1
#define FLTFL_INSTANCE_SETUP_AUTOMATIC_ATTACHMENT 0x1
#define FLTFL_INSTANCE_SETUP_MANUAL_ATTACHMENT 0x2
#define FLTFL_OPERATION_REGISTRATION_SKIP_PAGING_IO 0x1
#define FLTFL_OPERATION_REGISTRATION_SKIP_CACHED_IO 0x2
#define FLTFL_OPERATION_REGISTRATION_SKIP_NON_DASD_IO 0x4
#define FLTFL_IO_OPERATION_NON_CACHED 0x1
#define FLTFL_IO_OPERATION_PAGING 0x2
#define FLTFL_IO_OPERATION_DO_NOT_UPDATE_BYTE_OFFSET 0x4
#define FLT_FILE_NAME_NORMALIZED 0x1
#define FLT_FILE_NAME_OPENED 0x2
#define FLT_FILE_NAME_SHORT 0x3
#define FLT_FILE_NAME_QUERY_DEFAULT 0x100
#define FLT_FILE_NAME_QUERY_CACHE_ONLY 0x200
#define FLT_FILE_NAME_QUERY_FILESYSTEM_ONLY 0x300
#define FLT_FILE_NAME_QUERY_ALWAYS_ALLOW_CACHE_LOOKUP 0x400
#define FLT_VOLUME_CONTEXT 0x1
#define FLT_INSTANCE_CONTEXT 0x2
#define FLT_FILE_CONTEXT 0x4
#define FLT_STREAM_CONTEXT 0x8
#define FLT_STREAMHANDLE_CONTEXT 0x10
#define FLT_TRANSACTION_CONTEXT 0x20
#define FLT_SECTION_CONTEXT 0x40
#define FLT_CONTEXT_END 0xFFFF
#define FLT_REGISTRATION_VERSION 0x203
#define FLT_PORT_CONNECT 0x1
#define FLT_PORT_ALL_ACCESS 0x1F0001
#define FLT_IS_IRP_OPERATION(data) ((data)->Flags & FLTFL_CALLBACK_DATA_IRP_OPERATION)
#define FLT_IS_FASTIO_OPERATION(data) ((data)->Flags & FLTFL_CALLBACK_DATA_FAST_IO_OPERATION)
#define FLT_IS_FS_FILTER_OPERATION(data) ((data)->Flags & FLTFL_CALLBACK_DATA_FS_FILTER_OPERATION)
#define FLT_IS_REISSUED_IO(data) ((data)->Flags & FLTFL_CALLBACK_DATA_REISSUED_IO)
#define FLT_IS_SYSTEM_BUFFER(data) ((data)->Flags & FLTFL_CALLBACK_DATA_SYSTEM_BUFFER)

typedef struct _FLT_FILTER *PFLT_FILTER;
typedef struct _FLT_VOLUME *PFLT_VOLUME;
typedef struct _FLT_INSTANCE *PFLT_INSTANCE;
typedef struct _FLT_PORT *PFLT_PORT;
typedef struct _FLT_GENERIC_WORKITEM *PFLT_GENERIC_WORKITEM;
typedef struct _FLT_DEFERRED_IO_WORKITEM *PFLT_DEFERRED_IO_WORKITEM;
typedef struct _KTRANSACTION *PKTRANSACTION;
typedef void *PFLT_CONTEXT;
typedef USHORT FLT_CONTEXT_TYPE;
typedef ULONG FLT_CALLBACK_DATA_FLAGS, FLT_POST_OPERATION_FLAGS, FLT_FILTER_UNLOAD_FLAGS, FLT_INSTANCE_SETUP_FLAGS,
    FLT_INSTANCE_QUERY_TEARDOWN_FLAGS, FLT_INSTANCE_TEARDOWN_FLAGS, FLT_FILE_NAME_OPTIONS;
typedef enum _FLT_PREOP_CALLBACK_STATUS {
    FLT_PREOP_SUCCESS_WITH_CALLBACK, FLT_PREOP_SUCCESS_NO_CALLBACK, FLT_PREOP_PENDING, FLT_PREOP_DISALLOW_FASTIO,
    FLT_PREOP_COMPLETE, FLT_PREOP_SYNCHRONIZE, FLT_PREOP_DISALLOW_FSFILTER_IO
} FLT_PREOP_CALLBACK_STATUS, *PFLT_PREOP_CALLBACK_STATUS;
typedef enum _FLT_POSTOP_CALLBACK_STATUS {
    FLT_POSTOP_FINISHED_PROCESSING, FLT_POSTOP_MORE_PROCESSING_REQUIRED, FLT_POSTOP_DISALLOW_FSFILTER_IO
} FLT_POSTOP_CALLBACK_STATUS, *PFLT_POSTOP_CALLBACK_STATUS;
typedef enum _FLT_SET_CONTEXT_OPERATION {
    FLT_SET_CONTEXT_REPLACE_IF_EXISTS, FLT_SET_CONTEXT_KEEP_IF_EXISTS
} FLT_SET_CONTEXT_OPERATION, *PFLT_SET_CONTEXT_OPERATION;

typedef union _FLT_PARAMETERS {
    struct {
        PIO_SECURITY_CONTEXT SecurityContext; ULONG Options, Pad0; USHORT FileAttributes, ShareAccess;
        ULONG Pad1, EaLength; PVOID EaBuffer; LARGE_INTEGER AllocationSize;
    } Create;
    struct { ULONG Length, Pad0, Key; LARGE_INTEGER ByteOffset; PVOID ReadBuffer; PMDL MdlAddress; } Read;
    struct { ULONG Length, Pad0, Key; LARGE_INTEGER ByteOffset; PVOID WriteBuffer; PMDL MdlAddress; } Write;
    struct { ULONG Length, Pad0; FILE_INFORMATION_CLASS FileInformationClass; PVOID InfoBuffer; } QueryFileInformation;
    struct {
        ULONG Length, Pad0; FILE_INFORMATION_CLASS FileInformationClass; PFILE_OBJECT ParentOfTarget;
        union { struct { BOOLEAN ReplaceIfExists, AdvanceOnly; }; ULONG ClusterCount; HANDLE DeleteHandle; };
        PVOID InfoBuffer;
    } SetFileInformation;
    struct { ULONG Length, Pad0; FS_INFORMATION_CLASS FsInformationClass; PVOID VolumeBuffer; } QueryVolumeInformation;
    union {
        struct {
            ULONG Length; PUNICODE_STRING FileName; FILE_INFORMATION_CLASS FileInformationClass; ULONG Pad0, FileIndex;
            PVOID DirectoryBuffer; PMDL MdlAddress;
        } QueryDirectory;
        struct {
            ULONG Length, Pad0, CompletionFilter, Pad1, Spare1, Pad2, Spare2; PVOID DirectoryBuffer; PMDL MdlAddress;
        } NotifyDirectory;
    } DirectoryControl;
    union {
        struct { ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, FsControlCode; } Common;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, FsControlCode; PVOID InputBuffer, OutputBuffer;
            PMDL OutputMdlAddress;
        } Neither;
        struct { ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, FsControlCode; PVOID SystemBuffer; } Buffered;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, FsControlCode;
            PVOID InputSystemBuffer, OutputBuffer; PMDL OutputMdlAddress;
        } Direct;
    } FileSystemControl;
    union {
        struct { ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode; } Common;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode; PVOID InputBuffer, OutputBuffer;
            PMDL OutputMdlAddress;
        } Neither;
        struct { ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode; PVOID SystemBuffer; } Buffered;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode;
            PVOID InputSystemBuffer, OutputBuffer; PMDL OutputMdlAddress;
        } Direct;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode; PVOID InputBuffer, OutputBuffer;
        } FastIo;
    } DeviceIoControl;
    struct {
        SECURITY_INFORMATION SecurityInformation; ULONG Pad0, Length; PVOID SecurityBuffer; PMDL MdlAddress;
    } QuerySecurity;
    struct { SECURITY_INFORMATION SecurityInformation; PSECURITY_DESCRIPTOR SecurityDescriptor; } SetSecurity;
    struct { int SyncType; ULONG PageProtection; PVOID OutputInformation; } AcquireForSectionSynchronization;
    struct { PIRP Irp; PFILE_NETWORK_OPEN_INFORMATION NetworkInformation; } NetworkQueryOpen;
    struct { PVOID Argument1, Argument2, Argument3, Argument4, Argument5; LARGE_INTEGER Argument6; } Others;
} FLT_PARAMETERS, *PFLT_PARAMETERS;
typedef struct _FLT_IO_PARAMETER_BLOCK {
    ULONG IrpFlags; UCHAR MajorFunction, MinorFunction, OperationFlags, Reserved; PFILE_OBJECT TargetFileObject;
    PFLT_INSTANCE TargetInstance; FLT_PARAMETERS Parameters;
} FLT_IO_PARAMETER_BLOCK, *PFLT_IO_PARAMETER_BLOCK;
typedef struct _FLT_CALLBACK_DATA {
    FLT_CALLBACK_DATA_FLAGS Flags; PETHREAD Thread; PFLT_IO_PARAMETER_BLOCK Iopb; IO_STATUS_BLOCK IoStatus;
    struct _FLT_TAG_DATA_BUFFER *TagData;
    union { struct { LIST_ENTRY QueueLinks; PVOID QueueContext[2]; }; PVOID FilterContext[4]; };
    KPROCESSOR_MODE RequestorMode;
} FLT_CALLBACK_DATA, *PFLT_CALLBACK_DATA;
typedef struct _FLT_RELATED_OBJECTS {
    USHORT Size, TransactionContext; PFLT_FILTER Filter; PFLT_VOLUME Volume; PFLT_INSTANCE Instance;
    PFILE_OBJECT FileObject; PKTRANSACTION Transaction;
} FLT_RELATED_OBJECTS, *PFLT_RELATED_OBJECTS;
typedef const FLT_RELATED_OBJECTS *PCFLT_RELATED_OBJECTS;
typedef struct _FLT_FILE_NAME_INFORMATION {
    USHORT Size, NamesParsed; FLT_FILE_NAME_OPTIONS Format;
    UNICODE_STRING Name, Volume, Share, Extension, Stream, FinalComponent, ParentDir;
} FLT_FILE_NAME_INFORMATION, *PFLT_FILE_NAME_INFORMATION;
typedef FLT_PREOP_CALLBACK_STATUS (*PFLT_PRE_OPERATION_CALLBACK)(PFLT_CALLBACK_DATA Data,
    PCFLT_RELATED_OBJECTS FltObjects, PVOID *CompletionContext);
typedef FLT_POSTOP_CALLBACK_STATUS (*PFLT_POST_OPERATION_CALLBACK)(PFLT_CALLBACK_DATA Data,
    PCFLT_RELATED_OBJECTS FltObjects, PVOID CompletionContext, FLT_POST_OPERATION_FLAGS Flags);
typedef NTSTATUS (*PFLT_MESSAGE_NOTIFY)(PVOID PortCookie, PVOID InputBuffer, ULONG InputBufferLength,
    PVOID OutputBuffer, ULONG OutputBufferLength, PULONG ReturnOutputBufferLength);
typedef struct _FLT_OPERATION_REGISTRATION {
    UCHAR MajorFunction; ULONG Flags; PFLT_PRE_OPERATION_CALLBACK PreOperation;
    PFLT_POST_OPERATION_CALLBACK PostOperation; PVOID Reserved1;
} FLT_OPERATION_REGISTRATION, *PFLT_OPERATION_REGISTRATION;
typedef struct _FLT_CONTEXT_REGISTRATION {
    FLT_CONTEXT_TYPE ContextType; USHORT Flags; PVOID ContextCleanupCallback; SIZE_T Size; ULONG PoolTag;
    PVOID ContextAllocateCallback, ContextFreeCallback, Reserved1;
} FLT_CONTEXT_REGISTRATION, *PFLT_CONTEXT_REGISTRATION;
typedef struct _FLT_REGISTRATION {
    USHORT Size, Version; ULONG Flags; const FLT_CONTEXT_REGISTRATION *ContextRegistration;
    const FLT_OPERATION_REGISTRATION *OperationRegistration;
    PVOID FilterUnloadCallback, InstanceSetupCallback, InstanceQueryTeardownCallback;
    PVOID InstanceTeardownStartCallback, InstanceTeardownCompleteCallback, GenerateFileNameCallback;
    PVOID NormalizeNameComponentCallback, NormalizeContextCleanupCallback, TransactionNotificationCallback;
    PVOID NormalizeNameComponentExCallback, SectionNotificationCallback;
} FLT_REGISTRATION, *PFLT_REGISTRATION;
typedef struct _FILTER_MESSAGE_HEADER {
    ULONG ReplyLength; ULONGLONG MessageId;
} FILTER_MESSAGE_HEADER, *PFILTER_MESSAGE_HEADER;
typedef struct _FILTER_REPLY_HEADER {
    NTSTATUS Status; ULONGLONG MessageId;
} FILTER_REPLY_HEADER, *PFILTER_REPLY_HEADER;

BOOLEAN FltIs32bitProcess(), FltIsOperationSynchronous(), FltIsIoCanceled(), FltDoCompletionProcessingWhenSafe(),
    FltSupportsStreamContexts(), FltSupportsStreamHandleContexts(), FltSupportsFileContexts();
PEPROCESS FltGetRequestorProcess();
ULONG FltGetRequestorProcessId();
PFLT_GENERIC_WORKITEM FltAllocateGenericWorkItem();
PFLT_DEFERRED_IO_WORKITEM FltAllocateDeferredIoWorkItem();
PFLT_CALLBACK_DATA FltCbdqRemoveIo(), FltCbdqRemoveNextIo();
