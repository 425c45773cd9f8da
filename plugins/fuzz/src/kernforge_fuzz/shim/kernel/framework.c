/* KMDF: objects and their contexts, devices, queues, memory, locks and timers. */
#include "framework.h"

#define MAX_COLLECTED 64
#define CREATE(handle, attributes, parent) \
    FALLIBLE; \
    object *made = kf_new_object(attributes, parent); \
    if (handle) *handle = (void *)made

object *kf_wdf_device, *kf_wdf_queue;
static object *driver, *missing;
static PFN_WDF_DRIVER_DEVICE_ADD add_device;

/* A handle that the driver never got, because its set-up did not run, means one made-up object. */
object *kf_object(WDFOBJECT handle) {
    kf_block *block = kf_find(handle);
    if (block && block->size == sizeof(object)) {
        if (((object *)handle)->deleted && !((object *)handle)->references)
            kf_crash("use-after-free", 0, "a framework object is used after it was deleted or completed");
        return handle;
    }
    if (!kf.incomplete) kf_bad_address((u64)handle, "use of a handle");
    kf_stand_in("a framework object that was never created");
    return missing ? missing : (missing = NEW(object));
}

static void *find_context(object *owner, const char *type) {
    for (int i = 0; i < MAX_CONTEXTS && owner->contexts[i].type; i++)
        if (!strcmp(owner->contexts[i].type, type)) return owner->contexts[i].memory;
    return NULL;
}

static void *add_context(object *owner, const char *type, SIZE_T size) {
    for (int i = 0; i < MAX_CONTEXTS; i++)
        if (!owner->contexts[i].type)
            return owner->contexts[i].type = type, owner->contexts[i].memory = kf_allocate(size, KF_SYSTEM, 1);
    kf_abandon();
}

API PVOID kf_context(WDFOBJECT handle, const char *type, SIZE_T size) {
    kf_block *block = kf_find(handle);
    /* Cleanup callbacks still read the context of an object that is being deleted. */
    object *owner = block && block->size == sizeof(object) ? handle : kf_object(handle);
    void *context = find_context(owner, type);
    if (context) return context;
    kf_incomplete("a context was asked for that the driver never attached");
    return add_context(owner, type, size);
}

API void WDF_OBJECT_ATTRIBUTES_INIT(PWDF_OBJECT_ATTRIBUTES attributes) {
    *attributes = (WDF_OBJECT_ATTRIBUTES){.Size = sizeof *attributes};
}
API void kf_set_context_type(PWDF_OBJECT_ATTRIBUTES attributes, const char *type, SIZE_T size) {
    attributes->ContextTypeInfo = (const void *)type;
    attributes->ContextSizeOverride = max(attributes->ContextSizeOverride, size);
}

API NTSTATUS WdfObjectAllocateContext(WDFOBJECT handle, PWDF_OBJECT_ATTRIBUTES attributes, PVOID context) {
    const char *type = (const char *)attributes->ContextTypeInfo;
    void *found = find_context(kf_object(handle), type);
    FALLIBLE;
    void *memory = found ? found : add_context(kf_object(handle), type, attributes->ContextSizeOverride);
    if (attributes->EvtCleanupCallback) kf_object(handle)->cleanup = attributes->EvtCleanupCallback;
    if (context) *(void **)context = memory;
    return found ? STATUS_OBJECT_NAME_EXISTS : STATUS_SUCCESS;
}

object *kf_new_object(PWDF_OBJECT_ATTRIBUTES attributes, object *parent) {
    object *made = NEW(object);
    if (attributes && attributes->ParentObject) parent = kf_object(attributes->ParentObject);
    if (parent) made->parent = parent, made->sibling = parent->child, parent->child = made;
    if (!attributes) return made;
    made->cleanup = attributes->EvtCleanupCallback, made->destroy = attributes->EvtDestroyCallback;
    if (attributes->ContextTypeInfo) add_context(made, (const char *)attributes->ContextTypeInfo, attributes->ContextSizeOverride);
    return made;
}

