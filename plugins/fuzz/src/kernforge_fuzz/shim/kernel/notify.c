/* Process, thread, image, handle and registry callbacks. What a callback is handed is freed when it returns. */
#include "shared.h"

#define MAX_ROUTINES 16
#define MAX_LENT 8
#define KEY_PREFIX L"\\REGISTRY\\MACHINE\\"

typedef struct {
    int event, extended;
    NTSTATUS (*before)(), (*after)();
    PVOID context;
    POBJECT_TYPE type;
    OB_OPERATION operations;
    int made_up;
    LONGLONG cookie;
} callback;

static callback callbacks[MAX_ROUTINES];
static PVOID lent[MAX_LENT];
static ULONG callback_count, lent_count, started[2], ended[2];

/* The driver's own registration takes the place of the harness's. */
static NTSTATUS add(callback added) {
    callback *slot = callbacks;
    while (slot < callbacks + callback_count && !(slot->made_up && slot->before == added.before)) slot++;
    if (slot == callbacks + MAX_ROUTINES || (added.event != KF_OPEN_HANDLE && kf_fails())) return STATUS_INSUFFICIENT_RESOURCES;
    callback_count += slot == callbacks + callback_count;
    *slot = added;
    return STATUS_SUCCESS;
}

API NTSTATUS kf_remove_callbacks(int event, PVOID routine) {
    for (callback *each = callbacks; each < callbacks + callback_count; each++)
        if (each->event == event && (!routine || each->before == routine)) each->before = each->after = NULL;
    return STATUS_SUCCESS;
}

static NTSTATUS set(int event, int extended, PVOID routine, BOOLEAN remove) {
    return remove ? kf_remove_callbacks(event, routine) : add((callback){event, extended, routine});
}

API NTSTATUS kf_watch_processes(int extended, PVOID routine, BOOLEAN remove) { return set(KF_PROCESS, extended, routine, remove); }
API NTSTATUS kf_watch_threads(PVOID routine, BOOLEAN remove) { return set(KF_THREAD, 0, routine, remove); }
API NTSTATUS kf_watch_images(PVOID routine, BOOLEAN remove) { return set(KF_IMAGE, 0, routine, remove); }
API NTSTATUS kf_watch_registry(PVOID routine, PVOID context, PLARGE_INTEGER cookie) {
    LONGLONG next = 1;
    for (callback *each = callbacks; each < callbacks + callback_count; each++)
        if (each->cookie >= next) next = each->cookie + 1;
    cookie->QuadPart = next;
    return add((callback){KF_REGISTRY, 0, routine, NULL, context, .cookie = next});
}
API NTSTATUS CmUnRegisterCallback(LARGE_INTEGER cookie) {
    for (callback *each = callbacks; each < callbacks + callback_count; each++)
        if (each->event == KF_REGISTRY && each->before && !each->made_up && each->cookie == cookie.QuadPart) {
            each->before = NULL;
            return STATUS_SUCCESS;
        }
    return STATUS_INVALID_PARAMETER;
}
#define PsSetCreateProcessNotifyRoutine(routine, remove) kf_watch_processes(0, (PVOID)(routine), remove)
#define PsSetCreateProcessNotifyRoutineEx(routine, remove) kf_watch_processes(1, (PVOID)(routine), remove)
#define PsSetCreateProcessNotifyRoutineEx2(type, routine, remove) PsSetCreateProcessNotifyRoutineEx(routine, remove)
#define PsSetCreateThreadNotifyRoutine(routine) kf_watch_threads((PVOID)(routine), FALSE)
#define PsSetCreateThreadNotifyRoutineEx(type, routine) PsSetCreateThreadNotifyRoutine(routine)
#define PsRemoveCreateThreadNotifyRoutine(routine) kf_watch_threads((PVOID)(routine), TRUE)
#define PsSetLoadImageNotifyRoutine(routine) kf_watch_images((PVOID)(routine), FALSE)
#define PsSetLoadImageNotifyRoutineEx(routine, flags) PsSetLoadImageNotifyRoutine(routine)
#define PsRemoveLoadImageNotifyRoutine(routine) kf_watch_images((PVOID)(routine), TRUE)
#define CmRegisterCallback(routine, context, cookie) kf_watch_registry((PVOID)(routine), context, cookie)
#define CmRegisterCallbackEx(routine, altitude, driver, context, cookie, reserved) CmRegisterCallback(routine, context, cookie)

API NTSTATUS ObRegisterCallbacks(POB_CALLBACK_REGISTRATION given, PVOID *handle) {
    FALLIBLE;
    for (USHORT i = 0; i < given->OperationRegistrationCount; i++) {
        POB_OPERATION_REGISTRATION each = &given->OperationRegistration[i];
        add((callback){KF_OPEN_HANDLE, 0, (PVOID)each->PreOperation, (PVOID)each->PostOperation, given->RegistrationContext,
                       *each->ObjectType, each->Operations});
    }
    *handle = NEW(u64);
    return STATUS_SUCCESS;
}
API void ObUnRegisterCallbacks(PVOID handle) { kf_remove_callbacks(KF_OPEN_HANDLE, NULL); }
API USHORT ObGetFilterVersion(void) { return OB_FLT_REGISTRATION_VERSION; }

