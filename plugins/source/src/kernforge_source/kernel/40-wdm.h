/* The I/O manager, executive and memory manager: constants, objects, callback roles and return types. */
#define PASSIVE_LEVEL 0
#define APC_LEVEL 1
#define DISPATCH_LEVEL 2
#define CLOCK_LEVEL 13
#define IPI_LEVEL 14
#define HIGH_LEVEL 15
#define METHOD_BUFFERED 0
#define METHOD_IN_DIRECT 1
#define METHOD_OUT_DIRECT 2
#define METHOD_NEITHER 3
#define FILE_ANY_ACCESS 0
#define FILE_SPECIAL_ACCESS 0
#define FILE_READ_ACCESS 1
#define FILE_WRITE_ACCESS 2
#define IO_NO_INCREMENT 0
#define IO_DISK_INCREMENT 1
#define IO_NETWORK_INCREMENT 2
#define EXCEPTION_EXECUTE_HANDLER 1
#define EXCEPTION_CONTINUE_SEARCH 0
#define EXCEPTION_CONTINUE_EXECUTION (-1)
#define IRP_MJ_CREATE 0x0
#define IRP_MJ_CREATE_NAMED_PIPE 0x1
#define IRP_MJ_CLOSE 0x2
#define IRP_MJ_READ 0x3
#define IRP_MJ_WRITE 0x4
#define IRP_MJ_QUERY_INFORMATION 0x5
#define IRP_MJ_SET_INFORMATION 0x6
#define IRP_MJ_QUERY_EA 0x7
#define IRP_MJ_SET_EA 0x8
#define IRP_MJ_FLUSH_BUFFERS 0x9
#define IRP_MJ_QUERY_VOLUME_INFORMATION 0xA
#define IRP_MJ_SET_VOLUME_INFORMATION 0xB
#define IRP_MJ_DIRECTORY_CONTROL 0xC
#define IRP_MJ_FILE_SYSTEM_CONTROL 0xD
#define IRP_MJ_DEVICE_CONTROL 0xE
#define IRP_MJ_INTERNAL_DEVICE_CONTROL 0xF
#define IRP_MJ_SCSI 0xF
#define IRP_MJ_SHUTDOWN 0x10
#define IRP_MJ_LOCK_CONTROL 0x11
#define IRP_MJ_CLEANUP 0x12
#define IRP_MJ_CREATE_MAILSLOT 0x13
#define IRP_MJ_QUERY_SECURITY 0x14
#define IRP_MJ_SET_SECURITY 0x15
#define IRP_MJ_POWER 0x16
#define IRP_MJ_SYSTEM_CONTROL 0x17
#define IRP_MJ_DEVICE_CHANGE 0x18
#define IRP_MJ_QUERY_QUOTA 0x19
#define IRP_MJ_SET_QUOTA 0x1A
#define IRP_MJ_PNP 0x1B
#define IRP_MJ_MAXIMUM_FUNCTION 0x1B
#define IRP_MN_START_DEVICE 0x0
#define IRP_MN_QUERY_REMOVE_DEVICE 0x1
#define IRP_MN_REMOVE_DEVICE 0x2
#define IRP_MN_CANCEL_REMOVE_DEVICE 0x3
#define IRP_MN_STOP_DEVICE 0x4
#define IRP_MN_QUERY_STOP_DEVICE 0x5
#define IRP_MN_CANCEL_STOP_DEVICE 0x6
#define IRP_MN_QUERY_DEVICE_RELATIONS 0x7
#define IRP_MN_QUERY_INTERFACE 0x8
#define IRP_MN_QUERY_CAPABILITIES 0x9
#define IRP_MN_QUERY_RESOURCES 0xA
#define IRP_MN_QUERY_RESOURCE_REQUIREMENTS 0xB
#define IRP_MN_QUERY_DEVICE_TEXT 0xC
#define IRP_MN_FILTER_RESOURCE_REQUIREMENTS 0xD
#define IRP_MN_EJECT 0x11
#define IRP_MN_QUERY_ID 0x13
#define IRP_MN_QUERY_PNP_DEVICE_STATE 0x14
#define IRP_MN_QUERY_BUS_INFORMATION 0x15
#define IRP_MN_DEVICE_USAGE_NOTIFICATION 0x16
#define IRP_MN_SURPRISE_REMOVAL 0x17
#define IRP_MN_WAIT_WAKE 0x0
#define IRP_MN_POWER_SEQUENCE 0x1
#define IRP_MN_SET_POWER 0x2
#define IRP_MN_QUERY_POWER 0x3
#define IRP_MN_QUERY_DIRECTORY 0x1
#define IRP_MN_NOTIFY_CHANGE_DIRECTORY 0x2
#define IRP_MN_USER_FS_REQUEST 0x0
#define IRP_MN_MOUNT_VOLUME 0x1
#define IRP_MN_VERIFY_VOLUME 0x2
#define IRP_MN_KERNEL_CALL 0x4
#define IRP_MN_LOCK 0x1
#define IRP_MN_UNLOCK_SINGLE 0x2
#define IRP_MN_UNLOCK_ALL 0x3
#define IRP_MN_NORMAL 0x0
#define IRP_MN_DPC 0x1
#define IRP_MN_MDL 0x2
#define IRP_MN_COMPLETE 0x4
#define IRP_NOCACHE 0x1
#define IRP_PAGING_IO 0x2
#define IRP_SYNCHRONOUS_API 0x4
#define IRP_BUFFERED_IO 0x10
#define IRP_DEALLOCATE_BUFFER 0x20
#define IRP_INPUT_OPERATION 0x40
#define IRP_SYNCHRONOUS_PAGING_IO 0x40
#define FILE_DEVICE_CD_ROM 0x2
#define FILE_DEVICE_CD_ROM_FILE_SYSTEM 0x3
#define FILE_DEVICE_CONTROLLER 0x4
#define FILE_DEVICE_DISK 0x7
#define FILE_DEVICE_DISK_FILE_SYSTEM 0x8
#define FILE_DEVICE_FILE_SYSTEM 0x9
#define FILE_DEVICE_KEYBOARD 0xB
#define FILE_DEVICE_MOUSE 0xF
#define FILE_DEVICE_NAMED_PIPE 0x11
#define FILE_DEVICE_NETWORK 0x12
#define FILE_DEVICE_NETWORK_FILE_SYSTEM 0x14
#define FILE_DEVICE_NULL 0x15
#define FILE_DEVICE_PHYSICAL_NETCARD 0x17
#define FILE_DEVICE_SERIAL_PORT 0x1B
#define FILE_DEVICE_TRANSPORT 0x21
#define FILE_DEVICE_UNKNOWN 0x22
#define FILE_DEVICE_VIDEO 0x23
#define FILE_DEVICE_VIRTUAL_DISK 0x24
#define FILE_DEVICE_BUS_EXTENDER 0x2A
#define FILE_DEVICE_MASS_STORAGE 0x2D
#define FILE_DEVICE_KS 0x2F
#define FILE_DEVICE_ACPI 0x32
#define FILE_DEVICE_SECURE_OPEN 0x100
#define FILE_REMOVABLE_MEDIA 0x1
#define DO_VERIFY_VOLUME 0x2
#define DO_BUFFERED_IO 0x4
#define DO_EXCLUSIVE 0x8
#define DO_DIRECT_IO 0x10
#define DO_DEVICE_INITIALIZING 0x80
#define DO_POWER_PAGABLE 0x2000
#define DO_POWER_INRUSH 0x4000
#define SL_PENDING_RETURNED 0x1
#define SL_INVOKE_ON_CANCEL 0x20
#define SL_INVOKE_ON_SUCCESS 0x40
#define SL_INVOKE_ON_ERROR 0x80
#define SL_FORCE_ACCESS_CHECK 0x1
#define SL_OPEN_PAGING_FILE 0x2
#define SL_OPEN_TARGET_DIRECTORY 0x4
#define SL_CASE_SENSITIVE 0x80
#define SL_OVERRIDE_VERIFY_VOLUME 0x2
#define SL_WRITE_THROUGH 0x4
#define SL_RESTART_SCAN 0x1
#define SL_RETURN_SINGLE_ENTRY 0x2
#define SL_INDEX_SPECIFIED 0x4
#define MDL_MAPPED_TO_SYSTEM_VA 0x1
#define MDL_PAGES_LOCKED 0x2
#define MDL_SOURCE_IS_NONPAGED_POOL 0x4
#define MDL_PARTIAL 0x10
#define MDL_MAPPING_CAN_FAIL 0x2000
#define MdlMappingNoWrite 0x80000000
#define MdlMappingNoExecute 0x40000000
#define POOL_FLAG_USE_QUOTA 0x1ULL
#define POOL_FLAG_UNINITIALIZED 0x2ULL
#define POOL_FLAG_SESSION 0x4ULL
#define POOL_FLAG_CACHE_ALIGNED 0x8ULL
#define POOL_FLAG_RAISE_ON_FAILURE 0x20ULL
#define POOL_FLAG_NON_PAGED 0x40ULL
#define POOL_FLAG_NON_PAGED_EXECUTE 0x80ULL
#define POOL_FLAG_PAGED 0x100ULL
#define POOL_FLAG_SPECIAL_POOL 0x100000000ULL
#define POOL_QUOTA_FAIL_INSTEAD_OF_RAISE 0x8
#define POOL_RAISE_IF_ALLOCATION_FAILURE 0x10
#define POOL_NX_ALLOCATION 0x200
#define POOL_ZERO_ALLOCATION 0x400
#define OBJ_INHERIT 0x2
#define OBJ_PERMANENT 0x10
#define OBJ_EXCLUSIVE 0x20
#define OBJ_CASE_INSENSITIVE 0x40
#define OBJ_OPENIF 0x80
#define OBJ_OPENLINK 0x100
#define OBJ_KERNEL_HANDLE 0x200
#define OBJ_FORCE_ACCESS_CHECK 0x400
#define OBJ_DONT_REPARSE 0x1000
#define PAGE_NOACCESS 0x1
#define PAGE_READONLY 0x2
#define PAGE_READWRITE 0x4
#define PAGE_WRITECOPY 0x8
#define PAGE_EXECUTE 0x10
#define PAGE_EXECUTE_READ 0x20
#define PAGE_EXECUTE_READWRITE 0x40
#define PAGE_EXECUTE_WRITECOPY 0x80
#define PAGE_GUARD 0x100
#define PAGE_NOCACHE 0x200
#define PAGE_WRITECOMBINE 0x400
#define MEM_COMMIT 0x1000
#define MEM_RESERVE 0x2000
#define MEM_DECOMMIT 0x4000
#define MEM_RELEASE 0x8000
#define SEC_COMMIT 0x8000000
#define SEC_IMAGE 0x1000000