API void WdfObjectDelete(WDFOBJECT handle) {
    object *doomed = kf_object(handle);
    if (doomed == missing || doomed->deleted) return;
    for (object *child = doomed->child; child; child = child->sibling)
        if (!child->deleted) WdfObjectDelete(child);
    kf_cancel(doomed);
    if (doomed->cleanup) doomed->cleanup(doomed);
    if (doomed->destroy && !doomed->references) doomed->destroy(doomed);
    if (doomed->owns_buffer && !doomed->references) kf_release(kf_find(doomed->memory.buffer));
    doomed->deleted = 1;
}
API void WdfObjectReference(WDFOBJECT handle) { kf_object(handle)->references++; }
API void WdfObjectDereference(WDFOBJECT handle) { kf_object(handle)->references--; }
#define WdfObjectReferenceWithTag(handle, tag) WdfObjectReference(handle)
#define WdfObjectDereferenceWithTag(handle, tag) WdfObjectDereference(handle)
API NTSTATUS WdfObjectCreate(PWDF_OBJECT_ATTRIBUTES attributes, WDFOBJECT *handle) { CREATE(handle, attributes, 0); return 0; }

API void WDF_DRIVER_CONFIG_INIT(PWDF_DRIVER_CONFIG config, PFN_WDF_DRIVER_DEVICE_ADD add) {
    *config = (WDF_DRIVER_CONFIG){sizeof *config, add};
}
API NTSTATUS WdfDriverCreate(PDRIVER_OBJECT wdm, PCUNICODE_STRING path, PWDF_OBJECT_ATTRIBUTES attributes,
                             PWDF_DRIVER_CONFIG config, WDFDRIVER *handle) {
    CREATE(handle, attributes, 0);
    driver = made, add_device = config->EvtDriverDeviceAdd;
    return STATUS_SUCCESS;
}
API WDFDRIVER WdfGetDriver(void) { return (WDFDRIVER)driver; }
#define WdfDeviceGetDriver(device) WdfGetDriver()
API PDRIVER_OBJECT WdfDriverWdmGetDriverObject(WDFDRIVER handle) { return &kf_driver; }

API PWDFDEVICE_INIT WdfPdoInitAllocate(WDFDEVICE parent) { return NEW(struct WDFDEVICE_INIT); }
#define WdfControlDeviceInitAllocate(driver, security) WdfPdoInitAllocate(NULL)
API void WdfDeviceInitSetIoType(PWDFDEVICE_INIT init, WDF_DEVICE_IO_TYPE type) { init->transfer = type; }
API void WDF_PNPPOWER_EVENT_CALLBACKS_INIT(PWDF_PNPPOWER_EVENT_CALLBACKS power) { RtlZeroMemory(power, sizeof *power); }
API void WdfDeviceInitSetPnpPowerEventCallbacks(PWDFDEVICE_INIT init, PWDF_PNPPOWER_EVENT_CALLBACKS power) { init->power = *power; }
API void WDF_FILEOBJECT_CONFIG_INIT(PWDF_FILEOBJECT_CONFIG config, PFN_WDF_DEVICE_FILE_CREATE create,
                                    PFN_WDF_FILE_CLOSE close, PFN_WDF_FILE_CLEANUP cleanup) {
    *config = (WDF_FILEOBJECT_CONFIG){sizeof *config, create, close, cleanup};
}
API void WdfDeviceInitSetFileObjectConfig(PWDFDEVICE_INIT init, PWDF_FILEOBJECT_CONFIG config, PWDF_OBJECT_ATTRIBUTES attributes) {
    init->files = *config;
    if (attributes) init->file_attributes = *attributes;
}
API void WdfDeviceInitSetRequestAttributes(PWDFDEVICE_INIT init, PWDF_OBJECT_ATTRIBUTES attributes) {
    init->request_attributes = *attributes;
}
API void WdfDeviceInitSetIoInCallerContextCallback(PWDFDEVICE_INIT init, PFN_WDF_IO_IN_CALLER_CONTEXT routine) {
    init->in_caller_context = routine;
}

API NTSTATUS WdfDeviceCreate(PWDFDEVICE_INIT *init, PWDF_OBJECT_ATTRIBUTES attributes, WDFDEVICE *handle) {
    CREATE(handle, attributes, 0);
    PWDFDEVICE_INIT settings = made->device = *init;
    *init = NULL;
    settings->wdm = kf_new_device(0), settings->target = kf_new_object(0, made);
    settings->wdm->Flags = settings->transfer == WdfDeviceIoDirect ? DO_DIRECT_IO :
                           settings->transfer == WdfDeviceIoNeither ? 0 : DO_BUFFERED_IO;
    if (!kf_wdf_device || settings->in_caller_context == kf_target.entry) kf_wdf_device = made;
    return STATUS_SUCCESS;
}

