/* Handles, objects, processes, files and the registry. Nothing real is opened. */
#include "shared.h"

#define OBJECT_BYTES 0x1000
#define CONTROL_RIGHTS (GENERIC_ALL | MAXIMUM_ALLOWED | 0x7B) /* to end a process, or use its threads, memory or handles */
#define WRITE_RIGHTS (GENERIC_WRITE | GENERIC_ALL | MAXIMUM_ALLOWED | FILE_WRITE_DATA | FILE_APPEND_DATA | DELETE)

static POBJECT_TYPE any_type = (POBJECT_TYPE)&any_type;
static PEPROCESS process;
static u64 thread[8];
POBJECT_TYPE *ExEventObjectType = &any_type, *ExSemaphoreObjectType = &any_type, *IoFileObjectType = &any_type,
             *PsProcessType = &any_type, *PsThreadType = &any_type, *SeTokenObjectType = &any_type;
PVOID MmHighestUserAddress = (PVOID)(KF_USER_LIMIT - 1), MmSystemRangeStart = (PVOID)KF_USER_LIMIT;
ULONG_PTR MmUserProbeAddress = KF_USER_LIMIT;

static int privileged;

/* Whether this is done for a caller whose rights the driver has not looked at. */
static int serves_user(void) { return !kf.loading && !kf.direct && kf.request && !privileged; }

API LUID RtlConvertLongToLuid(LONG value) { return (LUID){value}; }
#define RtlConvertUlongToLuid RtlConvertLongToLuid
API BOOLEAN SeSinglePrivilegeCheck(LUID privilege, KPROCESSOR_MODE mode) {
    if (mode == KernelMode) return TRUE;
    return !kf_fails() && (privileged = TRUE);
}

static PVOID new_object(enum kf_kind kind) {
    PKEVENT object = kf_allocate(OBJECT_BYTES, kind, 1);
    object->Opaque[0] = 1;
    kf_find(object)->opaque = 1;
    return object;
}

API KPROCESSOR_MODE ExGetPreviousMode(void) { return kf.loading ? KernelMode : UserMode; }
API PEPROCESS PsGetCurrentProcess(void) { return process ? process : (process = new_object(KF_SYSTEM)); }
API PETHREAD PsGetCurrentThread(void) { return (PETHREAD)thread; }
API HANDLE PsGetCurrentProcessId(void) { return (HANDLE)0x1234; }
API HANDLE PsGetCurrentThreadId(void) { return (HANDLE)0x1238; }
#define KeGetPreviousMode ExGetPreviousMode
#define PsGetThreadProcess(thread) PsGetCurrentProcess()
#define PsGetThreadId(thread) PsGetCurrentThreadId()
#define IoGetCurrentProcess PsGetCurrentProcess
#define KeGetCurrentThread PsGetCurrentThread
#define IoThreadToProcess(thread) PsGetCurrentProcess()
#define IoGetRequestorProcess(irp) PsGetCurrentProcess()
#define FltGetRequestorProcess(data) PsGetCurrentProcess()
#define PsGetProcessId(process) PsGetCurrentProcessId()
#define IoGetRequestorProcessId(irp) HandleToUlong(PsGetCurrentProcessId())
#define FltGetRequestorProcessId IoGetRequestorProcessId
API PCHAR PsGetProcessImageFileName(PEPROCESS any) { static char name[15] = "caller.exe"; return name; }
API NTSTATUS PsGetProcessExitStatus(PEPROCESS any) { return kf_choice() ? STATUS_SUCCESS : STATUS_PENDING; }
API BOOLEAN MmIsAddressValid(PVOID address) { return kf_user_mapped(address, 1) || kf_find(address); }

API NTSTATUS ObReferenceObjectByHandle(HANDLE handle, ACCESS_MASK access, POBJECT_TYPE type, KPROCESSOR_MODE mode,
                                       PVOID *object, POBJECT_HANDLE_INFORMATION information) {
    int callers = serves_user() && kf_in_input((u64)handle, 0);
    AT_MOST(PASSIVE_LEVEL);
    *object = NULL;
    if (callers && mode == KernelMode)
        kf_note("access-check", 0, 0, "the caller's handle is referenced as KernelMode, so its rights are not checked");
    if (!handle || kf_fails()) return STATUS_INVALID_HANDLE;
    *object = new_object(callers && !type ? KF_FOREIGN_OBJECT : KF_OBJECT);
    if (information) *information = (OBJECT_HANDLE_INFORMATION){0, access};
    return STATUS_SUCCESS;
}
#define ObReferenceObjectByHandleWithTag(handle, access, type, mode, tag, object, information) \
    ObReferenceObjectByHandle(handle, access, type, mode, object, information)

API NTSTATUS PsLookupProcessByProcessId(HANDLE id, PEPROCESS *found) {
    AT_MOST(APC_LEVEL);
    if (!id || kf_fails()) return STATUS_INVALID_PARAMETER;
    *found = new_object(KF_OBJECT);
    return STATUS_SUCCESS;
}
#define PsLookupThreadByThreadId(id, found) PsLookupProcessByProcessId(id, (PEPROCESS *)(found))

API void ObReferenceObject(PVOID object) {
    kf_block *block = kf_find(object);
    if (block && !block->live) kf_crash("use-after-free", 0, "an object is referenced after its last reference was dropped");
    if (block) block->references++;
}
API void ObDereferenceObject(PVOID object) { kf_dereference(object); }
#define ObfReferenceObject ObReferenceObject
#define ObfDereferenceObject ObDereferenceObject
#define ObDereferenceObjectDeferDelete ObDereferenceObject
#define ObReferenceObjectByPointer(object, ...) (ObReferenceObject(object), STATUS_SUCCESS)
#define ObReferenceObjectWithTag(object, tag) ObReferenceObject(object)
#define ObDereferenceObjectWithTag(object, tag) ObDereferenceObject(object)