/* Access masks */
#define DELETE 0x10000
#define READ_CONTROL 0x20000
#define WRITE_DAC 0x40000
#define WRITE_OWNER 0x80000
#define SYNCHRONIZE 0x100000
#define STANDARD_RIGHTS_REQUIRED 0xF0000
#define STANDARD_RIGHTS_READ 0x20000
#define STANDARD_RIGHTS_ALL 0x1F0000
#define ACCESS_SYSTEM_SECURITY 0x1000000
#define MAXIMUM_ALLOWED 0x2000000
#define GENERIC_READ 0x80000000
#define GENERIC_WRITE 0x40000000
#define GENERIC_EXECUTE 0x20000000
#define GENERIC_ALL 0x10000000
#define PROCESS_TERMINATE 0x1
#define PROCESS_CREATE_THREAD 0x2
#define PROCESS_VM_OPERATION 0x8
#define PROCESS_VM_READ 0x10
#define PROCESS_VM_WRITE 0x20
#define PROCESS_DUP_HANDLE 0x40
#define PROCESS_CREATE_PROCESS 0x80
#define PROCESS_SET_QUOTA 0x100
#define PROCESS_SET_INFORMATION 0x200
#define PROCESS_QUERY_INFORMATION 0x400
#define PROCESS_SUSPEND_RESUME 0x800
#define PROCESS_QUERY_LIMITED_INFORMATION 0x1000
#define PROCESS_ALL_ACCESS 0x1FFFFF
#define THREAD_TERMINATE 0x1
#define THREAD_SUSPEND_RESUME 0x2
#define THREAD_GET_CONTEXT 0x8
#define THREAD_SET_CONTEXT 0x10
#define THREAD_SET_INFORMATION 0x20
#define THREAD_QUERY_INFORMATION 0x40
#define THREAD_SET_THREAD_TOKEN 0x80
#define THREAD_IMPERSONATE 0x100
#define THREAD_DIRECT_IMPERSONATION 0x200
#define THREAD_SET_LIMITED_INFORMATION 0x400
#define THREAD_QUERY_LIMITED_INFORMATION 0x800
#define THREAD_ALL_ACCESS 0x1FFFFF
#define FILE_READ_DATA 0x1
#define FILE_LIST_DIRECTORY 0x1
#define FILE_WRITE_DATA 0x2
#define FILE_APPEND_DATA 0x4
#define FILE_READ_EA 0x8
#define FILE_WRITE_EA 0x10
#define FILE_EXECUTE 0x20
#define FILE_TRAVERSE 0x20
#define FILE_DELETE_CHILD 0x40
#define FILE_READ_ATTRIBUTES 0x80
#define FILE_WRITE_ATTRIBUTES 0x100
#define FILE_ALL_ACCESS 0x1F01FF
#define FILE_GENERIC_READ 0x120089
#define FILE_GENERIC_WRITE 0x120116
#define FILE_GENERIC_EXECUTE 0x1200A0
#define KEY_QUERY_VALUE 0x1
#define KEY_SET_VALUE 0x2
#define KEY_CREATE_SUB_KEY 0x4
#define KEY_ENUMERATE_SUB_KEYS 0x8
#define KEY_NOTIFY 0x10
#define KEY_READ 0x20019
#define KEY_WRITE 0x20006
#define KEY_ALL_ACCESS 0xF003F
#define SECTION_QUERY 0x1
#define SECTION_MAP_WRITE 0x2
#define SECTION_MAP_READ 0x4
#define SECTION_MAP_EXECUTE 0x8
#define SECTION_ALL_ACCESS 0xF001F
#define EVENT_MODIFY_STATE 0x2
#define EVENT_ALL_ACCESS 0x1F0003
#define TOKEN_DUPLICATE 0x2
#define TOKEN_QUERY 0x8
#define TOKEN_ALL_ACCESS 0xF01FF

/* Files and the registry */
#define FILE_SUPERSEDE 0
#define FILE_OPEN 1
#define FILE_CREATE 2
#define FILE_OPEN_IF 3
#define FILE_OVERWRITE 4
#define FILE_OVERWRITE_IF 5
#define FILE_SUPERSEDED 0
#define FILE_OPENED 1
#define FILE_CREATED 2
#define FILE_OVERWRITTEN 3
#define REG_NONE 0
#define REG_SZ 1
#define REG_EXPAND_SZ 2
#define REG_BINARY 3
#define REG_DWORD 4
#define REG_LINK 6
#define REG_MULTI_SZ 7
#define REG_QWORD 11
#define REG_OPTION_NON_VOLATILE 0
#define REG_OPTION_VOLATILE 1
#define RTL_REGISTRY_ABSOLUTE 0
#define RTL_REGISTRY_SERVICES 1
#define FILE_DIRECTORY_FILE 0x1
#define FILE_WRITE_THROUGH 0x2
#define FILE_SEQUENTIAL_ONLY 0x4
#define FILE_NO_INTERMEDIATE_BUFFERING 0x8
#define FILE_SYNCHRONOUS_IO_ALERT 0x10
#define FILE_SYNCHRONOUS_IO_NONALERT 0x20
#define FILE_NON_DIRECTORY_FILE 0x40
#define FILE_COMPLETE_IF_OPLOCKED 0x100
#define FILE_RANDOM_ACCESS 0x800
#define FILE_DELETE_ON_CLOSE 0x1000
#define FILE_OPEN_BY_FILE_ID 0x2000
#define FILE_OPEN_FOR_BACKUP_INTENT 0x4000
#define FILE_OPEN_REPARSE_POINT 0x200000
#define FILE_SHARE_READ 0x1
#define FILE_SHARE_WRITE 0x2
#define FILE_SHARE_DELETE 0x4
#define FILE_ATTRIBUTE_READONLY 0x1
#define FILE_ATTRIBUTE_HIDDEN 0x2
#define FILE_ATTRIBUTE_SYSTEM 0x4
#define FILE_ATTRIBUTE_DIRECTORY 0x10
#define FILE_ATTRIBUTE_ARCHIVE 0x20
#define FILE_ATTRIBUTE_NORMAL 0x80
#define FILE_ATTRIBUTE_TEMPORARY 0x100
#define FILE_ATTRIBUTE_REPARSE_POINT 0x400
#define FO_SYNCHRONOUS_IO 0x2
#define FO_NO_INTERMEDIATE_BUFFERING 0x8
#define FO_NAMED_PIPE 0x80
#define FO_STREAM_FILE 0x100
#define FO_CLEANUP_COMPLETE 0x4000
#define FO_VOLUME_OPEN 0x400000
#define IO_FORCE_ACCESS_CHECK 0x1
#define IO_NO_PARAMETER_CHECKING 0x100
#define IO_IGNORE_SHARE_ACCESS_CHECK 0x800
#define RTL_REGISTRY_HANDLE 0x40000000
#define RTL_REGISTRY_OPTIONAL 0x80000000
#define RTL_QUERY_REGISTRY_SUBKEY 0x1
#define RTL_QUERY_REGISTRY_REQUIRED 0x4
#define RTL_QUERY_REGISTRY_NOEXPAND 0x10
#define RTL_QUERY_REGISTRY_DIRECT 0x20
#define RTL_QUERY_REGISTRY_TYPECHECK 0x100
#define RTL_QUERY_REGISTRY_TYPECHECK_SHIFT 24
#define OB_OPERATION_HANDLE_CREATE 0x1
#define OB_OPERATION_HANDLE_DUPLICATE 0x2
#define OB_FLT_REGISTRATION_VERSION 0x100
#define CmResourceTypePort 0x1
#define CmResourceTypeInterrupt 0x2
#define CmResourceTypeMemory 0x3
#define CmResourceTypeDma 0x4
#define DPFLTR_ERROR_LEVEL 0x0
#define DPFLTR_WARNING_LEVEL 0x1
#define DPFLTR_TRACE_LEVEL 0x2
#define DPFLTR_INFO_LEVEL 0x3

