/* The life of the driver during one input, and the arguments of a function that the harness calls itself. */
#include "shared.h"

extern PDRIVER_INITIALIZE kf_driver_entry __attribute__((weak));

static void nothing(void) {}

static void call_directly(void) {
    kf_incomplete("the harness calls the function itself, with arguments of its own making");
    kf_load_late(kf_wdf_start);
    kf.direct = 1;
    kf_target.invoke();
}

static int calls_sent;

/* Windows calls a work item or an unload routine once for what set it up, so the harness's own call stands alone. */
static void call_once(void) { if (!calls_sent) call_directly(); }

static void call_ndis(void) { kf_target.invoke(); }

static void start_notify(void) {
    if (kf_uses_wdf()) kf_wdf_start();
    kf_notify_start();
}

static const struct { const char *name; void (*start)(void), (*send)(void); } drivers[] = {
    {"irp", kf_wdm_start, kf_wdm_send},
    {"fast-io", kf_wdm_start, kf_fast_io_send},
    {"wdf-control", kf_wdf_start, kf_wdf_send},
    {"wdf-transfer", kf_wdf_start, kf_wdf_send},
    {"wdf-default", kf_wdf_start, kf_wdf_send},
    {"wdf-caller", kf_wdf_start, kf_wdf_send},
    {"filter-pre", kf_filter_start, kf_filter_send},
    {"filter-post", kf_filter_start, kf_filter_send},
    {"port-connect", kf_filter_start, kf_port_connect},
    {"port-message", kf_port_open, kf_port_send},
    {"notify", start_notify, kf_notify_send},
    {"notify-ex", start_notify, kf_notify_send},
    {"oid", nothing, call_ndis},
    {"callback", nothing, call_once},
    {"direct", nothing, call_directly},
}, *driver;

/* A step of loading that goes wrong leaves the driver half set up, which later crashes are judged by. */
void kf_load_step(void (*step)(void)) {
    if (!kf_attempt(step)) kf_incomplete("loading the driver on the shim went wrong");
    kf_forget_locks();
}

/* Loads a part of the driver when a call first needs it, so that its troubles weigh on no other input. */
void kf_load_late(void (*step)(void)) {
    kf_call call = kf.call;
    int loading = kf.loading;
    kf.loading = 1, kf.call = (kf_call){0};
    kf_load_step(step);
    kf.loading = loading, kf.call = call, kf.request = NULL, kf.steps = 0;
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

static void send_elsewhere(UCHAR door) {
    int framework = kf_uses_wdf() && !kf_driver.MajorFunction[IRP_MJ_CREATE];
    if (framework) kf_load_late(kf_wdf_start);
    if (door >= KF_PROCESS) kf_notify(door);
    else if (door == KF_DISCONNECT) kf_port_close();
    else if (door == KF_MESSAGE) kf_port_message();
    else if (door >= KF_OPERATION) kf_filter_operation(door - KF_OPERATION);
    else if (framework) kf_wdf_request(door - KF_REQUEST);
    else kf_wdm_request(door - KF_REQUEST);
}

static int stood_alone(void) { return kf.direct && driver->send == call_once; }

void kf_send_call(void) {
    u32 door = 0;
    if (stood_alone()) return;
    while (door < kf_target.door_count && kf_target.doors[door] != kf.call.major) door++;
    if (door < kf_target.door_count) send_elsewhere(kf.call.major);
    else driver->send();
    calls_sent++;
    kf_check_balance();
    kf.request = NULL; /* deferred work runs in no caller's name */
    kf_run_deferred();
}

/* The caller exits. The driver is unloaded only to run a target that unloading leads to. */
void kf_close_driver(void) {
    if (kf.direct) return;
    kf_wdm_close(), kf_wdf_close();
    kf.reached = 0;
    kf_port_close();
    kf_check_balance();
    if (kf_driver.DriverUnload != kf_target.entry || !kf_wdm_idle()) return;
    kf.request = NULL;
    kf_run_deferred();
    kf_driver.DriverUnload(&kf_driver);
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