struct WDFDEVICE_INIT *kf_settings(WDFOBJECT device) {
    object *found = kf_object(device);
    return found == missing ? NEW(struct WDFDEVICE_INIT) : found->device;
}

API PDEVICE_OBJECT WdfDeviceWdmGetDeviceObject(WDFDEVICE device) { return kf_settings(device)->wdm; }
#define WdfDeviceWdmGetPhysicalDevice WdfDeviceWdmGetDeviceObject
#define WdfDeviceWdmGetAttachedDevice WdfDeviceWdmGetDeviceObject
API WDFIOTARGET WdfDeviceGetIoTarget(WDFDEVICE device) { return (WDFIOTARGET)kf_settings(device)->target; }
API WDFQUEUE WdfDeviceGetDefaultQueue(WDFDEVICE device) { return (WDFQUEUE)kf_settings(device)->default_queue; }
API WDFOBJECT WdfTimerGetParentObject(WDFOBJECT handle) { return kf_object(handle)->parent; }
#define WdfWorkItemGetParentObject WdfTimerGetParentObject
#define WdfDpcGetParentObject WdfTimerGetParentObject
#define WdfIoQueueGetDevice(handle) ((WDFDEVICE)WdfTimerGetParentObject(handle))
#define WdfFileObjectGetDevice WdfIoQueueGetDevice
#define WdfIoTargetGetDevice WdfIoQueueGetDevice
API PFILE_OBJECT WdfFileObjectWdmGetFileObject(WDFFILEOBJECT file) { return kf_file; }
API PUNICODE_STRING WdfFileObjectGetFileName(WDFFILEOBJECT file) { return &kf_file->FileName; }

API void WDF_IO_QUEUE_CONFIG_INIT(PWDF_IO_QUEUE_CONFIG config, WDF_IO_QUEUE_DISPATCH_TYPE type) {
    *config = (WDF_IO_QUEUE_CONFIG){sizeof *config, type, WdfUseDefault};
}
API void WDF_IO_QUEUE_CONFIG_INIT_DEFAULT_QUEUE(PWDF_IO_QUEUE_CONFIG config, WDF_IO_QUEUE_DISPATCH_TYPE type) {
    WDF_IO_QUEUE_CONFIG_INIT(config, type);
    config->DefaultQueue = TRUE;
}
API NTSTATUS WdfIoQueueCreate(WDFDEVICE device, PWDF_IO_QUEUE_CONFIG config, PWDF_OBJECT_ATTRIBUTES attributes, WDFQUEUE *handle) {
    CREATE(handle, attributes, kf_object(device));
    made->queue.config = *config, made->queue.receives_directly = config->DefaultQueue;
    if (config->DefaultQueue) kf_settings(device)->default_queue = made;
    PVOID entry = kf_target.entry;
    if (!kf_wdf_queue && kf_object(device) != missing && (entry == config->EvtIoDefault || entry == config->EvtIoRead ||
                          entry == config->EvtIoWrite || entry == config->EvtIoDeviceControl))
        kf_wdf_queue = made, kf_wdf_device = kf_object(device);
    return STATUS_SUCCESS;
}
API NTSTATUS WdfDeviceConfigureRequestDispatching(WDFDEVICE device, WDFQUEUE queue, WDF_REQUEST_TYPE type) {
    if (type <= IRP_MJ_MAXIMUM_FUNCTION) kf_settings(device)->routes[type] = kf_object(queue);
    kf_object(queue)->queue.receives_directly = 1;
    return STATUS_SUCCESS;
}