/* Storage control codes */
#define IOCTL_DISK_BASE 0x7
#define IOCTL_DISK_GET_DRIVE_GEOMETRY 0x70000
#define IOCTL_DISK_GET_DRIVE_GEOMETRY_EX 0x700A0
#define IOCTL_DISK_GET_PARTITION_INFO 0x74004
#define IOCTL_DISK_GET_PARTITION_INFO_EX 0x70048
#define IOCTL_DISK_SET_PARTITION_INFO 0x7C008
#define IOCTL_DISK_GET_DRIVE_LAYOUT 0x7400C
#define IOCTL_DISK_GET_DRIVE_LAYOUT_EX 0x70050
#define IOCTL_DISK_GET_LENGTH_INFO 0x7405C
#define IOCTL_DISK_IS_WRITABLE 0x70024
#define IOCTL_DISK_VERIFY 0x70014
#define IOCTL_DISK_CHECK_VERIFY 0x74800
#define IOCTL_DISK_MEDIA_REMOVAL 0x74804
#define IOCTL_DISK_GET_MEDIA_TYPES 0x70C00
#define IOCTL_STORAGE_BASE 0x2D
#define IOCTL_STORAGE_CHECK_VERIFY 0x2D4800
#define IOCTL_STORAGE_CHECK_VERIFY2 0x2D0800
#define IOCTL_STORAGE_MEDIA_REMOVAL 0x2D4804
#define IOCTL_STORAGE_EJECT_MEDIA 0x2D4808
#define IOCTL_STORAGE_GET_MEDIA_TYPES_EX 0x2D0C04
#define IOCTL_STORAGE_GET_HOTPLUG_INFO 0x2D0C14
#define IOCTL_STORAGE_GET_DEVICE_NUMBER 0x2D1080
#define IOCTL_STORAGE_QUERY_PROPERTY 0x2D1400
#define IOCTL_MOUNTDEV_QUERY_UNIQUE_ID 0x4D0000
#define IOCTL_MOUNTDEV_QUERY_DEVICE_NAME 0x4D0008
#define IOCTL_MOUNTDEV_QUERY_SUGGESTED_LINK_NAME 0x4D000C
#define IOCTL_MOUNTDEV_LINK_CREATED 0x4D0010
#define IOCTL_MOUNTDEV_LINK_DELETED 0x4D0014
#define IOCTL_MOUNTDEV_QUERY_STABLE_GUID 0x4D0018
#define IOCTL_VOLUME_GET_VOLUME_DISK_EXTENTS 0x560000
#define IOCTL_SCSI_PASS_THROUGH 0x4D004
#define IOCTL_SCSI_PASS_THROUGH_DIRECT 0x4D014
#define IOCTL_SCSI_MINIPORT 0x4D008
#define IOCTL_SCSI_GET_ADDRESS 0x41018

typedef CCHAR KPROCESSOR_MODE;
typedef ULONG_PTR KSPIN_LOCK, *PKSPIN_LOCK, PFN_NUMBER, *PPFN_NUMBER, EX_PUSH_LOCK, *PEX_PUSH_LOCK, ERESOURCE_THREAD,
    POOL_FLAGS;
typedef LONG EX_SPIN_LOCK, *PEX_SPIN_LOCK;
typedef enum _MODE { KernelMode, UserMode, MaximumMode } MODE, *PMODE;
typedef enum _POOL_TYPE {
    NonPagedPool, NonPagedPoolExecute = 0, PagedPool, NonPagedPoolMustSucceed, DontUseThisType,
    NonPagedPoolCacheAligned, PagedPoolCacheAligned, NonPagedPoolCacheAlignedMustS, MaxPoolType,
    NonPagedPoolSession = 32, PagedPoolSession, NonPagedPoolNx = 512, NonPagedPoolNxCacheAligned = 516,
    NonPagedPoolSessionNx = 544
} POOL_TYPE, *PPOOL_TYPE;
typedef enum _EX_POOL_PRIORITY {
    LowPoolPriority, NormalPoolPriority = 16, HighPoolPriority = 32
} EX_POOL_PRIORITY, *PEX_POOL_PRIORITY;
typedef enum _MM_PAGE_PRIORITY {
    LowPagePriority, NormalPagePriority = 16, HighPagePriority = 32
} MM_PAGE_PRIORITY, *PMM_PAGE_PRIORITY;
typedef enum _LOCK_OPERATION { IoReadAccess, IoWriteAccess, IoModifyAccess } LOCK_OPERATION, *PLOCK_OPERATION;
typedef enum _MEMORY_CACHING_TYPE { MmNonCached, MmCached, MmWriteCombined } MEMORY_CACHING_TYPE, *PMEMORY_CACHING_TYPE;
typedef enum _EVENT_TYPE { NotificationEvent, SynchronizationEvent } EVENT_TYPE, *PEVENT_TYPE;
typedef enum _TIMER_TYPE { NotificationTimer, SynchronizationTimer } TIMER_TYPE, *PTIMER_TYPE;
typedef enum _WAIT_TYPE { WaitAll, WaitAny } WAIT_TYPE, *PWAIT_TYPE;
typedef enum _KWAIT_REASON {
    Executive, FreePage, PageIn, PoolAllocation, DelayExecution, Suspended, UserRequest
} KWAIT_REASON, *PKWAIT_REASON;
typedef enum _WORK_QUEUE_TYPE {
    CriticalWorkQueue, DelayedWorkQueue, HyperCriticalWorkQueue
} WORK_QUEUE_TYPE, *PWORK_QUEUE_TYPE;
typedef enum _SECTION_INHERIT { ViewShare = 1, ViewUnmap } SECTION_INHERIT, *PSECTION_INHERIT;
typedef enum _SYSTEM_POWER_STATE {
    PowerSystemUnspecified, PowerSystemWorking, PowerSystemSleeping1, PowerSystemSleeping2, PowerSystemSleeping3,
    PowerSystemHibernate, PowerSystemShutdown, PowerSystemMaximum
} SYSTEM_POWER_STATE, *PSYSTEM_POWER_STATE;
typedef enum _DEVICE_POWER_STATE {
    PowerDeviceUnspecified, PowerDeviceD0, PowerDeviceD1, PowerDeviceD2, PowerDeviceD3, PowerDeviceMaximum
} DEVICE_POWER_STATE, *PDEVICE_POWER_STATE;
typedef enum _POWER_STATE_TYPE { SystemPowerState, DevicePowerState } POWER_STATE_TYPE, *PPOWER_STATE_TYPE;
typedef enum _POWER_ACTION {
    PowerActionNone, PowerActionReserved, PowerActionSleep, PowerActionHibernate, PowerActionShutdown,
    PowerActionShutdownReset, PowerActionShutdownOff, PowerActionWarmEject
} POWER_ACTION, *PPOWER_ACTION;
typedef enum _DEVICE_RELATION_TYPE {
    BusRelations, EjectionRelations, PowerRelations, RemovalRelations, TargetDeviceRelation, SingleBusRelations,
    TransportRelations
} DEVICE_RELATION_TYPE, *PDEVICE_RELATION_TYPE;
typedef enum _BUS_QUERY_ID_TYPE {
    BusQueryDeviceID, BusQueryHardwareIDs, BusQueryCompatibleIDs, BusQueryInstanceID, BusQueryDeviceSerialNumber,
    BusQueryContainerID
} BUS_QUERY_ID_TYPE, *PBUS_QUERY_ID_TYPE;
typedef enum _DEVICE_USAGE_NOTIFICATION_TYPE {
    DeviceUsageTypeUndefined, DeviceUsageTypePaging, DeviceUsageTypeHibernation, DeviceUsageTypeDumpFile
} DEVICE_USAGE_NOTIFICATION_TYPE, *PDEVICE_USAGE_NOTIFICATION_TYPE;
typedef enum _FILE_INFORMATION_CLASS {
    FileDirectoryInformation = 1, FileFullDirectoryInformation, FileBothDirectoryInformation, FileBasicInformation,
    FileStandardInformation, FileInternalInformation, FileEaInformation, FileAccessInformation, FileNameInformation,
    FileRenameInformation, FileLinkInformation, FileNamesInformation, FileDispositionInformation,
    FilePositionInformation, FileFullEaInformation, FileModeInformation, FileAlignmentInformation, FileAllInformation,
    FileAllocationInformation, FileEndOfFileInformation, FileAlternateNameInformation, FileStreamInformation,
    FilePipeInformation, FilePipeLocalInformation, FilePipeRemoteInformation, FileMailslotQueryInformation,
    FileMailslotSetInformation, FileCompressionInformation, FileObjectIdInformation, FileCompletionInformation,
    FileMoveClusterInformation, FileQuotaInformation, FileReparsePointInformation, FileNetworkOpenInformation,
    FileAttributeTagInformation, FileTrackingInformation, FileIdBothDirectoryInformation,
    FileIdFullDirectoryInformation, FileValidDataLengthInformation, FileShortNameInformation,
    FileHardLinkInformation = 46, FileNormalizedNameInformation = 48, FileStandardLinkInformation = 54,
    FileRemoteProtocolInformation, FileIdInformation = 59, FileIdExtdDirectoryInformation,
    FileIdExtdBothDirectoryInformation = 63, FileDispositionInformationEx, FileRenameInformationEx,
    FileStatInformation = 68, FileLinkInformationEx = 72
} FILE_INFORMATION_CLASS, *PFILE_INFORMATION_CLASS;
typedef enum _FSINFOCLASS {
    FileFsVolumeInformation = 1, FileFsLabelInformation, FileFsSizeInformation, FileFsDeviceInformation,
    FileFsAttributeInformation, FileFsControlInformation, FileFsFullSizeInformation, FileFsObjectIdInformation,
    FileFsDriverPathInformation, FileFsVolumeFlagsInformation, FileFsSectorSizeInformation
} FSINFOCLASS, *PFSINFOCLASS;
typedef FSINFOCLASS FS_INFORMATION_CLASS, *PFS_INFORMATION_CLASS;
typedef enum _KEY_INFORMATION_CLASS {
    KeyBasicInformation, KeyNodeInformation, KeyFullInformation, KeyNameInformation, KeyCachedInformation,
    KeyFlagsInformation
} KEY_INFORMATION_CLASS, *PKEY_INFORMATION_CLASS;
typedef enum _KEY_VALUE_INFORMATION_CLASS {
    KeyValueBasicInformation, KeyValueFullInformation, KeyValuePartialInformation, KeyValueFullInformationAlign64,
    KeyValuePartialInformationAlign64
} KEY_VALUE_INFORMATION_CLASS, *PKEY_VALUE_INFORMATION_CLASS;

