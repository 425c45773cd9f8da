/* Handles, objects, processes, files and the registry. Nothing real is opened. */
#include "shared.h"

#define OBJECT_BYTES 0x1000
#define CONTROL_RIGHTS (GENERIC_ALL | MAXIMUM_ALLOWED | 0x7B) /* to end a process, or use its threads, memory or handles */
#define WRITE_RIGHTS (GENERIC_WRITE | GENERIC_ALL | MAXIMUM_ALLOWED | FILE_WRITE_DATA | FILE_APPEND_DATA | DELETE)

#define OBJECT_TYPE(name) static POBJECT_TYPE name##_itself = (POBJECT_TYPE)&name##_itself; POBJECT_TYPE *name = &name##_itself
#define MAX_PROCESSES 8
#define CALLER_ID ((HANDLE)0x1234)

enum { CHOSEN_BY_CALLER = 1 }; /* in a process's or handle's `subtype`, beside the id, which is a multiple of 4 */

static PEPROCESS process, others[MAX_PROCESSES];
static u64 thread[8];
OBJECT_TYPE(ExEventObjectType); OBJECT_TYPE(ExSemaphoreObjectType); OBJECT_TYPE(IoFileObjectType);
OBJECT_TYPE(PsProcessType); OBJECT_TYPE(PsThreadType); OBJECT_TYPE(SeTokenObjectType);
PVOID MmHighestUserAddress = (PVOID)(KF_USER_LIMIT - 1), MmSystemRangeStart = (PVOID)KF_USER_LIMIT;
ULONG_PTR MmUserProbeAddress = KF_USER_LIMIT;

static int privileged, restricted;

/* The driver limits who may open its device, or looks at who is calling. Whether that is enough is not known here. */
API void kf_restrict_callers(void) { restricted = 1; }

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
API PEPROCESS PsGetCurrentProcess(void) { return kf_restrict_callers(), process ? process : (process = new_object(KF_SYSTEM)); }
API PETHREAD PsGetCurrentThread(void) { return (PETHREAD)thread; }
API HANDLE PsGetCurrentProcessId(void) { return kf_restrict_callers(), CALLER_ID; }
API HANDLE PsGetCurrentThreadId(void) { return (HANDLE)0x1238; }
#define KeGetPreviousMode ExGetPreviousMode
#define PsGetThreadProcess IoThreadToProcess
#define PsGetThreadProcessId(thread) PsGetProcessId(IoThreadToProcess(thread))
#define PsGetThreadId(thread) PsGetCurrentThreadId()
#define IoGetCurrentProcess PsGetCurrentProcess
#define KeGetCurrentThread PsGetCurrentThread
#define IoGetRequestorProcess(irp) PsGetCurrentProcess()
#define FltGetRequestorProcess(data) PsGetCurrentProcess()
#define IoGetRequestorProcessId(irp) HandleToUlong(PsGetCurrentProcessId())
#define FltGetRequestorProcessId IoGetRequestorProcessId
API HANDLE PsGetProcessId(PEPROCESS any) {
    kf_block *block = kf_find(any);
    if (kf_is_stale(block)) kf_crash("use-after-free", 0, "a process is used after its last reference was dropped");
    return block && block->subtype ? ULongToHandle(block->subtype & ~3) : PsGetCurrentProcessId();
}
/* In a handle callback one object stands for a process and for its thread. */
API PEPROCESS IoThreadToProcess(PETHREAD any) { return kf_find(any) ? (PEPROCESS)any : PsGetCurrentProcess(); }

PEPROCESS kf_process(HANDLE id) {
    PEPROCESS *slot = &others[HandleToUlong(id) / 8 % MAX_PROCESSES];
    if (!*slot || PsGetProcessId(*slot) != id) kf_find(*slot = new_object(KF_SYSTEM))->subtype = HandleToUlong(id);
    return *slot;
}

