/* The I/O manager: devices, IRPs and MDLs. Each buffer is exactly as large as its transfer method makes it. */
#include "shared.h"

#define MAX_PENDING 16
#define SHORT_TEXT 1024
#define LONGEST_TEXT 0xFF00
#define PATH_PART 200

DRIVER_OBJECT kf_driver;
PFILE_OBJECT kf_file;
static PFILE_OBJECT earlier_file; /* a second handle, which is used again once kf_file is closed */
static PDEVICE_OBJECT target_device;
static int started, is_open;
static PIRP pending[MAX_PENDING];
static KSPIN_LOCK cancel_lock;

PDEVICE_OBJECT kf_new_device(ULONG extension_size) {
    PDEVICE_OBJECT device = NEW(DEVICE_OBJECT);
    device->DriverObject = &kf_driver, device->StackSize = 1;
    if (extension_size) device->DeviceExtension = kf_allocate(extension_size, KF_SYSTEM, 1);
    return device;
}

API NTSTATUS IoCreateDevice(PDRIVER_OBJECT driver, ULONG extension_size, PUNICODE_STRING name, DEVICE_TYPE type,
                            ULONG characteristics, BOOLEAN exclusive, PDEVICE_OBJECT *created) {
    AT_MOST(APC_LEVEL);
    FALLIBLE;
    PDEVICE_OBJECT device = *created = kf_new_device(extension_size);
    device->DeviceType = type, device->Characteristics = characteristics, device->Flags = DO_DEVICE_INITIALIZING;
    if (exclusive) device->Flags |= DO_EXCLUSIVE;
    device->NextDevice = kf_driver.DeviceObject, kf_driver.DeviceObject = device;
    return STATUS_SUCCESS;
}
#define IoCreateDeviceSecure(driver, size, name, type, characteristics, exclusive, security, guid, created) \
    (kf_restrict_callers(), IoCreateDevice(driver, size, name, type, characteristics, exclusive, created))
#define WdmlibIoCreateDeviceSecure IoCreateDeviceSecure
API PDEVICE_OBJECT IoAttachDeviceToDeviceStack(PDEVICE_OBJECT device, PDEVICE_OBJECT lower) { return lower; }

API PMDL IoAllocateMdl(PVOID address, ULONG length, BOOLEAN secondary, BOOLEAN charge, PIRP irp) {
    PMDL mdl = kf_pool(sizeof(MDL), KF_MDL, 1);
    if (!mdl) return NULL;
    mdl->StartVa = PAGE_ALIGN(address), mdl->ByteOffset = BYTE_OFFSET(address), mdl->ByteCount = length;
    if (irp && !secondary) irp->MdlAddress = mdl;
    return mdl;
}
API void IoFreeMdl(PMDL mdl) { kf_free(mdl); }
#define MmGetMdlByteCount(mdl) ((mdl)->ByteCount)
#define MmGetMdlByteOffset(mdl) ((mdl)->ByteOffset)
#define MmGetMdlVirtualAddress(mdl) ((PVOID)((PCHAR)(mdl)->StartVa + (mdl)->ByteOffset))

API void MmBuildMdlForNonPagedPool(PMDL mdl) {
    mdl->MappedSystemVa = MmGetMdlVirtualAddress(mdl), mdl->MdlFlags |= MDL_SOURCE_IS_NONPAGED_POOL;
}

/* The system's view of locked user pages is a copy of them, so that its bounds are exact. */
API void MmProbeAndLockPages(PMDL mdl, KPROCESSOR_MODE mode, LOCK_OPERATION operation) {
    PVOID address = mdl->MappedSystemVa = MmGetMdlVirtualAddress(mdl);
    if (mode == KernelMode && (u64)address >> 47)
        kf_crash("missing-probe", 0, "the caller's address is locked as KernelMode, so it may be a kernel address");
    if (mode != KernelMode || (u64)address < KF_USER_LIMIT) {
        if (!kf_user_mapped(address, mdl->ByteCount)) kf_raise(STATUS_ACCESS_VIOLATION);
        mdl->MappedSystemVa = kf_capture_user(address, mdl->ByteCount);
    }
    mdl->MdlFlags |= MDL_PAGES_LOCKED;
}
API void MmUnlockPages(PMDL mdl) { mdl->MdlFlags &= ~MDL_PAGES_LOCKED; }