/* Objects that drivers do not look inside */
typedef struct _KEVENT { ULONG64 Opaque[3]; } KEVENT, *PKEVENT;
typedef struct _KSEMAPHORE { ULONG64 Opaque[4]; } KSEMAPHORE, *PKSEMAPHORE;
typedef struct _KMUTANT { ULONG64 Opaque[7]; } KMUTANT, *PKMUTANT;
typedef struct _KTIMER { ULONG64 Opaque[8]; } KTIMER, *PKTIMER;
typedef struct _KDPC { ULONG64 Opaque[8]; } KDPC, *PKDPC;
typedef struct _KAPC { ULONG64 Opaque[11]; } KAPC, *PKAPC;
typedef struct _KQUEUE { ULONG64 Opaque[8]; } KQUEUE, *PKQUEUE;
typedef struct _KAPC_STATE { ULONG64 Opaque[6]; } KAPC_STATE, *PKAPC_STATE;
typedef struct _KLOCK_QUEUE_HANDLE { ULONG64 Opaque[3]; } KLOCK_QUEUE_HANDLE, *PKLOCK_QUEUE_HANDLE;
typedef struct _KDEVICE_QUEUE { ULONG64 Opaque[5]; } KDEVICE_QUEUE, *PKDEVICE_QUEUE;
typedef struct _KDEVICE_QUEUE_ENTRY { ULONG64 Opaque[3]; } KDEVICE_QUEUE_ENTRY, *PKDEVICE_QUEUE_ENTRY;
typedef struct _FAST_MUTEX { ULONG64 Opaque[7]; } FAST_MUTEX, *PFAST_MUTEX;
typedef struct _ERESOURCE { ULONG64 Opaque[13]; } ERESOURCE, *PERESOURCE;
typedef struct _EX_RUNDOWN_REF { ULONG64 Opaque[1]; } EX_RUNDOWN_REF, *PEX_RUNDOWN_REF;
typedef struct _IO_REMOVE_LOCK { ULONG64 Opaque[4]; } IO_REMOVE_LOCK, *PIO_REMOVE_LOCK;
typedef struct _IO_CSQ { ULONG64 Opaque[8]; } IO_CSQ, *PIO_CSQ;
typedef struct _IO_CSQ_IRP_CONTEXT { ULONG64 Opaque[3]; } IO_CSQ_IRP_CONTEXT, *PIO_CSQ_IRP_CONTEXT;
typedef struct __declspec(align(16)) _LOOKASIDE_LIST_EX { ULONG64 Opaque[12]; } LOOKASIDE_LIST_EX, *PLOOKASIDE_LIST_EX;
typedef struct _WORK_QUEUE_ITEM { ULONG64 Opaque[4]; } WORK_QUEUE_ITEM, *PWORK_QUEUE_ITEM;
typedef struct _RTL_AVL_TABLE { ULONG64 Opaque[13]; } RTL_AVL_TABLE, *PRTL_AVL_TABLE;
typedef struct _RTL_GENERIC_TABLE { ULONG64 Opaque[9]; } RTL_GENERIC_TABLE, *PRTL_GENERIC_TABLE;
typedef struct _SHARE_ACCESS { ULONG Opaque[7]; } SHARE_ACCESS, *PSHARE_ACCESS;
typedef struct __declspec(align(64)) _NPAGED_LOOKASIDE_LIST {
    ULONG64 Opaque[16];
} NPAGED_LOOKASIDE_LIST, *PNPAGED_LOOKASIDE_LIST;
typedef struct __declspec(align(64)) _PAGED_LOOKASIDE_LIST {
    ULONG64 Opaque[16];
} PAGED_LOOKASIDE_LIST, *PPAGED_LOOKASIDE_LIST;
typedef KMUTANT KMUTEX, *PKMUTEX, *PRKMUTEX;
typedef FAST_MUTEX KGUARDED_MUTEX, *PKGUARDED_MUTEX;
typedef KEVENT *PRKEVENT;
typedef KDPC *PRKDPC;
typedef KAPC_STATE *PRKAPC_STATE;
typedef struct _KPROCESS *PEPROCESS, *PKPROCESS, *PRKPROCESS;
typedef struct _KTHREAD *PETHREAD, *PKTHREAD, *PRKTHREAD;
typedef void *PACCESS_TOKEN;
typedef struct _OBJECT_TYPE *POBJECT_TYPE;
typedef struct _IO_WORKITEM *PIO_WORKITEM;
typedef struct _KINTERRUPT *PKINTERRUPT;
typedef struct _CALLBACK_OBJECT *PCALLBACK_OBJECT;
typedef struct _ACCESS_STATE *PACCESS_STATE;
typedef struct _EX_TIMER *PEX_TIMER;
typedef struct _DMA_ADAPTER *PDMA_ADAPTER;
typedef struct _IO_ERROR_LOG_PACKET *PIO_ERROR_LOG_PACKET;
typedef struct _IRP IRP, *PIRP;
typedef struct _DEVICE_OBJECT DEVICE_OBJECT, *PDEVICE_OBJECT;
typedef struct _DRIVER_OBJECT DRIVER_OBJECT, *PDRIVER_OBJECT;
typedef struct _FILE_OBJECT FILE_OBJECT, *PFILE_OBJECT;

/* Callback roles */
typedef NTSTATUS DRIVER_INITIALIZE(PDRIVER_OBJECT DriverObject, PUNICODE_STRING RegistryPath);
    typedef DRIVER_INITIALIZE *PDRIVER_INITIALIZE;
typedef NTSTATUS DRIVER_ADD_DEVICE(PDRIVER_OBJECT DriverObject, PDEVICE_OBJECT PhysicalDeviceObject);
    typedef DRIVER_ADD_DEVICE *PDRIVER_ADD_DEVICE;
typedef NTSTATUS DRIVER_DISPATCH(PDEVICE_OBJECT DeviceObject, PIRP Irp); typedef DRIVER_DISPATCH *PDRIVER_DISPATCH;
typedef NTSTATUS DRIVER_DISPATCH_PAGED(PDEVICE_OBJECT DeviceObject, PIRP Irp);
    typedef DRIVER_DISPATCH_PAGED *PDRIVER_DISPATCH_PAGED;
typedef NTSTATUS DRIVER_DISPATCH_RAISED(PDEVICE_OBJECT DeviceObject, PIRP Irp);
    typedef DRIVER_DISPATCH_RAISED *PDRIVER_DISPATCH_RAISED;
