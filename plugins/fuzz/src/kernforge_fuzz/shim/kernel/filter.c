/* The filter manager: one instance on one volume, contexts, file names, operations and communication ports. */
#include "shared.h"

#define CONTEXT_TYPES 7

static const FLT_REGISTRATION *registration;
static FLT_RELATED_OBJECTS objects;
static PFLT_CONTEXT contexts[CONTEXT_TYPES];
static NTSTATUS (*on_connect)(PFLT_PORT, PVOID, PVOID, ULONG, PVOID *);
static void (*on_disconnect)(PVOID);
static PFLT_MESSAGE_NOTIFY on_message;
static PVOID server_cookie, connection_cookie;
static int connected;

PCFLT_RELATED_OBJECTS kf_related_objects(void) {
    if (!objects.Size)
        objects = (FLT_RELATED_OBJECTS){sizeof objects, 0, (PVOID)NEW(u64), (PVOID)NEW(u64), (PVOID)NEW(u64), NEW(FILE_OBJECT)};
    return &objects;
}

API NTSTATUS FltRegisterFilter(PDRIVER_OBJECT driver, const FLT_REGISTRATION *given, PFLT_FILTER *filter) {
    registration = given, *filter = kf_related_objects()->Filter;
    return STATUS_SUCCESS;
}
API NTSTATUS FltBuildDefaultSecurityDescriptor(PSECURITY_DESCRIPTOR *descriptor, ACCESS_MASK access) {
    *descriptor = NEW(u64);
    return STATUS_SUCCESS;
}
API NTSTATUS FltCreateCommunicationPort(PFLT_FILTER filter, PFLT_PORT *port, POBJECT_ATTRIBUTES attributes, PVOID cookie,
                                        PVOID connect, PVOID disconnect, PVOID message, LONG most) {
    *port = (PFLT_PORT)NEW(u64);
    if (!on_connect || connect == kf_target.entry || message == kf_target.entry)
        on_connect = connect, on_disconnect = disconnect, on_message = message, server_cookie = cookie;
    return STATUS_SUCCESS;
}
API void FltCloseClientPort(PFLT_FILTER filter, PFLT_PORT *port) { *port = NULL; }

/* The reply comes from user mode, so it is the call's data. */
API NTSTATUS FltSendMessage(PFLT_FILTER filter, PFLT_PORT *port, PVOID message, ULONG size, PVOID reply, PULONG reply_size,
                            PLARGE_INTEGER timeout) {
    AT_MOST(APC_LEVEL);
    if (kf_fails()) return STATUS_PORT_DISCONNECTED;
    kf_check_range(message, size, 0);
    if (timeout && kf_choice()) return STATUS_TIMEOUT;
    if (reply) RtlCopyMemory(reply, kf_request_buffer(*reply_size, *reply_size), *reply_size);
    return STATUS_SUCCESS;
}

static void clean_context(void *context) {
    FLT_CONTEXT_TYPE type = kf_find(context)->subtype;
    const FLT_CONTEXT_REGISTRATION *each = registration ? registration->ContextRegistration : NULL;
    while (each && each->ContextType != FLT_CONTEXT_END && each->ContextType != type) each++;
    if (each && each->ContextType == type && each->ContextCleanupCallback)
        ((void (*)(PFLT_CONTEXT, FLT_CONTEXT_TYPE))each->ContextCleanupCallback)(context, type);
}

API NTSTATUS FltAllocateContext(PFLT_FILTER filter, FLT_CONTEXT_TYPE type, SIZE_T size, POOL_TYPE pool, PVOID result) {
    AT_MOST(APC_LEVEL);
    void *context = *(PVOID *)result = kf_pool(size, KF_CONTEXT, 0);
    if (!context) return STATUS_INSUFFICIENT_RESOURCES;
    kf_find(context)->subtype = type, kf_find(context)->destroy = clean_context;
    return STATUS_SUCCESS;
}
#define FltReferenceContext ObReferenceObject
#define FltReleaseContext ObDereferenceObject