static int chosen_by_caller(HANDLE id) { return serves_user() && id != CALLER_ID && kf_in_input((u64)id, 0); }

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
    kf_find(*found = new_object(KF_OBJECT))->subtype = (HandleToUlong(id) & ~3) | chosen_by_caller(id);
    return STATUS_SUCCESS;
}
#define PsLookupThreadByThreadId(id, found) PsLookupProcessByProcessId(id, (PEPROCESS *)(found))

API void ObReferenceObject(PVOID object) {
    kf_block *block = kf_find(object);
    if (kf_is_stale(block)) kf_crash("use-after-free", 0, "an object is referenced after its last reference was dropped");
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
    if (kf_is_stale(block)) kf_crash("double-free", 0, "a handle is closed for the second time");
    kf_release(block);
    return STATUS_SUCCESS;
}
#define FltClose ZwClose
#define ObCloseHandle(handle, mode) ZwClose(handle)
API NTSTATUS ObOpenObjectByPointer(PVOID object, ULONG attributes, PVOID state, ACCESS_MASK access, POBJECT_TYPE type,
                                   KPROCESSOR_MODE mode, PHANDLE handle) {
    kf_block *source = kf_find(object);
    int unchecked = source && source->subtype & CHOSEN_BY_CALLER && serves_user() && !restricted &&
                    mode == KernelMode && !(attributes & OBJ_FORCE_ACCESS_CHECK);
    if (unchecked && access & CONTROL_RIGHTS && !(attributes & OBJ_KERNEL_HANDLE))
        kf_note("access-check", 0, 0, "the caller gets a handle to a process of its choice, opened as KernelMode");
    NTSTATUS status = kf_open(handle);
    if (!NT_SUCCESS(status)) return status;
    kf_find(*handle)->subtype = unchecked;
    if (!(attributes & OBJ_KERNEL_HANDLE)) kf_find(*handle)->counted = 0; /* the caller's to close */
    return status;
}

/* Whether an address is in some process's half. One that the shim's half does not hold counts as unmapped. */
static int is_users(PVOID address) { return (u64)address < KF_USER_LIMIT || (!((u64)address >> 47) && kf_in_input((u64)address, 0)); }

API NTSTATUS MmCopyVirtualMemory(PEPROCESS from, PVOID source, PEPROCESS to, PVOID target, SIZE_T size, KPROCESSOR_MODE mode,
                                 PSIZE_T copied) {
    *copied = 0;
    if (!size) return STATUS_SUCCESS;
    if (mode != KernelMode && !(is_users(source) && is_users(target))) return STATUS_ACCESS_VIOLATION;
    if (((u64)source | (u64)target) >> 47)
        kf_crash("missing-probe", 2 * kf.direct, "the caller's address is copied as KernelMode, so it may be a kernel address");
    if ((is_users(source) && !kf_user_mapped(source, size)) || (is_users(target) && !kf_user_mapped(target, size)))
        return STATUS_ACCESS_VIOLATION;
    if (is_users(source)) source = kf_capture_user(source, size);
    if (is_users(target)) kf_check_range(source, size, 0), kf_check_disclosure(source, size, NULL);
    else RtlCopyMemory(target, source, size);
    *copied = size;
    return STATUS_SUCCESS;
}

API NTSTATUS ZwTerminateProcess(HANDLE handle, NTSTATUS status) {
    kf_block *block = kf_find(handle);
    if (block && block->subtype & CHOSEN_BY_CALLER && serves_user())
        kf_note("access-check", 0, 0, "a process of the caller's choice is ended with no check of the caller's rights");
    return STATUS_SUCCESS;
}

API NTSTATUS ZwOpenProcess(PHANDLE handle, ACCESS_MASK access, POBJECT_ATTRIBUTES attributes, PCLIENT_ID id) {
    if (!(attributes->Attributes & OBJ_FORCE_ACCESS_CHECK) && access & CONTROL_RIGHTS && chosen_by_caller(id->UniqueProcess))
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