typedef void DRIVER_CANCEL(PDEVICE_OBJECT DeviceObject, PIRP Irp); typedef DRIVER_CANCEL *PDRIVER_CANCEL;
typedef void DRIVER_STARTIO(PDEVICE_OBJECT DeviceObject, PIRP Irp); typedef DRIVER_STARTIO *PDRIVER_STARTIO;
typedef void DRIVER_UNLOAD(PDRIVER_OBJECT DriverObject); typedef DRIVER_UNLOAD *PDRIVER_UNLOAD;
typedef NTSTATUS IO_COMPLETION_ROUTINE(PDEVICE_OBJECT DeviceObject, PIRP Irp, PVOID Context);
    typedef IO_COMPLETION_ROUTINE *PIO_COMPLETION_ROUTINE;
typedef void IO_WORKITEM_ROUTINE(PDEVICE_OBJECT DeviceObject, PVOID Context);
    typedef IO_WORKITEM_ROUTINE *PIO_WORKITEM_ROUTINE;
typedef void IO_TIMER_ROUTINE(PDEVICE_OBJECT DeviceObject, PVOID Context); typedef IO_TIMER_ROUTINE *PIO_TIMER_ROUTINE;
typedef void IO_WORKITEM_ROUTINE_EX(PVOID IoObject, PVOID Context, PIO_WORKITEM IoWorkItem);
    typedef IO_WORKITEM_ROUTINE_EX *PIO_WORKITEM_ROUTINE_EX;
typedef void IO_DPC_ROUTINE(PKDPC Dpc, PDEVICE_OBJECT DeviceObject, PIRP Irp, PVOID Context);
    typedef IO_DPC_ROUTINE *PIO_DPC_ROUTINE;
typedef void KDEFERRED_ROUTINE(PKDPC Dpc, PVOID DeferredContext, PVOID SystemArgument1, PVOID SystemArgument2);
    typedef KDEFERRED_ROUTINE *PKDEFERRED_ROUTINE;
typedef BOOLEAN KSERVICE_ROUTINE(PKINTERRUPT Interrupt, PVOID ServiceContext);
    typedef KSERVICE_ROUTINE *PKSERVICE_ROUTINE;
typedef BOOLEAN KSYNCHRONIZE_ROUTINE(PVOID SynchronizeContext); typedef KSYNCHRONIZE_ROUTINE *PKSYNCHRONIZE_ROUTINE;
typedef void KSTART_ROUTINE(PVOID StartContext); typedef KSTART_ROUTINE *PKSTART_ROUTINE;
typedef void WORKER_THREAD_ROUTINE(PVOID Parameter); typedef WORKER_THREAD_ROUTINE *PWORKER_THREAD_ROUTINE;
typedef void EXT_CALLBACK(PEX_TIMER Timer, PVOID Context); typedef EXT_CALLBACK *PEXT_CALLBACK;
typedef NTSTATUS EX_CALLBACK_FUNCTION(PVOID CallbackContext, PVOID Argument1, PVOID Argument2);
    typedef EX_CALLBACK_FUNCTION *PEX_CALLBACK_FUNCTION;
typedef BOOLEAN FAST_IO_DEVICE_CONTROL(PFILE_OBJECT FileObject, BOOLEAN Wait, PVOID InputBuffer,
    ULONG InputBufferLength, PVOID OutputBuffer, ULONG OutputBufferLength, ULONG IoControlCode,
    PIO_STATUS_BLOCK IoStatus, PDEVICE_OBJECT DeviceObject); typedef FAST_IO_DEVICE_CONTROL *PFAST_IO_DEVICE_CONTROL;
typedef BOOLEAN FAST_IO_READ(PFILE_OBJECT FileObject, PLARGE_INTEGER FileOffset, ULONG Length, BOOLEAN Wait,
    ULONG LockKey, PVOID Buffer, PIO_STATUS_BLOCK IoStatus, PDEVICE_OBJECT DeviceObject);
    typedef FAST_IO_READ *PFAST_IO_READ;
typedef BOOLEAN FAST_IO_WRITE(PFILE_OBJECT FileObject, PLARGE_INTEGER FileOffset, ULONG Length, BOOLEAN Wait,
    ULONG LockKey, PVOID Buffer, PIO_STATUS_BLOCK IoStatus, PDEVICE_OBJECT DeviceObject);
    typedef FAST_IO_WRITE *PFAST_IO_WRITE;