static PVOID lend(PVOID block) { return lent[lent_count++] = block; }
#define LEND(type) ((type *)lend(kf_allocate(sizeof(type), KF_IRP, 1)))

static PUNICODE_STRING lend_string(const WCHAR *prefix) {
    PUNICODE_STRING string = LEND(UNICODE_STRING);
    *string = kf_input_string(prefix);
    lend(string->Buffer);
    return string;
}

/* The text is in the same block, so that one free releases both. */
static NTSTATUS allocate_name(const WCHAR *prefix, PUNICODE_STRING *result) {
    UNICODE_STRING text = kf_input_string(prefix);
    PUNICODE_STRING name = kf_pool(sizeof text + text.Length + sizeof(WCHAR), KF_POOL, 1);
    if (!name) return STATUS_INSUFFICIENT_RESOURCES;
    *name = (UNICODE_STRING){text.Length, text.Length + sizeof(WCHAR), RtlCopyMemory(name + 1, text.Buffer, text.Length)};
    *result = name;
    return STATUS_SUCCESS;
}

API NTSTATUS SeLocateProcessImageName(PEPROCESS process, PUNICODE_STRING *name) { return allocate_name(KF_VOLUME_NAME L"\\", name); }
API NTSTATUS CmCallbackGetKeyObjectIDEx(PLARGE_INTEGER cookie, PVOID key, PULONG_PTR id, PCUNICODE_STRING *name, ULONG flags) {
    if (id) *id = (ULONG_PTR)key;
    return name ? allocate_name(KEY_PREFIX, (PUNICODE_STRING *)name) : STATUS_SUCCESS;
}
API void CmCallbackReleaseKeyObjectIDEx(PCUNICODE_STRING name) { kf_free(name); }
API NTSTATUS CmCallbackGetKeyObjectID(PLARGE_INTEGER cookie, PVOID key, PULONG_PTR id, PCUNICODE_STRING *name) {
    NTSTATUS status = CmCallbackGetKeyObjectIDEx(cookie, key, id, name, 0);
    if (name && NT_SUCCESS(status)) kf_find(*name)->counted = 0; /* the key's to free */
    return status;
}

/* Ids are never reused, and end in the order that they began. One that ends unseen was there before the driver. */
static HANDLE next_id(int thread, int begins) {
    ULONG number = begins ? started[thread]++ : ended[thread]++;
    started[thread] = max(started[thread], ended[thread]);
    return ULongToHandle(KF_OTHER_PROCESS + 8 * number + 4 * thread);
}

static void tell_process(callback *to, int begins, HANDLE id) {
    if (!to->extended) return (void)to->before(PsGetCurrentProcessId(), id, begins);
    PPS_CREATE_NOTIFY_INFO about = begins ? LEND(PS_CREATE_NOTIFY_INFO) : NULL;
    if (about) {
        about->Size = sizeof *about, about->FileOpenNameAvailable = TRUE, about->FileObject = LEND(FILE_OBJECT);
        about->ParentProcessId = about->CreatingThreadId.UniqueProcess = PsGetCurrentProcessId();
        about->CreatingThreadId.UniqueThread = PsGetCurrentThreadId();
        about->ImageFileName = lend_string(L"\\??\\C:\\");
        about->CommandLine = kf_choice() ? NULL : lend_string(L"");
    }
    to->before(kf_process(id), id, about);
}

static void tell_image(callback *to) {
    PIMAGE_INFO about = LEND(IMAGE_INFO);
    about->ImageAddressingMode = 3, about->SystemModeImage = kf_choice(), about->ImageSize = KF_WINDOW_BYTES;
    about->ImageBase = about->SystemModeImage ? lend(kf_allocate(KF_WINDOW_BYTES, KF_SYSTEM, 1)) :
                                                kf_user_buffer(KF_INPUT_WINDOW, KF_VALID, KF_WINDOW_BYTES);
    if (!about->SystemModeImage) kf_probe(about->ImageBase, KF_USER_LIMIT / 2, 1, 0);
    to->before(kf_choice() ? NULL : lend_string(KF_VOLUME_NAME L"\\"), about->SystemModeImage ? 0 : (u64)KF_OTHER_PROCESS, about);
}

