/* KMDF requests, each a wrapper round an IRP of io.c. */
#include "framework.h"

#define MAX_CANCELABLE 16

static object *cancelable[MAX_CANCELABLE];
static int outstanding, is_open, rerouted;

API PIRP WdfRequestWdmGetIrp(WDFREQUEST handle) {
    PIRP irp = kf_object(handle)->request.irp;
    if (!irp) kf_stand_in("a request that was never created"), kf_abandon();
    return irp;
}

static PIO_STACK_LOCATION stack_of(WDFREQUEST handle) { return IoGetCurrentIrpStackLocation(WdfRequestWdmGetIrp(handle)); }

API void WDF_REQUEST_PARAMETERS_INIT(PWDF_REQUEST_PARAMETERS parameters) { RtlZeroMemory(parameters, sizeof *parameters); }
API void WdfRequestGetParameters(WDFREQUEST handle, PWDF_REQUEST_PARAMETERS parameters) {
    parameters->Type = stack_of(handle)->MajorFunction;
    RtlCopyMemory(&parameters->Parameters, &stack_of(handle)->Parameters, sizeof parameters->Parameters);
}
API KPROCESSOR_MODE WdfRequestGetRequestorMode(WDFREQUEST handle) { return WdfRequestWdmGetIrp(handle)->RequestorMode; }
API WDFQUEUE WdfRequestGetIoQueue(WDFREQUEST handle) { return (WDFQUEUE)kf_object(handle)->request.queue; }
API WDFFILEOBJECT WdfRequestGetFileObject(WDFREQUEST handle) { return (WDFFILEOBJECT)kf_wdf_device->device->file; }
#define WdfRequestGetStatus(handle) (WdfRequestWdmGetIrp(handle)->IoStatus.Status)
#define WdfRequestGetInformation(handle) (WdfRequestWdmGetIrp(handle)->IoStatus.Information)
#define WdfRequestSetInformation(handle, information) (WdfRequestGetInformation(handle) = (information))

API NTSTATUS kf_retrieve(WDFREQUEST handle, int output, int unsafe, SIZE_T least, PVOID buffer, SIZE_T *size) {
    PIRP irp = WdfRequestWdmGetIrp(handle);
    PIO_STACK_LOCATION stack = stack_of(handle);
    __typeof__(stack->Parameters.DeviceIoControl) *control = &stack->Parameters.DeviceIoControl;
    int is_control = stack->MajorFunction == IRP_MJ_DEVICE_CONTROL;
    ULONG flags = stack->DeviceObject ? stack->DeviceObject->Flags : 0;
    int method = is_control ? control->IoControlCode & 3 :
                 flags & DO_BUFFERED_IO ? METHOD_BUFFERED : flags & DO_DIRECT_IO ? METHOD_OUT_DIRECT : METHOD_NEITHER;
    SIZE_T length = is_control && !output ? control->InputBufferLength : control->OutputBufferLength;
    *(PVOID *)buffer = NULL;
    if (size) *size = 0;
    if ((!is_control && stack->MajorFunction != (output ? IRP_MJ_READ : IRP_MJ_WRITE)) || unsafe != (method == METHOD_NEITHER))
        return STATUS_INVALID_DEVICE_REQUEST;
    if ((!length && !unsafe) || length < least) return STATUS_BUFFER_TOO_SMALL;
    PVOID found = irp->AssociatedIrp.SystemBuffer;
    if (unsafe) found = is_control && !output ? control->Type3InputBuffer : irp->UserBuffer;
    else if (method != METHOD_BUFFERED && (output || !is_control)) found = MmGetSystemAddressForMdlSafe(irp->MdlAddress, 0);
    if (!found && !unsafe) return STATUS_INSUFFICIENT_RESOURCES;
    *(PVOID *)buffer = found;
    if (size) *size = length;
    return STATUS_SUCCESS;
}
#define WdfRequestRetrieveInputBuffer(handle, ...) kf_retrieve(handle, 0, 0, __VA_ARGS__)
#define WdfRequestRetrieveOutputBuffer(handle, ...) kf_retrieve(handle, 1, 0, __VA_ARGS__)
#define WdfRequestRetrieveUnsafeUserInputBuffer(handle, ...) kf_retrieve(handle, 0, 1, __VA_ARGS__)
#define WdfRequestRetrieveUnsafeUserOutputBuffer(handle, ...) kf_retrieve(handle, 1, 1, __VA_ARGS__)