/* Requests, devices and files. Fields named Pad are the padding that pointer alignment inserts. */
typedef struct _MDL {
    struct _MDL *Next; CSHORT Size, MdlFlags; PEPROCESS Process; PVOID MappedSystemVa, StartVa;
    ULONG ByteCount, ByteOffset;
} MDL, *PMDL;
typedef struct _VPB {
    CSHORT Type, Size; USHORT Flags, VolumeLabelLength; PDEVICE_OBJECT DeviceObject, RealDevice;
    ULONG SerialNumber, ReferenceCount; WCHAR VolumeLabel[32];
} VPB, *PVPB;
typedef struct _SECTION_OBJECT_POINTERS {
    PVOID DataSectionObject, SharedCacheMap, ImageSectionObject;
} SECTION_OBJECT_POINTERS, *PSECTION_OBJECT_POINTERS;
typedef struct _IO_SECURITY_CONTEXT {
    PVOID SecurityQos; PACCESS_STATE AccessState; ACCESS_MASK DesiredAccess; ULONG FullCreateOptions;
} IO_SECURITY_CONTEXT, *PIO_SECURITY_CONTEXT;
typedef union _POWER_STATE {
    SYSTEM_POWER_STATE SystemState; DEVICE_POWER_STATE DeviceState;
} POWER_STATE, *PPOWER_STATE;
typedef struct _DEVICE_RELATIONS { ULONG Count; PDEVICE_OBJECT Objects[1]; } DEVICE_RELATIONS, *PDEVICE_RELATIONS;
typedef struct _INTERFACE {
    USHORT Size, Version; PVOID Context, InterfaceReference, InterfaceDereference;
} INTERFACE, *PINTERFACE;
typedef struct _IO_STACK_LOCATION {
    UCHAR MajorFunction, MinorFunction, Flags, Control;
    union {
        struct {
            PIO_SECURITY_CONTEXT SecurityContext; ULONG Options, Pad0; USHORT FileAttributes, ShareAccess;
            ULONG Pad1, EaLength;
        } Create;
        struct { ULONG Length, Pad0, Key, Flags; LARGE_INTEGER ByteOffset; } Read;
        struct { ULONG Length, Pad0, Key, Flags; LARGE_INTEGER ByteOffset; } Write;
        struct {
            ULONG Length; PUNICODE_STRING FileName; FILE_INFORMATION_CLASS FileInformationClass; ULONG Pad0, FileIndex;
        } QueryDirectory;
        struct { ULONG Length, Pad0, CompletionFilter; } NotifyDirectory;
        struct { ULONG Length, Pad0; FILE_INFORMATION_CLASS FileInformationClass; } QueryFile;
        struct {
            ULONG Length, Pad0; FILE_INFORMATION_CLASS FileInformationClass; PFILE_OBJECT FileObject;
            union { struct { BOOLEAN ReplaceIfExists, AdvanceOnly; }; ULONG ClusterCount; HANDLE DeleteHandle; };
        } SetFile;
        struct { ULONG Length; PVOID EaList; ULONG EaListLength, Pad0, EaIndex; } QueryEa;
        struct { ULONG Length; } SetEa;
        struct { ULONG Length, Pad0; FS_INFORMATION_CLASS FsInformationClass; } QueryVolume;
        struct { ULONG Length, Pad0; FS_INFORMATION_CLASS FsInformationClass; } SetVolume;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, FsControlCode; PVOID Type3InputBuffer;
        } FileSystemControl;
        struct { PLARGE_INTEGER Length; ULONG Key; LARGE_INTEGER ByteOffset; } LockControl;
        struct {
            ULONG OutputBufferLength, Pad0, InputBufferLength, Pad1, IoControlCode; PVOID Type3InputBuffer;
        } DeviceIoControl;
        struct { SECURITY_INFORMATION SecurityInformation; ULONG Pad0, Length; } QuerySecurity;
        struct { SECURITY_INFORMATION SecurityInformation; PSECURITY_DESCRIPTOR SecurityDescriptor; } SetSecurity;
        struct { PVPB Vpb; PDEVICE_OBJECT DeviceObject; } MountVolume;
        struct { PVPB Vpb; PDEVICE_OBJECT DeviceObject; } VerifyVolume;
        struct { struct _SCSI_REQUEST_BLOCK *Srb; } Scsi;
        struct { DEVICE_RELATION_TYPE Type; } QueryDeviceRelations;
        struct {
            const GUID *InterfaceType; USHORT Size, Version; PINTERFACE Interface; PVOID InterfaceSpecificData;
        } QueryInterface;
        struct { struct _DEVICE_CAPABILITIES *Capabilities; } DeviceCapabilities;
        struct { ULONG WhichSpace; PVOID Buffer; ULONG Offset, Pad0, Length; } ReadWriteConfig;
        struct { BUS_QUERY_ID_TYPE IdType; } QueryId;
        struct { BOOLEAN InPath, Reserved[3]; ULONG Pad0; DEVICE_USAGE_NOTIFICATION_TYPE Type; } UsageNotification;
        struct { SYSTEM_POWER_STATE PowerState; } WaitWake;
        struct {
            ULONG SystemContext, Pad0; POWER_STATE_TYPE Type; ULONG Pad1; POWER_STATE State; ULONG Pad2;
            POWER_ACTION ShutdownType;
        } Power;
        struct { struct _CM_RESOURCE_LIST *AllocatedResources, *AllocatedResourcesTranslated; } StartDevice;
        struct { ULONG_PTR ProviderId; PVOID DataPath; ULONG BufferSize; PVOID Buffer; } WMI;
        struct { PVOID Argument1, Argument2, Argument3, Argument4; } Others;
    } Parameters;
    PDEVICE_OBJECT DeviceObject; PFILE_OBJECT FileObject; PIO_COMPLETION_ROUTINE CompletionRoutine; PVOID Context;
} IO_STACK_LOCATION, *PIO_STACK_LOCATION;
typedef struct __declspec(align(16)) _IRP {
    CSHORT Type; USHORT Size; PMDL MdlAddress; ULONG Flags;
    union { PIRP MasterIrp; LONG IrpCount; PVOID SystemBuffer; } AssociatedIrp;
    LIST_ENTRY ThreadListEntry; IO_STATUS_BLOCK IoStatus; KPROCESSOR_MODE RequestorMode; BOOLEAN PendingReturned;
    CHAR StackCount, CurrentLocation; BOOLEAN Cancel; KIRQL CancelIrql; CCHAR ApcEnvironment; UCHAR AllocationFlags;
    PIO_STATUS_BLOCK UserIosb; PKEVENT UserEvent;
    union {
        struct { PVOID UserApcRoutine, UserApcContext; } AsynchronousParameters;
        LARGE_INTEGER AllocationSize;
    } Overlay;
    PDRIVER_CANCEL CancelRoutine; PVOID UserBuffer;
    union {
        struct {
            union { KDEVICE_QUEUE_ENTRY DeviceQueueEntry; PVOID DriverContext[4]; };
            PETHREAD Thread; PCHAR AuxiliaryBuffer; LIST_ENTRY ListEntry;
            union { PIO_STACK_LOCATION CurrentStackLocation; ULONG PacketType; };
            PFILE_OBJECT OriginalFileObject;
        } Overlay;
        KAPC Apc; PVOID CompletionKey;
    } Tail;
} IRP, *PIRP;
typedef struct __declspec(align(16)) _DEVICE_OBJECT {
    CSHORT Type; USHORT Size; LONG ReferenceCount; PDRIVER_OBJECT DriverObject;
    PDEVICE_OBJECT NextDevice, AttachedDevice; PIRP CurrentIrp; PVOID Timer; ULONG Flags, Characteristics; PVPB Vpb;
    PVOID DeviceExtension; DEVICE_TYPE DeviceType; CCHAR StackSize;
    union { LIST_ENTRY ListEntry; ULONG64 Wcb[9]; } Queue;
    ULONG AlignmentRequirement; KDEVICE_QUEUE DeviceQueue; KDPC Dpc; ULONG ActiveThreadCount;
    PSECURITY_DESCRIPTOR SecurityDescriptor; KEVENT DeviceLock; USHORT SectorSize, Spare1;
    struct _DEVOBJ_EXTENSION *DeviceObjectExtension; PVOID Reserved;
} DEVICE_OBJECT, *PDEVICE_OBJECT;
typedef struct _DRIVER_EXTENSION {
    PDRIVER_OBJECT DriverObject; PDRIVER_ADD_DEVICE AddDevice; ULONG Count; UNICODE_STRING ServiceKeyName;
} DRIVER_EXTENSION, *PDRIVER_EXTENSION;
typedef struct _FAST_IO_DISPATCH {
    ULONG SizeOfFastIoDispatch; PVOID FastIoCheckIfPossible; PFAST_IO_READ FastIoRead; PFAST_IO_WRITE FastIoWrite;
    PVOID FastIoQueryBasicInfo, FastIoQueryStandardInfo, FastIoLock, FastIoUnlockSingle, FastIoUnlockAll;
    PVOID FastIoUnlockAllByKey; PFAST_IO_DEVICE_CONTROL FastIoDeviceControl;
    PVOID AcquireFileForNtCreateSection, ReleaseFileForNtCreateSection, FastIoDetachDevice;
    PVOID FastIoQueryNetworkOpenInfo, AcquireForModWrite, MdlRead, MdlReadComplete, PrepareMdlWrite;
    PVOID MdlWriteComplete, FastIoReadCompressed, FastIoWriteCompressed, MdlReadCompleteCompressed;
    PVOID MdlWriteCompleteCompressed, FastIoQueryOpen, ReleaseForModWrite, AcquireForCcFlush, ReleaseForCcFlush;
} FAST_IO_DISPATCH, *PFAST_IO_DISPATCH;
typedef struct _DRIVER_OBJECT {
    CSHORT Type, Size; PDEVICE_OBJECT DeviceObject; ULONG Flags; PVOID DriverStart; ULONG DriverSize;
    PVOID DriverSection; PDRIVER_EXTENSION DriverExtension; UNICODE_STRING DriverName; PUNICODE_STRING HardwareDatabase;
    PFAST_IO_DISPATCH FastIoDispatch; PDRIVER_INITIALIZE DriverInit; PDRIVER_STARTIO DriverStartIo;
    PDRIVER_UNLOAD DriverUnload; PDRIVER_DISPATCH MajorFunction[28];
} DRIVER_OBJECT, *PDRIVER_OBJECT;
typedef struct _FILE_OBJECT {
    CSHORT Type, Size; PDEVICE_OBJECT DeviceObject; PVPB Vpb; PVOID FsContext, FsContext2;
    PSECTION_OBJECT_POINTERS SectionObjectPointer; PVOID PrivateCacheMap; NTSTATUS FinalStatus;
    PFILE_OBJECT RelatedFileObject; BOOLEAN LockOperation, DeletePending, ReadAccess, WriteAccess, DeleteAccess;
    BOOLEAN SharedRead, SharedWrite, SharedDelete; ULONG Flags; UNICODE_STRING FileName;
    LARGE_INTEGER CurrentByteOffset; ULONG Waiters, Busy; PVOID LastLock; KEVENT Lock, Event; PVOID CompletionContext;
    KSPIN_LOCK IrpListLock; LIST_ENTRY IrpList; PVOID FileObjectExtension;
} FILE_OBJECT, *PFILE_OBJECT;
typedef struct _SCATTER_GATHER_ELEMENT {
    PHYSICAL_ADDRESS Address; ULONG Length; ULONG_PTR Reserved;
} SCATTER_GATHER_ELEMENT, *PSCATTER_GATHER_ELEMENT;
typedef struct _SCATTER_GATHER_LIST {
    ULONG NumberOfElements; ULONG_PTR Reserved; SCATTER_GATHER_ELEMENT Elements[1];
} SCATTER_GATHER_LIST, *PSCATTER_GATHER_LIST;

/* Registry */
typedef struct _KEY_BASIC_INFORMATION {
    LARGE_INTEGER LastWriteTime; ULONG TitleIndex, NameLength; WCHAR Name[1];
} KEY_BASIC_INFORMATION, *PKEY_BASIC_INFORMATION;
typedef struct _KEY_NAME_INFORMATION { ULONG NameLength; WCHAR Name[1]; } KEY_NAME_INFORMATION, *PKEY_NAME_INFORMATION;
typedef struct _KEY_FULL_INFORMATION {
    LARGE_INTEGER LastWriteTime; ULONG TitleIndex, ClassOffset, ClassLength, SubKeys, MaxNameLen, MaxClassLen;
    ULONG Values, MaxValueNameLen, MaxValueDataLen; WCHAR Class[1];
} KEY_FULL_INFORMATION, *PKEY_FULL_INFORMATION;
typedef struct _KEY_VALUE_BASIC_INFORMATION {
    ULONG TitleIndex, Type, NameLength; WCHAR Name[1];
} KEY_VALUE_BASIC_INFORMATION, *PKEY_VALUE_BASIC_INFORMATION;
typedef struct _KEY_VALUE_FULL_INFORMATION {
    ULONG TitleIndex, Type, DataOffset, DataLength, NameLength; WCHAR Name[1];
} KEY_VALUE_FULL_INFORMATION, *PKEY_VALUE_FULL_INFORMATION;
typedef struct _KEY_VALUE_PARTIAL_INFORMATION {
    ULONG TitleIndex, Type, DataLength; UCHAR Data[1];
} KEY_VALUE_PARTIAL_INFORMATION, *PKEY_VALUE_PARTIAL_INFORMATION;
typedef struct _REG_SET_VALUE_KEY_INFORMATION {
    PVOID Object; PUNICODE_STRING ValueName; ULONG TitleIndex, Type; PVOID Data; ULONG DataSize;
    PVOID CallContext, ObjectContext, Reserved;
} REG_SET_VALUE_KEY_INFORMATION, *PREG_SET_VALUE_KEY_INFORMATION;
typedef struct _RTL_QUERY_REGISTRY_TABLE {
    PVOID QueryRoutine; ULONG Flags; PWSTR Name; PVOID EntryContext; ULONG DefaultType; PVOID DefaultData;
    ULONG DefaultLength;
} RTL_QUERY_REGISTRY_TABLE, *PRTL_QUERY_REGISTRY_TABLE;