API PVOID MmGetSystemAddressForMdlSafe(PMDL mdl, ULONG priority) {
    if (!(mdl->MdlFlags & (MDL_MAPPED_TO_SYSTEM_VA | MDL_SOURCE_IS_NONPAGED_POOL)) && kf_fails()) return NULL;
    mdl->MdlFlags |= MDL_MAPPED_TO_SYSTEM_VA;
    return mdl->MappedSystemVa;
}
#define MmMapLockedPagesSpecifyCache(mdl, mode, cache, address, stop, priority) MmGetSystemAddressForMdlSafe(mdl, priority)

PMDL kf_locked_mdl(void *buffer, ULONG length) {
    if (!length) return NULL;
    PMDL mdl = NEW(MDL);
    mdl->MappedSystemVa = mdl->StartVa = buffer, mdl->ByteCount = length, mdl->MdlFlags = MDL_PAGES_LOCKED;
    return mdl;
}

/* Lengths that need memory behind them stay small. */
ULONG kf_buffer_length(ULONG wanted) { return wanted <= KF_WINDOW_BYTES ? wanted : wanted % 0x400; }

/* `filled` bytes come from the caller, and the rest are not set. */
void *kf_request_buffer(ULONG size, ULONG filled) {
    if (!size) return NULL;
    PUCHAR buffer = kf_allocate(size, KF_REQUEST_BUFFER, 0);
    ULONG given = min(filled, kf.call.size);
    RtlCopyMemory(buffer, kf.data, given);
    RtlZeroMemory(buffer + given, filled - given);
    return buffer;
}

/* The prefix, then the call's data. A long input length puts a deep path between the two. */
UNICODE_STRING kf_input_string(const WCHAR *prefix) {
    ULONG wanted = min(kf_buffer_length(kf.call.input_length), LONGEST_TEXT) & ~1;
    USHORT start = 2 * kf_wcslen(prefix), given = min(kf.call.size, SHORT_TEXT) & ~1;
    USHORT gap = wanted > SHORT_TEXT ? wanted - given : 0, size = start + gap + given;
    UNICODE_STRING string = {size, size, kf_allocate(size, KF_SYSTEM, 0)};
    RtlCopyMemory(string.Buffer, prefix, start);
    RtlFillMemory((PUCHAR)string.Buffer + start, gap, 'A');
    for (ULONG i = PATH_PART; i < gap / 2; i += PATH_PART) string.Buffer[start / 2 + i] = '\\';
    RtlCopyMemory((PUCHAR)string.Buffer + start + gap, kf.data, given);
    return string;
}

UCHAR kf_major(void) {
    for (u32 i = 0; i < kf_target.major_count; i++)
        if (kf_target.majors[i] == kf.call.major) return kf.call.major;
    return kf_target.major_count ? kf_target.majors[0] : IRP_MJ_DEVICE_CONTROL;
}

static packet *new_packet(enum kf_kind kind, int current) {
    packet *made = kf_allocate(sizeof(packet), kind, 1);
    made->irp.StackCount = 3, made->irp.Tail.Overlay.CurrentStackLocation = &made->locations[current];
    made->irp.Tail.Overlay.Thread = PsGetCurrentThread();
    return made;
}