API NTSTATUS kf_get_context(FLT_CONTEXT_TYPE type, PVOID result) {
    PFLT_CONTEXT *slot = &contexts[__builtin_ctz(type)];
    *(PVOID *)result = NULL;
    if (!*slot && !registration && !kf_choice()) *slot = kf_invent("no filter was registered, so its contexts are made up");
    if (!*slot) return kf.null_from_state = 1, STATUS_NOT_FOUND;
    FltReferenceContext(*(PVOID *)result = *slot);
    return STATUS_SUCCESS;
}
API NTSTATUS kf_set_context(FLT_CONTEXT_TYPE type, FLT_SET_CONTEXT_OPERATION operation, PFLT_CONTEXT context, PVOID old) {
    PFLT_CONTEXT *slot = &contexts[__builtin_ctz(type)], previous = *slot;
    if (old) *(PVOID *)old = NULL;
    if (kf_fails()) return STATUS_NOT_SUPPORTED;
    if (old) *(PVOID *)old = previous;
    if (previous && operation == FLT_SET_CONTEXT_KEEP_IF_EXISTS) {
        if (old) FltReferenceContext(previous);
        return STATUS_FLT_CONTEXT_ALREADY_DEFINED;
    }
    FltReferenceContext(*slot = context);
    if (previous && !old) FltReleaseContext(previous);
    return STATUS_SUCCESS;
}
API void FltDeleteContext(PFLT_CONTEXT context) {
    for (int i = 0; i < CONTEXT_TYPES; i++)
        if (contexts[i] == context) contexts[i] = NULL, FltReleaseContext(context);
}
#define FltGetVolumeContext(filter, volume, result) kf_get_context(FLT_VOLUME_CONTEXT, result)
#define FltGetInstanceContext(instance, result) kf_get_context(FLT_INSTANCE_CONTEXT, result)
#define FltGetFileContext(instance, file, result) kf_get_context(FLT_FILE_CONTEXT, result)
#define FltGetStreamContext(instance, file, result) kf_get_context(FLT_STREAM_CONTEXT, result)
#define FltGetStreamHandleContext(instance, file, result) kf_get_context(FLT_STREAMHANDLE_CONTEXT, result)
#define FltSetVolumeContext(volume, ...) kf_set_context(FLT_VOLUME_CONTEXT, __VA_ARGS__)
#define FltSetInstanceContext(instance, ...) kf_set_context(FLT_INSTANCE_CONTEXT, __VA_ARGS__)
#define FltSetFileContext(instance, file, ...) kf_set_context(FLT_FILE_CONTEXT, __VA_ARGS__)
#define FltSetStreamContext(instance, file, ...) kf_set_context(FLT_STREAM_CONTEXT, __VA_ARGS__)
#define FltSetStreamHandleContext(instance, file, ...) kf_set_context(FLT_STREAMHANDLE_CONTEXT, __VA_ARGS__)
#define FltSupportsStreamContexts(file) TRUE
#define FltSupportsStreamHandleContexts(file) TRUE
API NTSTATUS FltIsDirectory(PFILE_OBJECT file, PFLT_INSTANCE instance, PBOOLEAN answer) { return *answer = kf_choice(), 0; }
#define FltIsOperationSynchronous(data) TRUE

API NTSTATUS kf_get_file_name(PFLT_FILE_NAME_INFORMATION *result) {
    kf_require_irql(APC_LEVEL, "a file name query");
    PFLT_FILE_NAME_INFORMATION names = *result = kf_pool(sizeof *names, KF_FILE_NAME, 1);
    if (!names) return STATUS_FLT_INVALID_NAME_REQUEST;
    names->Size = sizeof *names, names->Name = names->Volume = kf_input_string(KF_VOLUME_NAME L"\\");
    names->Volume.Length = names->Volume.MaximumLength = sizeof KF_VOLUME_NAME - 2;
    return STATUS_SUCCESS;
}
#define FltGetFileNameInformation(data, options, result) kf_get_file_name(result)
#define FltGetFileNameInformationUnsafe(file, instance, options, result) kf_get_file_name(result)
#define FltGetDestinationFileNameInformation(instance, file, root, name, length, options, result) kf_get_file_name(result)
#define FltReferenceFileNameInformation ObReferenceObject
#define FltReleaseFileNameInformation ObDereferenceObject

static UNICODE_STRING between(PWCH start, PWCH end) { return (UNICODE_STRING){2 * (end - start), 2 * (end - start), start}; }

API NTSTATUS FltParseFileNameInformation(PFLT_FILE_NAME_INFORMATION names) {
    PWCH root = names->Name.Buffer + names->Volume.Length / 2, end = names->Name.Buffer + names->Name.Length / 2;
    PWCH last = end, extension = end;
    FALLIBLE;
    for (; last[-1] != '\\'; last--)
        if (last[-1] == '.' && extension == end) extension = last;
    names->ParentDir = between(root, last), names->FinalComponent = between(last, end);
    names->Extension = between(extension, end);
    return STATUS_SUCCESS;
}

/* Reads and writes arrive with an MDL, or with the caller's own pointer and none. */
static void attach_buffer(ULONG length, PVOID *buffer, PMDL *mdl) {
    *buffer = kf_user_buffer(KF_INPUT_WINDOW, KF_VALID, length);
    kf_probe(*buffer, length, 1, 0);
    if (!kf_choice()) *mdl = kf_locked_mdl(kf_request_buffer(length, length), length);
}