/* Object, process and image notifications */
typedef ULONG OB_OPERATION;
typedef enum _OB_PREOP_CALLBACK_STATUS { OB_PREOP_SUCCESS } OB_PREOP_CALLBACK_STATUS, *POB_PREOP_CALLBACK_STATUS;
typedef struct _OB_PRE_CREATE_HANDLE_INFORMATION {
    ACCESS_MASK DesiredAccess, OriginalDesiredAccess;
} OB_PRE_CREATE_HANDLE_INFORMATION, *POB_PRE_CREATE_HANDLE_INFORMATION;
typedef struct _OB_PRE_DUPLICATE_HANDLE_INFORMATION {
    ACCESS_MASK DesiredAccess, OriginalDesiredAccess; PVOID SourceProcess, TargetProcess;
} OB_PRE_DUPLICATE_HANDLE_INFORMATION, *POB_PRE_DUPLICATE_HANDLE_INFORMATION;
typedef union _OB_PRE_OPERATION_PARAMETERS {
    OB_PRE_CREATE_HANDLE_INFORMATION CreateHandleInformation;
    OB_PRE_DUPLICATE_HANDLE_INFORMATION DuplicateHandleInformation;
} OB_PRE_OPERATION_PARAMETERS, *POB_PRE_OPERATION_PARAMETERS;
typedef struct _OB_PRE_OPERATION_INFORMATION {
    OB_OPERATION Operation;
    union { ULONG Flags; struct { ULONG KernelHandle : 1; ULONG Reserved : 31; }; };
    PVOID Object; POBJECT_TYPE ObjectType; PVOID CallContext; POB_PRE_OPERATION_PARAMETERS Parameters;
} OB_PRE_OPERATION_INFORMATION, *POB_PRE_OPERATION_INFORMATION;
typedef struct _OB_POST_OPERATION_INFORMATION {
    OB_OPERATION Operation;
    union { ULONG Flags; struct { ULONG KernelHandle : 1; ULONG Reserved : 31; }; };
    PVOID Object; POBJECT_TYPE ObjectType; PVOID CallContext; NTSTATUS ReturnStatus;
    union _OB_POST_OPERATION_PARAMETERS *Parameters;
} OB_POST_OPERATION_INFORMATION, *POB_POST_OPERATION_INFORMATION;
typedef OB_PREOP_CALLBACK_STATUS (*POB_PRE_OPERATION_CALLBACK)(PVOID Context, POB_PRE_OPERATION_INFORMATION Info);
typedef void (*POB_POST_OPERATION_CALLBACK)(PVOID Context, POB_POST_OPERATION_INFORMATION Info);
typedef struct _OB_OPERATION_REGISTRATION {
    POBJECT_TYPE *ObjectType; OB_OPERATION Operations; POB_PRE_OPERATION_CALLBACK PreOperation;
    POB_POST_OPERATION_CALLBACK PostOperation;
} OB_OPERATION_REGISTRATION, *POB_OPERATION_REGISTRATION;
typedef struct _OB_CALLBACK_REGISTRATION {
    USHORT Version, OperationRegistrationCount; UNICODE_STRING Altitude; PVOID RegistrationContext;
    OB_OPERATION_REGISTRATION *OperationRegistration;
} OB_CALLBACK_REGISTRATION, *POB_CALLBACK_REGISTRATION;
typedef struct _OBJECT_NAME_INFORMATION { UNICODE_STRING Name; } OBJECT_NAME_INFORMATION, *POBJECT_NAME_INFORMATION;
typedef struct _OBJECT_HANDLE_INFORMATION {
    ULONG HandleAttributes; ACCESS_MASK GrantedAccess;
} OBJECT_HANDLE_INFORMATION, *POBJECT_HANDLE_INFORMATION;
typedef struct _PS_CREATE_NOTIFY_INFO {
    SIZE_T Size;
    union { ULONG Flags; struct { ULONG FileOpenNameAvailable : 1; ULONG IsSubsystemProcess : 1; }; };
    HANDLE ParentProcessId; CLIENT_ID CreatingThreadId; PFILE_OBJECT FileObject;
    PCUNICODE_STRING ImageFileName, CommandLine; NTSTATUS CreationStatus;
} PS_CREATE_NOTIFY_INFO, *PPS_CREATE_NOTIFY_INFO;
typedef struct _IMAGE_INFO {
    union {
        ULONG Properties;
        struct {
            ULONG ImageAddressingMode : 8; ULONG SystemModeImage : 1; ULONG ImageMappedToAllPids : 1;
            ULONG ExtendedInfoPresent : 1; ULONG MachineTypeMismatch : 1; ULONG ImageSignatureLevel : 4;
            ULONG ImageSignatureType : 3; ULONG ImagePartialMap : 1;
        };
    };
    PVOID ImageBase; ULONG ImageSelector; SIZE_T ImageSize; ULONG ImageSectionNumber;
} IMAGE_INFO, *PIMAGE_INFO;

/* Storage and mount manager requests */
typedef struct _DISK_GEOMETRY {
    LARGE_INTEGER Cylinders; int MediaType; ULONG TracksPerCylinder, SectorsPerTrack, BytesPerSector;
} DISK_GEOMETRY, *PDISK_GEOMETRY;
typedef struct _DISK_GEOMETRY_EX {
    DISK_GEOMETRY Geometry; LARGE_INTEGER DiskSize; UCHAR Data[1];
} DISK_GEOMETRY_EX, *PDISK_GEOMETRY_EX;
typedef struct _GET_LENGTH_INFORMATION { LARGE_INTEGER Length; } GET_LENGTH_INFORMATION, *PGET_LENGTH_INFORMATION;
typedef struct _PARTITION_INFORMATION {
    LARGE_INTEGER StartingOffset, PartitionLength; ULONG HiddenSectors, PartitionNumber; UCHAR PartitionType;
    BOOLEAN BootIndicator, RecognizedPartition, RewritePartition;
} PARTITION_INFORMATION, *PPARTITION_INFORMATION;
typedef struct _DISK_EXTENT {
    ULONG DiskNumber; LARGE_INTEGER StartingOffset, ExtentLength;
} DISK_EXTENT, *PDISK_EXTENT;
typedef struct _VOLUME_DISK_EXTENTS {
    ULONG NumberOfDiskExtents; DISK_EXTENT Extents[1];
} VOLUME_DISK_EXTENTS, *PVOLUME_DISK_EXTENTS;
typedef struct _STORAGE_DEVICE_NUMBER {
    DEVICE_TYPE DeviceType; ULONG DeviceNumber, PartitionNumber;
} STORAGE_DEVICE_NUMBER, *PSTORAGE_DEVICE_NUMBER;
typedef struct _STORAGE_HOTPLUG_INFO {
    ULONG Size; BOOLEAN MediaRemovable, MediaHotplug, DeviceHotplug, WriteCacheEnableOverride;
} STORAGE_HOTPLUG_INFO, *PSTORAGE_HOTPLUG_INFO;
typedef struct _STORAGE_PROPERTY_QUERY {
    int PropertyId, QueryType; UCHAR AdditionalParameters[1];
} STORAGE_PROPERTY_QUERY, *PSTORAGE_PROPERTY_QUERY;
typedef struct _STORAGE_DESCRIPTOR_HEADER {
    ULONG Version, Size;
} STORAGE_DESCRIPTOR_HEADER, *PSTORAGE_DESCRIPTOR_HEADER;
typedef struct _STORAGE_DEVICE_DESCRIPTOR {
    ULONG Version, Size; UCHAR DeviceType, DeviceTypeModifier; BOOLEAN RemovableMedia, CommandQueueing;
    ULONG VendorIdOffset, ProductIdOffset, ProductRevisionOffset, SerialNumberOffset; int BusType;
    ULONG RawPropertiesLength; UCHAR RawDeviceProperties[1];
} STORAGE_DEVICE_DESCRIPTOR, *PSTORAGE_DEVICE_DESCRIPTOR;
typedef struct _SRB_IO_CONTROL {
    ULONG HeaderLength; UCHAR Signature[8]; ULONG Timeout, ControlCode, ReturnCode, Length;
} SRB_IO_CONTROL, *PSRB_IO_CONTROL;
typedef struct _SCSI_REQUEST_BLOCK {
    USHORT Length; UCHAR Function, SrbStatus, ScsiStatus, PathId, TargetId, Lun, QueueTag, QueueAction, CdbLength;
    UCHAR SenseInfoBufferLength; ULONG SrbFlags, DataTransferLength, TimeOutValue; PVOID DataBuffer, SenseInfoBuffer;
    struct _SCSI_REQUEST_BLOCK *NextSrb; PVOID OriginalRequest, SrbExtension;
    union { ULONG InternalStatus, QueueSortKey, LinkTimeoutValue; };
    ULONG Reserved; UCHAR Cdb[16];
} SCSI_REQUEST_BLOCK, *PSCSI_REQUEST_BLOCK;
typedef struct _MOUNTDEV_NAME { USHORT NameLength; WCHAR Name[1]; } MOUNTDEV_NAME, *PMOUNTDEV_NAME;
typedef struct _MOUNTDEV_UNIQUE_ID {
    USHORT UniqueIdLength; UCHAR UniqueId[1];
} MOUNTDEV_UNIQUE_ID, *PMOUNTDEV_UNIQUE_ID;
typedef struct _MOUNTDEV_SUGGESTED_LINK_NAME {
    BOOLEAN UseOnlyIfThereAreNoOtherLinks; USHORT NameLength; WCHAR Name[1];
} MOUNTDEV_SUGGESTED_LINK_NAME, *PMOUNTDEV_SUGGESTED_LINK_NAME;
typedef struct _MOUNTMGR_TARGET_NAME {
    USHORT DeviceNameLength; WCHAR DeviceName[1];
} MOUNTMGR_TARGET_NAME, *PMOUNTMGR_TARGET_NAME;