static void attach_buffers(packet *request, int method, ULONG *in, ULONG *out, PVOID *raw_input) {
    PIRP irp = &request->irp;
    if (method == METHOD_NEITHER) {
        *raw_input = kf_user_buffer(KF_INPUT_WINDOW, kf.call.pointers & 15, *in);
        irp->UserBuffer = kf_user_buffer(KF_OUTPUT_WINDOW, kf.call.pointers >> 4, *out);
        return;
    }
    *in = kf_buffer_length(*in), *out = kf_buffer_length(*out);
    request->system_buffer = kf_request_buffer(method == METHOD_BUFFERED ? max(*in, *out) : *in, *in);
    irp->AssociatedIrp.SystemBuffer = request->system_buffer;
    if (method == METHOD_BUFFERED && *out > *in && kf_checks_initialization())
        kf.tail = (u64)request->system_buffer + *in, kf.tail_size = *out - *in;
    irp->UserBuffer = kf_user_buffer(KF_OUTPUT_WINDOW, KF_VALID, *out);
    if (method == METHOD_BUFFERED) request->returned = request->system_buffer, request->returned_length = *out;
    else irp->MdlAddress = kf_locked_mdl(request->mapped = kf_request_buffer(*out, *out), request->mapped_length = *out);
    kf.reply = (u64)(request->returned ? request->returned : request->mapped), kf.reply_size = *out;
    kf.reply_length = (u64)&irp->IoStatus.Information;
}

static void attach_transfer(packet *request, PIO_STACK_LOCATION stack) {
    ULONG flags = stack->DeviceObject->Flags, none = 0, *length = &stack->Parameters.Read.Length;
    int reads = stack->MajorFunction == IRP_MJ_READ;
    PVOID raw_input = NULL;
    *length = reads ? kf.call.output_length : kf.call.input_length;
    stack->Parameters.Read.ByteOffset.QuadPart = kf.call.code;
    if (flags & DO_BUFFERED_IO) attach_buffers(request, METHOD_BUFFERED, reads ? &none : length, reads ? length : &none, 0);
    else if (flags & DO_DIRECT_IO) attach_buffers(request, METHOD_OUT_DIRECT, &none, length, 0);
    else attach_buffers(request, METHOD_NEITHER, length, length, &raw_input);
    if (!reads && !(flags & (DO_BUFFERED_IO | DO_DIRECT_IO))) request->irp.UserBuffer = raw_input;
}

PIRP kf_new_request(PDEVICE_OBJECT device, UCHAR major) {
    packet *request = new_packet(KF_IRP, 2);
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(&request->irp);
    if (!kf_file) {
        kf_file = NEW(FILE_OBJECT);
        kf_file->DeviceObject = device, kf_file->ReadAccess = kf_file->WriteAccess = TRUE;
    }
    kf.request = request;
    request->irp.RequestorMode = UserMode;
    stack->MajorFunction = major, stack->DeviceObject = device;
    stack->FileObject = request->irp.Tail.Overlay.OriginalFileObject = kf_file;
    if (major == IRP_MJ_DEVICE_CONTROL || major == IRP_MJ_FILE_SYSTEM_CONTROL) {
        __typeof__(stack->Parameters.DeviceIoControl) *control = &stack->Parameters.DeviceIoControl;
        control->IoControlCode = kf_target.method < 0 ? kf.call.code : (kf.call.code & ~3) | kf_target.method;
        control->InputBufferLength = kf.call.input_length, control->OutputBufferLength = kf.call.output_length;
        attach_buffers(request, control->IoControlCode & 3, &control->InputBufferLength, &control->OutputBufferLength,
                       &control->Type3InputBuffer);
    } else if (major == IRP_MJ_READ || major == IRP_MJ_WRITE) {
        attach_transfer(request, stack);
    } else if (major == IRP_MJ_CREATE) {
        stack->Parameters.Create.SecurityContext = NEW(IO_SECURITY_CONTEXT);
        stack->Parameters.Create.SecurityContext->DesiredAccess = FILE_GENERIC_READ | FILE_GENERIC_WRITE;
        stack->Parameters.Create.Options = FILE_OPEN << 24 | (kf.call.code & 0xFFFFFF);
        if (kf.call.size > 1) kf_file->FileName = kf_input_string(L"\\");
    } else if (major != IRP_MJ_CLEANUP && major != IRP_MJ_CLOSE && major != IRP_MJ_FLUSH_BUFFERS) {
        kf_stand_in("a kind of request whose parameters the shim does not model");
    }
    return &request->irp;
}

