/* The life of the driver during one input, and the arguments of a function that the harness calls itself. */
#include "shared.h"

extern PDRIVER_INITIALIZE kf_driver_entry __attribute__((weak));

static void nothing(void) {}

static void start_everything(void) {
    kf_incomplete("the harness calls the function itself, with arguments of its own making");
    kf_wdf_start();
}

static void call_directly(void) {
    kf.direct = 1;
    kf_target.invoke();
}

static void call_ndis(void) { kf_target.invoke(); }

static const struct { const char *name; void (*start)(void), (*send)(void), (*close)(void); } drivers[] = {
    {"irp", kf_wdm_start, kf_wdm_send, kf_wdm_close},
    {"fast-io", kf_wdm_start, kf_fast_io_send, kf_wdm_close},
    {"wdf-control", kf_wdf_start, kf_wdf_send, kf_wdf_close},
    {"wdf-transfer", kf_wdf_start, kf_wdf_send, kf_wdf_close},
    {"wdf-default", kf_wdf_start, kf_wdf_send, kf_wdf_close},
    {"wdf-caller", kf_wdf_start, kf_wdf_send, kf_wdf_close},
    {"filter-pre", kf_filter_start, kf_filter_send, nothing},
    {"filter-post", kf_filter_start, kf_filter_send, nothing},
    {"port-connect", kf_filter_start, kf_port_connect, nothing},
    {"port-message", kf_port_open, kf_port_send, nothing},
    {"oid", nothing, call_ndis, nothing},
    {"direct", start_everything, call_directly, nothing},
}, *driver;

/* A step of loading that goes wrong leaves the driver half set up, which later crashes are judged by. */
void kf_load_step(void (*step)(void)) {
    if (!kf_attempt(step)) kf_incomplete("loading the driver on the shim went wrong");
    kf_forget_locks();
}

static void enter_driver(void) {
    static UNICODE_STRING path = RTL_CONSTANT_STRING(L"\\Registry\\Machine\\System\\CurrentControlSet\\Services\\Target");
    kf.entered = &kf_driver_entry != NULL;
    if (!kf.entered) kf_incomplete("no DriverEntry was found, so the driver's state is all zeros");
    else if (!NT_SUCCESS(kf_driver_entry(&kf_driver, &path))) kf_incomplete("DriverEntry failed");
}

void kf_load_driver(void) {
    static DRIVER_EXTENSION extension = {&kf_driver};
    for (driver = drivers; strcmp(driver->name, kf_target.driver); driver++) {}
    kf_driver.DriverExtension = &extension;
    kf_load_step(enter_driver);
    kf_load_step(driver->start);
    kf.request = NULL;
}

void kf_send_call(void) {
    driver->send();
    kf_check_balance();
    kf.request = NULL; /* deferred work runs in no caller's name */
    kf_run_deferred();
}

void kf_close_driver(void) {
    driver->close();
    kf_check_balance();
}

/* Numbers are taken from the front of the call's data, and buffers hold the rest. */
API ULONG64 kf_argument_number(ULONG size) {
    ULONG64 value = 0;
    for (ULONG i = 0; i < size && kf.call.size; i++, kf.call.size--) value |= (ULONG64)*kf.data++ << 8 * i;
    return value;
}
API ULONG kf_argument_length(int output) { return kf_buffer_length(output ? kf.call.output_length : kf.call.input_length); }
API PVOID kf_argument_buffer(int output, SIZE_T unit) {
    ULONG size = kf_argument_length(output) / unit * unit;
    return size ? kf_request_buffer(size, output ? 0 : size) : kf_allocate(0, KF_REQUEST_BUFFER, 0);
}
API PVOID kf_argument_text(SIZE_T unit) {
    ULONG size = kf.call.size / unit * unit;
    return RtlCopyMemory(kf_allocate(size + unit, KF_REQUEST_BUFFER, 1), kf.data, size);
}
API PUNICODE_STRING kf_argument_string(void) {
    PUNICODE_STRING string = NEW(UNICODE_STRING);
    *string = kf_input_string(L"");
    return string;
}
/* The same memory for every call of an input, so that state builds up. */
API PVOID kf_argument_state(int position, int from_input) {
    static PVOID made[16];
    if (!made[position]) made[position] = kf_invent("the harness made up the function's arguments");
    if (from_input) RtlCopyMemory(made[position], kf.data, kf.call.size);
    return made[position];
}
API PDEVICE_OBJECT kf_argument_device(void) { return kf_wdm_device(); }
API PDRIVER_OBJECT kf_argument_driver(void) { return &kf_driver; }
API PIRP kf_argument_irp(void) { return kf.request ? (PIRP)kf.request : kf_new_request(kf_wdm_device(), kf_major()); }
API PIO_STACK_LOCATION kf_argument_stack(void) { return IoGetCurrentIrpStackLocation(kf_argument_irp()); }
API PCFLT_RELATED_OBJECTS kf_argument_objects(void) { return kf_related_objects(); }
API PFLT_CALLBACK_DATA kf_argument_callback_data(void) { return kf_callback_data(IRP_MJ_CREATE); }

API PNDIS_OID_REQUEST kf_argument_oid_request(void) {
    PNDIS_OID_REQUEST request = NEW(NDIS_OID_REQUEST);
    ULONG length = kf_buffer_length(kf.call.input_length);
    kf.request = request;
    request->RequestType = kf_choice() ? NdisRequestSetInformation : NdisRequestQueryInformation;
    request->DATA.SET_INFORMATION.Oid = kf.call.code;
    request->DATA.SET_INFORMATION.InformationBuffer = kf_request_buffer(length, length);
    request->DATA.SET_INFORMATION.InformationBufferLength = length;
    return request;
}