static NTSTATUS wrap(WDFREQUEST handle, PVOID buffer, SIZE_T size, WDFMEMORY *memory) {
    object *made = kf_new_object(NULL, kf_object(handle));
    made->memory.buffer = buffer, made->memory.size = size, *memory = (WDFMEMORY)made;
    return STATUS_SUCCESS;
}

API NTSTATUS kf_retrieve_object(WDFREQUEST handle, int output, WDFMEMORY *memory, PMDL *mdl) {
    PVOID buffer;
    SIZE_T size;
    NTSTATUS status = kf_retrieve(handle, output, 0, 0, &buffer, &size);
    if (mdl) *mdl = kf_locked_mdl(buffer, size);
    return NT_SUCCESS(status) && memory ? wrap(handle, buffer, size, memory) : status;
}
#define WdfRequestRetrieveInputMemory(handle, memory) kf_retrieve_object(handle, 0, memory, NULL)
#define WdfRequestRetrieveOutputMemory(handle, memory) kf_retrieve_object(handle, 1, memory, NULL)
#define WdfRequestRetrieveInputWdmMdl(handle, mdl) kf_retrieve_object(handle, 0, NULL, mdl)
#define WdfRequestRetrieveOutputWdmMdl(handle, mdl) kf_retrieve_object(handle, 1, NULL, mdl)

API NTSTATUS WdfRequestProbeAndLockUserBufferForRead(WDFREQUEST handle, PVOID buffer, SIZE_T size, WDFMEMORY *memory) {
    if (!size) return STATUS_INVALID_USER_BUFFER;
    if (!kf_user_mapped(buffer, size)) return STATUS_ACCESS_VIOLATION;
    return wrap(handle, kf_capture_user(buffer, size), size, memory);
}
#define WdfRequestProbeAndLockUserBufferForWrite WdfRequestProbeAndLockUserBufferForRead

API void WdfRequestComplete(WDFREQUEST handle, NTSTATUS status) {
    kf_block *block = kf_find(handle);
    if (block && ((object *)handle)->deleted) kf_crash("completion", 0, "a request is completed for the second time");
    PIRP irp = WdfRequestWdmGetIrp(handle);
    irp->IoStatus.Status = status;
    kf_object(handle)->request.cancel = NULL;
    WdfObjectDelete(handle);
    outstanding--;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
}
API void WdfRequestCompleteWithInformation(WDFREQUEST handle, NTSTATUS status, ULONG_PTR information) {
    if (!kf_find(handle) || !((object *)handle)->deleted) WdfRequestSetInformation(handle, information);
    WdfRequestComplete(handle, status);
}
#define WdfRequestCompleteWithPriorityBoost(handle, status, boost) WdfRequestComplete(handle, status)

API NTSTATUS WdfRequestMarkCancelableEx(WDFREQUEST handle, PFN_WDF_REQUEST_CANCEL routine) {
    int i = 0;
    while (i < MAX_CANCELABLE - 1 && cancelable[i]) i++;
    (cancelable[i] = kf_object(handle))->request.cancel = routine;
    return STATUS_SUCCESS;
}
#define WdfRequestMarkCancelable WdfRequestMarkCancelableEx
API NTSTATUS WdfRequestUnmarkCancelable(WDFREQUEST handle) { kf_object(handle)->request.cancel = NULL; return 0; }