API NTSTATUS WdfMemoryCreatePreallocated(PWDF_OBJECT_ATTRIBUTES attributes, PVOID buffer, SIZE_T size, WDFMEMORY *handle) {
    CREATE(handle, attributes, 0);
    made->memory.buffer = buffer, made->memory.size = size;
    return STATUS_SUCCESS;
}
API NTSTATUS WdfMemoryCreate(PWDF_OBJECT_ATTRIBUTES attributes, POOL_TYPE type, ULONG tag, SIZE_T size, WDFMEMORY *handle,
                             PVOID buffer) {
    if (!size) return STATUS_INVALID_PARAMETER;
    void *memory = kf_pool(size, KF_SYSTEM, 0);
    if (!memory) return STATUS_INSUFFICIENT_RESOURCES;
    NTSTATUS status = WdfMemoryCreatePreallocated(attributes, memory, size, handle);
    if (NT_SUCCESS(status)) kf_object(*handle)->owns_buffer = 1;
    if (buffer) *(void **)buffer = memory;
    return status;
}
API PVOID WdfMemoryGetBuffer(WDFMEMORY handle, SIZE_T *size) {
    if (size) *size = kf_object(handle)->memory.size;
    return kf_object(handle)->memory.buffer;
}
API NTSTATUS kf_copy_memory(WDFMEMORY handle, SIZE_T offset, PVOID buffer, SIZE_T size, int inward) {
    object *memory = kf_object(handle);
    if (offset > memory->memory.size || size > memory->memory.size - offset) return STATUS_BUFFER_TOO_SMALL;
    PUCHAR inner = memory->memory.buffer + offset;
    return RtlCopyMemory(inward ? inner : buffer, inward ? buffer : inner, size), STATUS_SUCCESS;
}
#define WdfMemoryCopyFromBuffer(handle, offset, buffer, size) kf_copy_memory(handle, offset, (PVOID)(buffer), size, 1)
#define WdfMemoryCopyToBuffer(handle, offset, buffer, size) kf_copy_memory(handle, offset, buffer, size, 0)

#define WdfSpinLockCreate(attributes, handle) WdfObjectCreate(attributes, (WDFOBJECT *)(handle))
#define WdfWaitLockCreate WdfSpinLockCreate
#define WdfCollectionCreate WdfSpinLockCreate
static KIRQL irql_under_missing_lock;
static KIRQL *old_irql(WDFOBJECT lock) { return lock ? &kf_object(lock)->old_irql : &irql_under_missing_lock; }
API void WdfSpinLockAcquire(WDFOBJECT lock) { KeAcquireSpinLock(lock, old_irql(lock)); }
API void WdfSpinLockRelease(WDFOBJECT lock) { KeReleaseSpinLock(lock, *old_irql(lock)); }
API NTSTATUS WdfWaitLockAcquire(WDFWAITLOCK lock, PLONGLONG timeout) {
    AT_MOST(timeout && !*timeout ? DISPATCH_LEVEL : PASSIVE_LEVEL);
    return kf_acquire(lock, EXCLUSIVE), STATUS_SUCCESS;
}
API void WdfWaitLockRelease(WDFWAITLOCK lock) { kf_unlock(lock); }

API ULONG WdfCollectionGetCount(WDFCOLLECTION handle) { return kf_object(handle)->collection.count; }
API WDFOBJECT WdfCollectionGetItem(WDFCOLLECTION handle, ULONG index) {
    return index < WdfCollectionGetCount(handle) ? kf_object(handle)->collection.items[index] : NULL;
}
#define WdfCollectionGetFirstItem(handle) WdfCollectionGetItem(handle, 0)
API NTSTATUS WdfCollectionAdd(WDFCOLLECTION handle, WDFOBJECT item) {
    object *owner = kf_object(handle);
    if (owner == missing || owner->collection.count == MAX_COLLECTED || kf_fails()) return STATUS_UNSUCCESSFUL;
    if (!owner->collection.items) owner->collection.items = kf_allocate(MAX_COLLECTED * sizeof item, KF_SYSTEM, 1);
    WdfObjectReference(item);
    owner->collection.items[owner->collection.count++] = item;
    return STATUS_SUCCESS;
}
API void WdfCollectionRemove(WDFCOLLECTION handle, WDFOBJECT item) {
    object *owner = kf_object(handle);
    ULONG kept = 0;
    for (ULONG i = 0; i < owner->collection.count; i++)
        if (owner->collection.items[i] != item) owner->collection.items[kept++] = owner->collection.items[i];
    owner->collection.count = kept;
    WdfObjectDereference(item);
}
#define WdfCollectionRemoveItem(handle, index) WdfCollectionRemove(handle, WdfCollectionGetItem(handle, index))
#define WdfCollectionGetLastItem(handle) WdfCollectionGetItem(handle, WdfCollectionGetCount(handle) - 1)
API void WdfObjectAcquireLock(WDFOBJECT handle) { kf_acquire(kf_object(handle), EXCLUSIVE); }
#define WdfObjectReleaseLock(handle) WdfWaitLockRelease((WDFWAITLOCK)(handle))