static void attach_information(PFLT_PARAMETERS parameters, ULONG length) {
    ULONG class = parameters->SetFileInformation.FileInformationClass = kf.call.code % (FileLinkInformationEx + 1);
    length = parameters->SetFileInformation.Length = max(length, sizeof(FILE_ALL_INFORMATION));
    PFILE_RENAME_INFORMATION rename = parameters->SetFileInformation.InfoBuffer = kf_request_buffer(length, length);
    /* The I/O manager has checked these. */
    if (class == FileRenameInformation || class == FileLinkInformation || class == FileRenameInformationEx ||
        class == FileLinkInformationEx)
        rename->FileNameLength = 2 + rename->FileNameLength % (length - sizeof *rename) / 2 * 2;
}

PFLT_CALLBACK_DATA kf_callback_data(UCHAR major) {
    PFLT_CALLBACK_DATA data = NEW(FLT_CALLBACK_DATA);
    PFLT_IO_PARAMETER_BLOCK block = data->Iopb = NEW(FLT_IO_PARAMETER_BLOCK);
    PFLT_PARAMETERS parameters = &block->Parameters;
    ULONG length = kf_buffer_length(kf.call.input_length), output = kf_buffer_length(kf.call.output_length);
    kf.request = block;
    data->Flags = FLTFL_CALLBACK_DATA_IRP_OPERATION, data->RequestorMode = UserMode, data->Thread = PsGetCurrentThread();
    block->MajorFunction = major, block->TargetInstance = kf_related_objects()->Instance;
    block->TargetFileObject = objects.FileObject, objects.FileObject->FileName = kf_input_string(L"\\");
    if (major == IRP_MJ_CREATE) {
        parameters->Create.SecurityContext = NEW(IO_SECURITY_CONTEXT);
        parameters->Create.SecurityContext->DesiredAccess = kf.call.output_length;
        parameters->Create.Options = kf.call.code;
    } else if (major == IRP_MJ_READ || major == IRP_MJ_WRITE) {
        parameters->Read.Length = length, parameters->Read.ByteOffset.QuadPart = kf.call.code;
        attach_buffer(length, &parameters->Read.ReadBuffer, &parameters->Read.MdlAddress);
    } else if (major == IRP_MJ_SET_INFORMATION) {
        attach_information(parameters, length);
    } else if (major == IRP_MJ_DEVICE_CONTROL || major == IRP_MJ_FILE_SYSTEM_CONTROL) {
        __typeof__(parameters->DeviceIoControl.Neither) *control = &parameters->DeviceIoControl.Neither;
        int method = kf.call.code & 3;
        control->IoControlCode = kf.call.code, control->InputBufferLength = length, control->OutputBufferLength = output;
        control->InputBuffer = method == METHOD_NEITHER ? kf_user_buffer(KF_INPUT_WINDOW, kf.call.pointers & 15, length) :
                               kf_request_buffer(method == METHOD_BUFFERED ? max(length, output) : length, length);
        if (method != METHOD_BUFFERED) control->OutputBuffer = kf_user_buffer(KF_OUTPUT_WINDOW, KF_VALID, output);
    } else if (major != IRP_MJ_CLEANUP && major != IRP_MJ_CLOSE && major != IRP_MJ_FLUSH_BUFFERS) {
        kf_stand_in("a kind of request whose parameters the shim does not model");
    }
    return data;
}

API NTSTATUS FltLockUserBuffer(PFLT_CALLBACK_DATA data) {
    __typeof__(data->Iopb->Parameters.Read) *transfer = &data->Iopb->Parameters.Read;
    UCHAR major = data->Iopb->MajorFunction;
    FALLIBLE;
    if (major != IRP_MJ_READ && major != IRP_MJ_WRITE) return kf_stand_in("FltLockUserBuffer on this kind of request");
    if (!transfer->Length) return STATUS_INVALID_PARAMETER;
    if (!transfer->MdlAddress)
        transfer->MdlAddress = kf_locked_mdl(kf_capture_user(transfer->ReadBuffer, transfer->Length), transfer->Length);
    return STATUS_SUCCESS;
}
API BOOLEAN FltDoCompletionProcessingWhenSafe(PFLT_CALLBACK_DATA data, PCFLT_RELATED_OBJECTS related, PVOID context,
                                              FLT_POST_OPERATION_FLAGS flags, PFLT_POST_OPERATION_CALLBACK routine,
                                              PFLT_POSTOP_CALLBACK_STATUS status) {
    return *status = routine(data, related, context, flags), TRUE;
}

static void attach_instance(void) {
    NTSTATUS (*setup)(PCFLT_RELATED_OBJECTS, ULONG, DEVICE_TYPE, FLT_FILESYSTEM_TYPE) = registration->InstanceSetupCallback;
    if (!NT_SUCCESS(setup(kf_related_objects(), FLTFL_INSTANCE_SETUP_AUTOMATIC_ATTACHMENT, FILE_DEVICE_DISK_FILE_SYSTEM,
                          FLT_FSTYPE_NTFS)))
        kf_incomplete("the filter refused to attach to the volume");
}