API void WDF_REQUEST_SEND_OPTIONS_INIT(PWDF_REQUEST_SEND_OPTIONS options, ULONG flags) {
    *options = (WDF_REQUEST_SEND_OPTIONS){sizeof *options, flags};
}
API void WdfRequestSetCompletionRoutine(WDFREQUEST handle, PFN_WDF_REQUEST_COMPLETION_ROUTINE routine, WDFCONTEXT context) {
    kf_object(handle)->request.completion = routine, kf_object(handle)->request.context = context;
}
API BOOLEAN WdfRequestSend(WDFREQUEST handle, WDFIOTARGET target, PWDF_REQUEST_SEND_OPTIONS options) {
    object *request = kf_object(handle);
    PWDF_REQUEST_COMPLETION_PARAMS result = NEW(WDF_REQUEST_COMPLETION_PARAMS);
    WdfRequestGetStatus(handle) = kf_fails() ? STATUS_INVALID_DEVICE_STATE : STATUS_SUCCESS;
    if (WdfRequestGetStatus(handle)) return FALSE;
    kf_stand_in("the driver below, which the shim only imitates");
    if (!options || !(options->Flags & WDF_REQUEST_SEND_OPTION_SYNCHRONOUS))
        kf_defer(request->request.completion, PASSIVE_LEVEL, request, request, target, result, request->request.context);
    return TRUE;
}

static void present(object *queue, object *request) {
    PWDF_IO_QUEUE_CONFIG config = &queue->queue.config;
    PIO_STACK_LOCATION stack = stack_of((WDFREQUEST)request);
    __typeof__(stack->Parameters.DeviceIoControl) *control = &stack->Parameters.DeviceIoControl;
    UCHAR major = stack->MajorFunction;
    PFN_WDF_IO_QUEUE_IO_READ transfer = major == IRP_MJ_READ ? config->EvtIoRead : major == IRP_MJ_WRITE ? config->EvtIoWrite : 0;
    WDFQUEUE q = (WDFQUEUE)queue;
    WDFREQUEST r = (WDFREQUEST)request;
    request->request.queue = queue;
    if ((major == IRP_MJ_READ || major == IRP_MJ_WRITE) && !stack->Parameters.Read.Length && !config->AllowZeroLengthRequests)
        WdfRequestComplete(r, STATUS_SUCCESS);
    else if (transfer) transfer(q, r, stack->Parameters.Read.Length);
    else if (major == IRP_MJ_DEVICE_CONTROL && config->EvtIoDeviceControl)
        config->EvtIoDeviceControl(q, r, control->OutputBufferLength, control->InputBufferLength, control->IoControlCode);
    else if (config->EvtIoDefault) config->EvtIoDefault(q, r);
    else request->request.next = queue->queue.waiting, queue->queue.waiting = request;
}

API NTSTATUS WdfRequestForwardToIoQueue(WDFREQUEST handle, WDFQUEUE target) {
    object *queue = kf_object(target), *request = kf_object(handle);
    if (queue == request->request.queue || kf_fails()) return STATUS_INVALID_DEVICE_REQUEST;
    if (queue->queue.config.DispatchType == WdfIoQueueDispatchManual) present(queue, request);
    else kf_defer(present, PASSIVE_LEVEL, request, queue, request, 0, 0);
    return STATUS_SUCCESS;
}
API NTSTATUS WdfIoQueueRetrieveNextRequest(WDFQUEUE handle, WDFREQUEST *found) {
    object **link = &kf_object(handle)->queue.waiting;
    while (*link && (*link)->request.next) link = &(*link)->request.next;
    *found = (WDFREQUEST)*link, *link = NULL;
    return *found ? STATUS_SUCCESS : STATUS_NO_MORE_ENTRIES;
}
#define WdfIoQueueRetrieveRequestByFileObject(handle, file, found) WdfIoQueueRetrieveNextRequest(handle, found)

/* The queue that holds the target, even if the driver never got as far as making it. */
static object *target_queue(void) {
    if (kf_wdf_queue) return kf_wdf_queue;
    kf_incomplete("the driver made no queue for the target");
    PWDF_IO_QUEUE_CONFIG config = &(kf_wdf_queue = kf_new_object(NULL, kf_wdf_device))->queue.config;
    kf_wdf_queue->queue.receives_directly = 1;
    if (!strcmp(kf_target.driver, "wdf-default")) config->EvtIoDefault = kf_target.entry;
    else if (!strcmp(kf_target.driver, "wdf-transfer")) config->EvtIoRead = config->EvtIoWrite = kf_target.entry;
    else if (!strcmp(kf_target.driver, "wdf-control")) config->EvtIoDeviceControl = kf_target.entry;
    return kf_wdf_queue;
}