API PIO_STACK_LOCATION IoGetCurrentIrpStackLocation(PIRP irp) { return irp->Tail.Overlay.CurrentStackLocation; }
API PIO_STACK_LOCATION IoGetNextIrpStackLocation(PIRP irp) { return irp->Tail.Overlay.CurrentStackLocation - 1; }
API void IoSkipCurrentIrpStackLocation(PIRP irp) { irp->Tail.Overlay.CurrentStackLocation++; }
API void IoSetNextIrpStackLocation(PIRP irp) { irp->Tail.Overlay.CurrentStackLocation--; }
API void IoMarkIrpPending(PIRP irp) { IoGetCurrentIrpStackLocation(irp)->Control |= SL_PENDING_RETURNED; }
API void IoCopyCurrentIrpStackLocationToNext(PIRP irp) {
    *IoGetNextIrpStackLocation(irp) = *IoGetCurrentIrpStackLocation(irp);
    IoGetNextIrpStackLocation(irp)->CompletionRoutine = NULL;
}
API NTSTATUS IoSetCompletionRoutine(PIRP irp, PIO_COMPLETION_ROUTINE routine, PVOID context, BOOLEAN success,
                                    BOOLEAN error, BOOLEAN cancel) {
    IoGetNextIrpStackLocation(irp)->CompletionRoutine = routine, IoGetNextIrpStackLocation(irp)->Context = context;
    return STATUS_SUCCESS;
}
#define IoSetCompletionRoutineEx(device, ...) IoSetCompletionRoutine(__VA_ARGS__)
API PDRIVER_CANCEL IoSetCancelRoutine(PIRP irp, PDRIVER_CANCEL routine) {
    return InterlockedExchangePointer(&irp->CancelRoutine, routine);
}
API void IoAcquireCancelSpinLock(PKIRQL old) { KeAcquireSpinLock(&cancel_lock, old); }
API void IoReleaseCancelSpinLock(KIRQL old) { KeReleaseSpinLock(&cancel_lock, old); }
API BOOLEAN IoCancelIrp(PIRP irp) {
    PDRIVER_CANCEL routine = IoSetCancelRoutine(irp, NULL);
    irp->Cancel = TRUE;
    if (!routine) return FALSE;
    IoAcquireCancelSpinLock(&irp->CancelIrql);
    routine(IoGetCurrentIrpStackLocation(irp)->DeviceObject, irp);
    return TRUE;
}
API PIRP IoAllocateIrp(CCHAR locations, BOOLEAN charge) { return kf_fails() ? NULL : &new_packet(KF_OWN_IRP, 3)->irp; }
API void IoFreeIrp(PIRP irp) { kf_free(irp); }
API NTSTATUS kf_acquire_remove_lock(void) { return kf_fails() ? STATUS_DELETE_PENDING : STATUS_SUCCESS; }
#define IoAcquireRemoveLock(lock, tag) kf_acquire_remove_lock()

void kf_check_returned(const void *buffer, ULONG room, NTSTATUS status, ULONG_PTR information) {
    const kf_stack *author = (u64)buffer == kf.reply ? kf_reply_author() : NULL;
    if (!room || NT_ERROR(status)) return;
    if (information > room)
        kf_note("infoleak", 0, author, "%llu bytes are said to be returned, but the caller's buffer holds %u", information, room);
    else kf_check_disclosure(buffer, information, author);
}