static void tell_handle(callback *to) {
    POB_PRE_OPERATION_INFORMATION before = LEND(OB_PRE_OPERATION_INFORMATION);
    OB_OPERATION operation = kf_choice() ? OB_OPERATION_HANDLE_DUPLICATE : OB_OPERATION_HANDLE_CREATE;
    if (!(to->operations & operation)) return;
    before->Operation = operation, before->KernelHandle = kf_choice(), before->ObjectType = to->type;
    before->Object = kf_choice() ? PsGetCurrentProcess() : kf_process((HANDLE)KF_OTHER_PROCESS);
    before->Parameters = LEND(OB_PRE_OPERATION_PARAMETERS);
    POB_PRE_DUPLICATE_HANDLE_INFORMATION handle = &before->Parameters->DuplicateHandleInformation;
    handle->DesiredAccess = handle->OriginalDesiredAccess = kf.call.output_length;
    if (operation == OB_OPERATION_HANDLE_DUPLICATE) handle->SourceProcess = handle->TargetProcess = PsGetCurrentProcess();
    if (to->before) to->before(to->context, before);
    POB_POST_OPERATION_INFORMATION after = LEND(OB_POST_OPERATION_INFORMATION);
    *after = (OB_POST_OPERATION_INFORMATION){operation, {before->Flags}, before->Object, to->type, before->CallContext,
                                             STATUS_SUCCESS, (PVOID)before->Parameters};
    if (to->after) to->after(to->context, after);
}

/* The information for an operation, and where in it the driver may leave a context for afterwards. */
static PVOID registry_information(REG_NOTIFY_CLASS class, PVOID key, PVOID **context) {
#define INFORMATION(type, ...) ({ type *it = LEND(type); *it = (type){__VA_ARGS__}; *context = &it->CallContext; it; })
    ULONG size = kf_buffer_length(kf.call.input_length);
    switch (class) {
    case RegNtPreSetValueKey:
        return INFORMATION(REG_SET_VALUE_KEY_INFORMATION, key, lend_string(L""), 0, kf.call.output_length % (REG_QWORD + 1),
                           kf_request_buffer(size, size), size);
    case RegNtPreDeleteValueKey: return INFORMATION(REG_DELETE_VALUE_KEY_INFORMATION, key, lend_string(L""));
    case RegNtPreRenameKey: return INFORMATION(REG_RENAME_KEY_INFORMATION, key, lend_string(L""));
    case RegNtPreDeleteKey: return INFORMATION(REG_DELETE_KEY_INFORMATION, key);
    default:
        return INFORMATION(REG_CREATE_KEY_INFORMATION, lend_string(kf_choice() ? L"" : KEY_PREFIX), key,
                           .DesiredAccess = kf.call.output_length, .Disposition = LEND(ULONG), .ResultObject = LEND(PVOID));
    }
}

static void tell_registry(callback *to) {
    static const REG_NOTIFY_CLASS classes[][2] = {
        {RegNtPreSetValueKey, RegNtPostSetValueKey}, {RegNtPreDeleteValueKey, RegNtPostDeleteValueKey},
        {RegNtPreCreateKeyEx, RegNtPostCreateKeyEx}, {RegNtPreOpenKeyEx, RegNtPostOpenKeyEx},
        {RegNtPreDeleteKey, RegNtPostDeleteKey},     {RegNtPreRenameKey, RegNtPostRenameKey},
    };
    int chosen = kf_choice();
    chosen |= kf_choice() << 1, chosen |= kf_choice() << 2;
    const REG_NOTIFY_CLASS *class = classes[chosen % RTL_NUMBER_OF(classes)];
    PVOID key = NEW(u64), *context, before = registry_information(class[0], key, &context);
    if (!NT_SUCCESS(to->before(to->context, (u64)class[0], before))) return;
    kf_check_balance();
    PREG_POST_OPERATION_INFORMATION after = LEND(REG_POST_OPERATION_INFORMATION);
    *after = (REG_POST_OPERATION_INFORMATION){key, kf_choice() ? STATUS_ACCESS_DENIED : STATUS_SUCCESS, before, 0, *context};
    if (to->before) to->before(to->context, (u64)class[1], after);
}

void kf_notify(int event) {
    int lives = event == KF_PROCESS || event == KF_THREAD, begins = lives && !kf_choice();
    HANDLE id = lives ? next_id(event == KF_THREAD, begins) : NULL;
    for (callback *each = callbacks; each < callbacks + callback_count; each++) {
        if (each->event != event || !(each->before || each->after)) continue;
        if (event == KF_PROCESS) tell_process(each, begins, id);
        else if (event == KF_THREAD) each->before((u64)KF_OTHER_PROCESS, id, begins);
        else if (event == KF_IMAGE) tell_image(each);
        else if (event == KF_OPEN_HANDLE) tell_handle(each);
        else tell_registry(each);
        kf_check_balance();
        for (; lent_count; lent[lent_count] = NULL) kf_release(kf_find(lent[--lent_count]));
    }
}

/* With no code that registers the target, the harness does. */
void kf_notify_start(void) {
    for (callback *each = callbacks; each < callbacks + callback_count; each++)
        if (each->before == kf_target.entry || each->after == kf_target.entry) return;
    kf_incomplete("the driver did not register the callback as it loaded");
    PVOID context = kf_invent("the callback's context is made up");
    add((callback){kf_target.majors[0], strcmp(kf_target.driver, "notify") != 0, kf_target.entry, NULL, context, *PsProcessType,
                   OB_OPERATION_HANDLE_CREATE | OB_OPERATION_HANDLE_DUPLICATE, 1});
}

void kf_notify_send(void) { kf_notify(kf_target.majors[0]); }