API NTSTATUS WdfDeviceEnqueueRequest(WDFDEVICE device, WDFREQUEST handle) {
    FALLIBLE;
    object *queue = kf_settings(device)->routes[stack_of(handle)->MajorFunction];
    if (!queue) queue = kf_settings(device)->default_queue;
    if (rerouted && !queue) return STATUS_INVALID_DEVICE_REQUEST;
    if (!rerouted && (strcmp(kf_target.driver, "wdf-caller") || !queue)) queue = target_queue();
    present(queue, kf_object(handle));
    return STATUS_SUCCESS;
}

static object *new_request(UCHAR major) {
    object *request = kf_new_object(&kf_wdf_device->device->request_attributes, NULL);
    request->request.irp = kf_new_request(kf_wdf_device->device->wdm, major);
    outstanding++;
    return request;
}

API WDFREQUEST kf_argument_request(void) {
    object *request = new_request(kf_major());
    request->request.queue = target_queue();
    return (WDFREQUEST)request;
}
API WDFQUEUE kf_argument_queue(void) { return (WDFQUEUE)target_queue(); }
API WDFDEVICE kf_argument_wdf_device(void) { return (WDFDEVICE)kf_wdf_device; }

void kf_wdf_open(void) {
    struct WDFDEVICE_INIT *settings = kf_wdf_device->device;
    is_open = 1;
    settings->file = kf_new_object(&settings->file_attributes, kf_wdf_device);
    if (settings->files.EvtDeviceFileCreate)
        settings->files.EvtDeviceFileCreate((WDFDEVICE)kf_wdf_device, (WDFREQUEST)new_request(IRP_MJ_CREATE),
                                            (WDFFILEOBJECT)settings->file);
}

/* A file that a request still holds is not closed, and nothing is sent after that. */
static int has_file(void) {
    if (!is_open && !outstanding) kf_load_late(kf_wdf_open);
    return is_open;
}

void kf_wdf_request(UCHAR major) {
    struct WDFDEVICE_INIT *settings = kf_wdf_device->device;
    object *queue = settings->routes[major] ? settings->routes[major] : settings->default_queue;
    if (major == IRP_MJ_CLEANUP) return kf_wdf_close();
    if (major == IRP_MJ_CREATE || !queue || !has_file()) return;
    object *request = new_request(major);
    rerouted = 1;
    if (settings->in_caller_context) settings->in_caller_context((WDFDEVICE)kf_wdf_device, (WDFREQUEST)request);
    else present(queue, request);
    rerouted = 0;
}

void kf_wdf_send(void) {
    PFN_WDF_IO_IN_CALLER_CONTEXT first = kf_wdf_device->device->in_caller_context;
    if (!has_file()) return;
    object *request = new_request(kf_major());
    if (!strcmp(kf_target.driver, "wdf-caller")) first = kf_target.entry;
    else if (!target_queue()->queue.receives_directly) kf_stand_in("a request that another queue would have checked first");
    if (first) first((WDFDEVICE)kf_wdf_device, (WDFREQUEST)request);
    else present(target_queue(), request);
}

void kf_wdf_close(void) {
    if (!is_open) return;
    struct WDFDEVICE_INIT *settings = kf_wdf_device->device;
    for (int i = 0; i < MAX_CANCELABLE && cancelable[i]; i++) {
        PFN_WDF_REQUEST_CANCEL routine = InterlockedExchangePointer(&cancelable[i]->request.cancel, NULL);
        if (routine) routine((WDFREQUEST)cancelable[i]);
    }
    is_open = kf.reached = 0;
    if (settings->files.EvtFileCleanup) settings->files.EvtFileCleanup((WDFFILEOBJECT)settings->file);
    kf_check_balance();
    if (outstanding) return;
    if (settings->files.EvtFileClose) settings->files.EvtFileClose((WDFFILEOBJECT)settings->file);
    WdfObjectDelete(settings->file);
    for (int i = 0; i < MAX_CONTEXTS && settings->file->contexts[i].type && !settings->file->references; i++)
        kf_release(kf_find(settings->file->contexts[i].memory));
}