API NTSTATUS kf_open(PHANDLE handle) {
    kf_require_irql(PASSIVE_LEVEL, "a routine that opens a handle");
    if (kf_fails()) return STATUS_OBJECT_NAME_NOT_FOUND;
    *handle = kf_allocate(8, KF_HANDLE, 1);
    return STATUS_SUCCESS;
}

API NTSTATUS ZwClose(HANDLE handle) {
    kf_block *block = kf_find(handle);
    AT_MOST(PASSIVE_LEVEL);
    if (!block || block->kind != KF_HANDLE) return STATUS_INVALID_HANDLE;
    if (!block->live) kf_crash("double-free", 0, "a handle is closed for the second time");
    kf_release(block);
    return STATUS_SUCCESS;
}
#define FltClose ZwClose
#define ObCloseHandle(handle, mode) ZwClose(handle)
API NTSTATUS ObOpenObjectByPointer(PVOID object, ULONG attributes, PVOID state, ACCESS_MASK access, POBJECT_TYPE type,
                                   KPROCESSOR_MODE mode, PHANDLE handle) {
    NTSTATUS status = kf_open(handle);
    if (NT_SUCCESS(status) && !(attributes & OBJ_KERNEL_HANDLE)) kf_find(*handle)->counted = 0; /* the caller's to close */
    return status;
}

API NTSTATUS ZwOpenProcess(PHANDLE handle, ACCESS_MASK access, POBJECT_ATTRIBUTES attributes, PCLIENT_ID id) {
    if (serves_user() && !(attributes->Attributes & OBJ_FORCE_ACCESS_CHECK) && access & CONTROL_RIGHTS &&
        kf_in_input((u64)id->UniqueProcess, 0))
        kf_note("access-check", 0, 0, "a process of the caller's choice is opened without OBJ_FORCE_ACCESS_CHECK");
    return ObOpenObjectByPointer(NULL, attributes->Attributes, NULL, access, NULL, KernelMode, handle);
}

API NTSTATUS kf_open_file(PHANDLE handle, ACCESS_MASK access, POBJECT_ATTRIBUTES attributes, PIO_STATUS_BLOCK status) {
    PUNICODE_STRING name = attributes->ObjectName;
    int callers_name = name && kf_is_input(name->Buffer);
    if (name) kf_check_range(name->Buffer, name->Length, 0);
    if (serves_user() && !(attributes->Attributes & OBJ_FORCE_ACCESS_CHECK) && (callers_name || access & WRITE_RIGHTS))
        kf_note("access-check", 0, 0, "a file is opened for the caller without OBJ_FORCE_ACCESS_CHECK");
    status->Information = FILE_OPENED;
    return status->Status = kf_open(handle);
}
#define ZwCreateFile(handle, access, attributes, status, ...) kf_open_file(handle, access, attributes, status)
#define ZwOpenFile ZwCreateFile

API NTSTATUS kf_transfer_file(PIO_STATUS_BLOCK status, PVOID buffer, ULONG length, int read) {
    kf_require_irql(PASSIVE_LEVEL, "file I/O");
    FALLIBLE;
    if (read) RtlZeroMemory(buffer, length);
    else kf_check_range(buffer, length, 0);
    status->Information = length;
    return status->Status = STATUS_SUCCESS;
}
#define ZwReadFile(file, event, apc, context, status, buffer, length, ...) kf_transfer_file(status, buffer, length, 1)
#define ZwWriteFile(file, event, apc, context, status, buffer, length, ...) kf_transfer_file(status, buffer, length, 0)

#define ZwOpenKey(handle, ...) kf_open(handle)
#define ZwOpenKeyEx ZwOpenKey
#define ZwCreateKey(handle, ...) kf_open(handle)
#define IoOpenDriverRegistryKey(driver, type, access, flags, handle) kf_open(handle)
#define IoOpenDeviceRegistryKey(device, type, access, handle) kf_open(handle)

/* While the driver loads, the registry is empty. Later a value is missing, or a DWORD. */
API NTSTATUS ZwQueryValueKey(HANDLE key, PUNICODE_STRING name, KEY_VALUE_INFORMATION_CLASS kind, PVOID buffer,
                             ULONG length, PULONG needed) {
    const ULONG value[] = {0, REG_DWORD, sizeof(ULONG), kf.call.code};
    AT_MOST(PASSIVE_LEVEL);
    if (kf.loading || kind != KeyValuePartialInformation || kf_fails()) return STATUS_OBJECT_NAME_NOT_FOUND;
    *needed = sizeof value;
    if (length < sizeof value) return STATUS_BUFFER_TOO_SMALL;
    RtlCopyMemory(buffer, value, sizeof value);
    return STATUS_SUCCESS;
}

API NTSTATUS ZwSetValueKey(HANDLE key, PUNICODE_STRING name, ULONG index, ULONG type, PVOID data, ULONG size) {
    IO_STATUS_BLOCK status;
    return kf_transfer_file(&status, data, size, 0);
}

API NTSTATUS kf_create_thread(PHANDLE handle) {
    kf_stand_in("a system thread, which the shim does not run");
    return kf_open(handle);
}
#define PsCreateSystemThread(handle, ...) kf_create_thread(handle)

API NTSTATUS RtlGetVersion(PRTL_OSVERSIONINFOW version) {
    version->dwMajorVersion = 10, version->dwMinorVersion = 0, version->dwBuildNumber = 19041;
    return STATUS_SUCCESS;
}