void kf_filter_start(void) {
    static int started;
    if (started++) return;
    if (!registration) kf_incomplete("no filter was registered");
    else if (registration->InstanceSetupCallback) kf_load_step(attach_instance);
}

/* The registered operation that the call asks for, or else the first that the target handles. */
static const FLT_OPERATION_REGISTRATION *find_operation(void) {
    const FLT_OPERATION_REGISTRATION *each = registration ? registration->OperationRegistration : NULL, *found = NULL;
    for (; each && each->MajorFunction != IRP_MJ_OPERATION_END; each++)
        if ((each->PreOperation == kf_target.entry || each->PostOperation == kf_target.entry) &&
            (!found || each->MajorFunction == kf.call.major))
            found = each;
    return found;
}

static void run_operation(const FLT_OPERATION_REGISTRATION *operation) {
    PFLT_CALLBACK_DATA data = kf_callback_data(operation->MajorFunction);
    PVOID *context = NEW(PVOID);
    FLT_PREOP_CALLBACK_STATUS verdict = operation->PreOperation ? operation->PreOperation(data, &objects, context) :
                                                                  FLT_PREOP_SUCCESS_WITH_CALLBACK;
    kf_check_balance();
    if (!operation->PostOperation || (verdict != FLT_PREOP_SUCCESS_WITH_CALLBACK && verdict != FLT_PREOP_SYNCHRONIZE)) return;
    data->Flags |= FLTFL_CALLBACK_DATA_POST_OPERATION;
    data->IoStatus.Status = kf_choice() ? STATUS_ACCESS_DENIED : STATUS_SUCCESS;
    operation->PostOperation(data, &objects, InterlockedExchangePointer(context, NULL), 0);
}

void kf_filter_send(void) {
    const FLT_OPERATION_REGISTRATION *operation = find_operation();
    FLT_OPERATION_REGISTRATION alone = {kf_major()};
    if (!operation) {
        if (strcmp(kf_target.driver, "filter-post")) alone.PreOperation = kf_target.entry;
        else alone.PostOperation = kf_target.entry;
        if (registration) kf_stand_in("an operation that the filter did not register for");
    }
    run_operation(operation ? operation : &alone);
}

void kf_filter_operation(UCHAR major) {
    const FLT_OPERATION_REGISTRATION *each = registration ? registration->OperationRegistration : NULL;
    while (each && each->MajorFunction != IRP_MJ_OPERATION_END && each->MajorFunction != major) each++;
    if (each && each->MajorFunction == major) kf_load_late(kf_filter_start), run_operation(each);
}

void kf_port_connect(void) {
    ULONG size = kf_buffer_length(kf.call.input_length) & 0xFFFF;
    __typeof__(on_connect) connect = kf_target.entry;
    kf.request = NEW(u64);
    if (NT_SUCCESS(connect((PFLT_PORT)NEW(u64), server_cookie, kf_request_buffer(size, size), size, &connection_cookie)) &&
        on_disconnect)
        on_disconnect(connection_cookie);
}

static void connect_plainly(void) {
    connected = on_connect && NT_SUCCESS(on_connect((PFLT_PORT)NEW(u64), server_cookie, NULL, 0, &connection_cookie));
    if (!connected) kf_incomplete("the port did not accept a connection");
}

void kf_port_open(void) {
    kf_filter_start();
    kf_load_step(connect_plainly);
}

/* The filter manager has probed both buffers, but they are still the caller's memory. */
static PVOID probed_buffer(int window, int pointer, ULONG *length) {
    PVOID buffer = kf_user_buffer(window, pointer == KF_KERNEL || !*length ? KF_NULL : pointer, *length);
    if (!buffer) *length = 0;
    kf_probe(buffer, *length, 1, 0);
    return buffer;
}

static void send_message(PFLT_MESSAGE_NOTIFY routine) {
    ULONG in = kf.call.input_length, out = kf_buffer_length(kf.call.output_length), returned = 0;
    PVOID input = probed_buffer(KF_INPUT_WINDOW, kf.call.pointers & 15, &in);
    PVOID output = probed_buffer(KF_OUTPUT_WINDOW, kf.call.pointers >> 4, &out);
    kf.request = NEW(u64);
    routine(connection_cookie, input, in, output, out, &returned);
}

void kf_port_send(void) {
    if (!connected) kf_load_late(kf_port_open);
    send_message(kf_target.entry);
}

void kf_port_message(void) {
    if (!connected && on_message) kf_load_late(kf_port_open);
    if (connected && on_message) send_message(on_message);
}

void kf_port_close(void) {
    if (InterlockedExchange(&connected, 0) && on_disconnect) on_disconnect(InterlockedExchangePointer(&connection_cookie, NULL));
}