API void IoCompleteRequest(PIRP irp, CCHAR boost) {
    packet *request = (packet *)irp;
    kf_block *block = kf_find(irp);
    AT_MOST(DISPATCH_LEVEL);
    if (!block) kf_bad_address((u64)irp, "completion");
    if (!block->live) kf_crash("completion", 0, "a request is completed for the second time");
    if (irp->CancelRoutine) kf_crash("completion", 0, "a request is completed with its cancel routine still set");
    if (irp->IoStatus.Status == STATUS_PENDING) kf_crash("completion", 0, "a request is completed with STATUS_PENDING");
    if (block->kind != KF_IRP) return;
    kf_check_returned(request->returned, request->returned_length, irp->IoStatus.Status, irp->IoStatus.Information);
    kf_check_disclosure(request->mapped, request->mapped_length, kf_reply_author());
    if (request->system_buffer) kf_release(kf_find(request->system_buffer));
    kf_release(block);
}

/* The driver below completes at once, and returns no data. */
API NTSTATUS IoCallDriver(PDEVICE_OBJECT device, PIRP irp) {
    PIO_STACK_LOCATION next = IoGetNextIrpStackLocation(irp);
    NTSTATUS status = kf_fails() ? STATUS_UNSUCCESSFUL : STATUS_SUCCESS;
    kf_stand_in("the driver below, which the shim only imitates");
    irp->IoStatus = (IO_STATUS_BLOCK){{status}};
    if (!next->CompletionRoutine ||
        next->CompletionRoutine(next[1].DeviceObject, irp, next->Context) != STATUS_MORE_PROCESSING_REQUIRED)
        IoCompleteRequest(irp, IO_NO_INCREMENT);
    return status;
}
#define PoCallDriver IoCallDriver
#define IofCallDriver IoCallDriver
#define IofCompleteRequest IoCompleteRequest

/* Cancel-safe queues. The words of an IO_CSQ are its callbacks, in the order of IoCsqInitialize's parameters. */
#define CSQ_CALL(csq, number, ...) ((PIRP (*)())(csq)->Opaque[number])(csq, __VA_ARGS__)
API NTSTATUS IoCsqInitialize(PIO_CSQ csq, PVOID insert, PVOID remove, PVOID peek, PVOID lock, PVOID unlock, PVOID cancel) {
    *csq = (IO_CSQ){{(u64)insert, (u64)remove, (u64)peek, (u64)lock, (u64)unlock, (u64)cancel}};
    return STATUS_SUCCESS;
}
API void IoCsqInsertIrp(PIO_CSQ csq, PIRP irp, PIO_CSQ_IRP_CONTEXT context) {
    KIRQL old;
    IoMarkIrpPending(irp);
    CSQ_CALL(csq, 3, &old), CSQ_CALL(csq, 0, irp), CSQ_CALL(csq, 4, old);
}
API PIRP IoCsqRemoveNextIrp(PIO_CSQ csq, PVOID context) {
    KIRQL old;
    CSQ_CALL(csq, 3, &old);
    PIRP irp = CSQ_CALL(csq, 2, NULL, context);
    if (irp) CSQ_CALL(csq, 1, irp);
    CSQ_CALL(csq, 4, old);
    return irp;
}

static NTSTATUS dispatch(PDRIVER_DISPATCH routine, UCHAR major) {
    PIRP irp = kf_new_request(target_device, major);
    kf_block *block = kf_find(irp);
    NTSTATUS status = routine(target_device, irp);
    kf_check_balance();
    if (block->live && status != STATUS_PENDING)
        kf_crash("completion", 0, "the routine returns %#x without completing the request or passing it on", status);
    for (int i = 0; block->live && i < MAX_PENDING; i++)
        if (!pending[i]) return pending[i] = irp, status;
    return status;
}

static int targets(UCHAR major) { return kf_driver.MajorFunction[major] == kf_target.entry; }

PDEVICE_OBJECT kf_wdm_device(void) {
    if (!target_device) target_device = kf_driver.DeviceObject;
    if (!target_device) {
        target_device = kf_new_device(0);
        target_device->DeviceExtension = kf_invent("the driver made no device, so its extension is made up");
        target_device->Flags = kf_target.device_flags;
    }
    return target_device;
}

static void add_device(void) {
    kf_incomplete("the device was added but not started");
    kf_driver.DriverExtension->AddDevice(&kf_driver, kf_new_device(0));
}