/* Input class data */
typedef struct _KEYBOARD_INPUT_DATA {
    USHORT UnitId, MakeCode, Flags, Reserved; ULONG ExtraInformation;
} KEYBOARD_INPUT_DATA, *PKEYBOARD_INPUT_DATA;
typedef struct _MOUSE_INPUT_DATA {
    USHORT UnitId, Flags;
    union { ULONG Buttons; struct { USHORT ButtonFlags, ButtonData; }; };
    ULONG RawButtons; LONG LastX, LastY; ULONG ExtraInformation;
} MOUSE_INPUT_DATA, *PMOUSE_INPUT_DATA;

extern POBJECT_TYPE *ExEventObjectType, *ExSemaphoreObjectType, *IoFileObjectType, *IoDeviceObjectType;
extern POBJECT_TYPE *IoDriverObjectType, *PsProcessType, *PsThreadType, *PsJobType, *SeTokenObjectType;
extern POBJECT_TYPE *CmKeyObjectType, *ExDesktopObjectType;
extern PEPROCESS PsInitialSystemProcess;
extern PVOID MmHighestUserAddress, MmSystemRangeStart;
extern ULONG_PTR MmUserProbeAddress;
#define MM_HIGHEST_USER_ADDRESS MmHighestUserAddress
#define MM_SYSTEM_RANGE_START MmSystemRangeStart
#define MM_USER_PROBE_ADDRESS MmUserProbeAddress

PIO_STACK_LOCATION IoGetCurrentIrpStackLocation(), IoGetNextIrpStackLocation();
PIRP IoAllocateIrp(), IoBuildDeviceIoControlRequest(), IoBuildSynchronousFsdRequest(), IoBuildAsynchronousFsdRequest(),
    IoMakeAssociatedIrp(), IoCsqRemoveIrp(), IoCsqRemoveNextIrp(), IoGetTopLevelIrp();
PMDL IoAllocateMdl(), MmAllocatePagesForMdl(), MmAllocatePagesForMdlEx(), MmCreateMdl();
PDEVICE_OBJECT IoAttachDeviceToDeviceStack(), IoGetAttachedDevice(), IoGetAttachedDeviceReference(),
    IoGetRelatedDeviceObject(), IoGetLowerDeviceObject(), IoGetDeviceAttachmentBaseRef(), IoGetDeviceToVerify();
PLIST_ENTRY RemoveHeadList(), RemoveTailList(), ExInterlockedRemoveHeadList(), ExInterlockedInsertHeadList(),
    ExInterlockedInsertTailList(), KeRemoveQueue();
PSINGLE_LIST_ENTRY PopEntryList(), ExInterlockedPopEntryList();
PSLIST_ENTRY InterlockedPopEntrySList(), InterlockedPushEntrySList(), InterlockedFlushSList(),
    ExInterlockedPopEntrySList(), ExInterlockedPushEntrySList(), ExInterlockedFlushSList();
PEPROCESS PsGetCurrentProcess(), IoGetCurrentProcess(), IoGetRequestorProcess(), IoThreadToProcess(),
    PsGetThreadProcess();
PETHREAD PsGetCurrentThread(), KeGetCurrentThread();
HANDLE PsGetCurrentProcessId(), PsGetCurrentThreadId(), PsGetProcessId(), PsGetThreadId(), PsGetThreadProcessId();
PIO_WORKITEM IoAllocateWorkItem();
PDRIVER_CANCEL IoSetCancelRoutine();
PKEVENT IoCreateNotificationEvent(), IoCreateSynchronizationEvent();
PEX_TIMER ExAllocateTimer();
PPFN_NUMBER MmGetMdlPfnArray();
PEXCEPTION_POINTERS GetExceptionInformation();
KIRQL KeGetCurrentIrql(), KeAcquireSpinLockRaiseToDpc(), KeAcquireSpinLockForDpc(), KeRaiseIrqlToDpcLevel(),
    KeAcquireInterruptSpinLock(), ExAcquireSpinLockShared(), ExAcquireSpinLockExclusive();
KPROCESSOR_MODE ExGetPreviousMode(), KeGetPreviousMode();
BOOLEAN IsListEmpty(), RemoveEntryList(), RtlEqualUnicodeString(), RtlEqualString(), RtlPrefixUnicodeString(),
    RtlCreateUnicodeString(), RtlEqualSid(), RtlValidSid(), RtlValidSecurityDescriptor(), MmIsAddressValid(),
    IoIs32bitProcess(), IoCancelIrp(), IoIsOperationSynchronous(), IoForwardIrpSynchronously(), KeSetTimer(),
    KeCancelTimer(), KeSetTimerEx(), KeInsertQueueDpc(), KeRemoveQueueDpc(), KeSynchronizeExecution(),
    KeAreApcsDisabled(), KeAreAllApcsDisabled(), KeTryToAcquireSpinLockAtDpcLevel(), KeTryToAcquireGuardedMutex(),
    ExAcquireResourceExclusiveLite(), ExAcquireResourceSharedLite(), ExAcquireSharedStarveExclusive(),
    ExAcquireSharedWaitForExclusive(), ExIsResourceAcquiredExclusiveLite(), ExTryToAcquireFastMutex(),
    ExAcquireRundownProtection(), ExAcquireRundownProtectionEx(), ExAcquireRundownProtectionCacheAware(),
    SeSinglePrivilegeCheck(), SeAccessCheck(), PsIsSystemThread(), BitScanForward(), BitScanForward64(),
    BitScanReverse(), BitScanReverse64(), _BitScanForward(), _BitScanForward64(), _BitScanReverse(),
    _BitScanReverse64(), InterlockedBitTestAndSet(), InterlockedBitTestAndReset();
SIZE_T RtlCompareMemory(), MmSizeOfMdl();
ULONG MmGetMdlByteCount(), MmGetMdlByteOffset(), KeGetCurrentProcessorNumber(), KeGetCurrentProcessorNumberEx(),
    KeGetCurrentProcessorIndex(), KeQueryActiveProcessorCount(), KeQueryActiveProcessorCountEx(),
    KeQueryMaximumProcessorCount(), KeQueryMaximumProcessorCountEx(), KeQueryTimeIncrement(), RtlLengthSid(),
    RtlLengthSecurityDescriptor(), RtlRandom(), RtlRandomEx(), RtlFindClearBits(), RtlFindClearBitsAndSet(),
    IoGetRequestorProcessId(), READ_PORT_ULONG(), READ_REGISTER_ULONG();
LONG InterlockedIncrement(), InterlockedDecrement(), InterlockedExchange(), InterlockedExchangeAdd(),
    InterlockedCompareExchange(), InterlockedAdd(), InterlockedAnd(), InterlockedOr(), InterlockedXor(),
    RtlCompareUnicodeString(), RtlCompareString(), KeSetEvent(), KeResetEvent(), KeReadStateEvent();
LONG64 InterlockedIncrement64(), InterlockedDecrement64(), InterlockedExchange64(), InterlockedExchangeAdd64(),
    InterlockedCompareExchange64(), InterlockedAdd64();
ULONGLONG KeQueryInterruptTime();
USHORT READ_PORT_USHORT(), READ_REGISTER_USHORT(), ExQueryDepthSList();
UCHAR READ_PORT_UCHAR(), READ_REGISTER_UCHAR();
WCHAR RtlUpcaseUnicodeChar(), RtlDowncaseUnicodeChar();
LARGE_INTEGER KeQueryPerformanceCounter(), MmGetPhysicalAddress();
