/* One structure stands for every kind of KMDF object. */
#pragma once
#include "shared.h"

#define MAX_CONTEXTS 3

typedef struct object {
    struct object *parent, *child, *sibling;
    struct { const char *type; void *memory; } contexts[MAX_CONTEXTS];
    PFN_WDF_OBJECT_CONTEXT_CLEANUP cleanup, destroy;
    int references, deleted, owns_buffer;
    union {
        struct WDFDEVICE_INIT *device;
        struct { WDF_IO_QUEUE_CONFIG config; struct object *waiting; int receives_directly; } queue;
        struct {
            PIRP irp; struct object *queue, *next, *memories[2]; PFN_WDF_REQUEST_CANCEL cancel;
            PFN_WDF_REQUEST_COMPLETION_ROUTINE completion; WDFCONTEXT context;
        } request;
        struct { PUCHAR buffer; SIZE_T size; } memory;
        struct { SIZE_T size; WDF_OBJECT_ATTRIBUTES attributes; } lookaside;
        struct { PVOID routine; KIRQL irql; } work;
        struct { struct object **items; ULONG count; } collection;
        KIRQL old_irql;
    };
} object;

struct WDFDEVICE_INIT {
    WDF_DEVICE_IO_TYPE transfer;
    WDF_PNPPOWER_EVENT_CALLBACKS power;
    WDF_FILEOBJECT_CONFIG files;
    WDF_OBJECT_ATTRIBUTES file_attributes, request_attributes;
    PFN_WDF_IO_IN_CALLER_CONTEXT in_caller_context;
    object *default_queue, *routes[IRP_MJ_MAXIMUM_FUNCTION + 1], *target, *file;
    PDEVICE_OBJECT wdm;
};

extern object *kf_wdf_device, *kf_wdf_queue;

object *kf_object(WDFOBJECT handle);
object *kf_new_object(PWDF_OBJECT_ATTRIBUTES attributes, object *parent);
struct WDFDEVICE_INIT *kf_settings(WDFOBJECT device);
void kf_wdf_open(void);