static void open_file(void) {
    PDRIVER_DISPATCH create = kf_driver.MajorFunction[IRP_MJ_CREATE];
    is_open = 1;
    if (create && !NT_SUCCESS(dispatch(create, IRP_MJ_CREATE))) kf_incomplete("the driver refused to open its device");
}

void kf_wdm_start(void) {
    started = 1;
    if (kf_driver.DriverExtension->AddDevice) kf_load_step(add_device);
    if (kf_driver.DeviceObject && kf_driver.DeviceObject->NextDevice) kf_incomplete("the driver has several devices");
    kf_wdm_device();
    kf_load_step(open_file);
}

int kf_wdm_idle(void) {
    for (int i = 0; i < MAX_PENDING && pending[i]; i++)
        if (kf_find(pending[i])->live) return 0;
    return 1;
}

static PDRIVER_DISPATCH routine_for(UCHAR major) {
    return kf_driver.MajorFunction[major] || kf_major() != major || strcmp(kf_target.driver, "irp") ?
           kf_driver.MajorFunction[major] : kf_target.entry;
}

/* A file is closed only once no request holds it. */
static void close_file(void) {
    for (int i = 0; i < MAX_PENDING && pending[i]; i++)
        if (kf_find(pending[i])->live) IoCancelIrp(pending[i]), kf_check_balance();
    kf.reached = 0;
    if (routine_for(IRP_MJ_CLEANUP)) dispatch(routine_for(IRP_MJ_CLEANUP), IRP_MJ_CLEANUP);
    kf.reached = 0;
    if (routine_for(IRP_MJ_CLOSE) && kf_wdm_idle()) {
        dispatch(routine_for(IRP_MJ_CLOSE), IRP_MJ_CLOSE);
        kf_file->FsContext = kf_file->FsContext2 = NULL; /* what only these point to has leaked */
    }
    kf_file = earlier_file, earlier_file = NULL, is_open = kf_file != NULL;
}

static void open_another(PDRIVER_DISPATCH create) {
    if (is_open && (earlier_file || target_device->Flags & DO_EXCLUSIVE)) close_file();
    PFILE_OBJECT usual = kf_file;
    kf_file = NULL;
    NTSTATUS status = dispatch(create, IRP_MJ_CREATE);
    if (status == STATUS_SUCCESS) earlier_file = usual, is_open = 1;
    else kf_file = usual;
}

static void deliver(PDRIVER_DISPATCH routine, UCHAR major) {
    if (major == IRP_MJ_CREATE) return open_another(routine);
    if (!is_open) kf_load_late(open_file);
    if (major == IRP_MJ_CLEANUP || major == IRP_MJ_CLOSE) close_file();
    else dispatch(routine, major);
}

void kf_wdm_send(void) {
    UCHAR major = kf_major();
    if (kf_driver.MajorFunction[major] && !targets(major)) kf_stand_in("a request that the driver sends elsewhere");
    deliver(kf_target.entry, major);
}

void kf_wdm_request(UCHAR major) {
    if (!kf_driver.MajorFunction[major] && major != IRP_MJ_CLEANUP) return;
    if (!started) kf_load_late(kf_wdm_start);
    deliver(kf_driver.MajorFunction[major], major);
}

void kf_fast_io_send(void) {
    IO_STATUS_BLOCK status = {0};
    if (!is_open) kf_load_late(open_file);
    kf.request = kf_new_request(target_device, IRP_MJ_FLUSH_BUFFERS);
    ((PFAST_IO_DEVICE_CONTROL)kf_target.entry)(
        kf_file, TRUE, kf_user_buffer(KF_INPUT_WINDOW, kf.call.pointers & 15, kf.call.input_length), kf.call.input_length,
        kf_user_buffer(KF_OUTPUT_WINDOW, kf.call.pointers >> 4, kf.call.output_length), kf.call.output_length,
        kf.call.code, &status, target_device);
}

void kf_wdm_close(void) {
    while (is_open) close_file();
}