API NTSTATUS WdfLookasideListCreate(PWDF_OBJECT_ATTRIBUTES attributes, SIZE_T size, POOL_TYPE type,
                                    PWDF_OBJECT_ATTRIBUTES for_memory, ULONG tag, WDFLOOKASIDE *handle) {
    CREATE(handle, attributes, 0);
    made->lookaside.size = size;
    if (for_memory) made->lookaside.attributes = *for_memory;
    return STATUS_SUCCESS;
}
API NTSTATUS WdfMemoryCreateFromLookaside(WDFLOOKASIDE list, WDFMEMORY *handle) {
    return WdfMemoryCreate(&kf_object(list)->lookaside.attributes, NonPagedPool, 0, kf_object(list)->lookaside.size, handle, NULL);
}

API NTSTATUS kf_create_work(PVOID routine, KIRQL irql, PWDF_OBJECT_ATTRIBUTES attributes, PVOID *handle) {
    CREATE(handle, attributes, 0);
    made->work.routine = routine;
    made->work.irql = attributes && attributes->ExecutionLevel == WdfExecutionLevelPassive ? PASSIVE_LEVEL : irql;
    return STATUS_SUCCESS;
}
API BOOLEAN WdfDpcEnqueue(WDFOBJECT handle) {
    object *work = kf_object(handle);
    return work != missing && !kf_defer(work->work.routine, work->work.irql, work, work, 0, 0, 0);
}
API BOOLEAN WdfTimerStop(WDFOBJECT handle, BOOLEAN wait) { return kf_cancel(handle); }
#define KF_CONFIG(config, member, routine) (RtlZeroMemory(config, sizeof *(config)), (config)->member = (routine))
#define WDF_TIMER_CONFIG_INIT(config, routine) KF_CONFIG(config, EvtTimerFunc, routine)
#define WDF_TIMER_CONFIG_INIT_PERIODIC(config, routine, period) KF_CONFIG(config, EvtTimerFunc, routine)
#define WDF_WORKITEM_CONFIG_INIT(config, routine) KF_CONFIG(config, EvtWorkItemFunc, routine)
#define WDF_DPC_CONFIG_INIT(config, routine) KF_CONFIG(config, EvtDpcFunc, routine)
#define WdfTimerCreate(config, attributes, handle) kf_create_work((config)->EvtTimerFunc, 2, attributes, (PVOID *)(handle))
#define WdfDpcCreate(config, attributes, handle) kf_create_work((config)->EvtDpcFunc, 2, attributes, (PVOID *)(handle))
#define WdfWorkItemCreate(config, attributes, handle) kf_create_work((config)->EvtWorkItemFunc, 0, attributes, (PVOID *)(handle))
#define WdfTimerStart(handle, due) (!WdfDpcEnqueue(handle))
#define WdfWorkItemEnqueue WdfDpcEnqueue

static void add(void) {
    if (!NT_SUCCESS(add_device(WdfGetDriver(), WdfPdoInitAllocate(NULL)))) kf_incomplete("EvtDriverDeviceAdd failed");
}

static void power_up(void) {
    PWDF_PNPPOWER_EVENT_CALLBACKS power = &kf_wdf_device->device->power;
    NTSTATUS (*steps[])() = {power->EvtDevicePrepareHardware, power->EvtDeviceD0Entry, power->EvtDeviceSelfManagedIoInit};
    if (steps[0]) kf_incomplete("the device has no hardware");
    for (int i = 0; i < 3; i++)
        if (steps[i] && !NT_SUCCESS(steps[i](kf_wdf_device, (PVOID)(i ? WdfPowerDeviceD3Final : 0ULL), NULL)))
            return kf_incomplete("the device did not start");
}

int kf_uses_wdf(void) { return driver != NULL; }

void kf_wdf_start(void) {
    static int started;
    if (started++) return;
    if (add_device) kf_load_step(add);
    if (!kf_wdf_device) {
        PWDFDEVICE_INIT init = WdfPdoInitAllocate(NULL);
        kf_incomplete("the driver made no device, so its context is made up");
        WdfDeviceCreate(&init, NULL, NULL);
    }
    kf_load_step(power_up);
    kf_load_step(kf_wdf_open);
}
