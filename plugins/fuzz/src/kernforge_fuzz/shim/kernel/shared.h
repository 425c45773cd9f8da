/* What the files of kernel/ share. Each routine marked API is declared to the driver, unless it defines its own. */
#pragma once
#include "../host.h"

#define API __attribute__((weak))
#define AT_MOST(level) kf_require_irql(level, __func__)
#define FALLIBLE if (kf_fails()) return STATUS_INSUFFICIENT_RESOURCES
#define KF_VOLUME_NAME L"\\Device\\HarddiskVolume1"
#define NEW(type) ((type *)kf_allocate(sizeof(type), KF_SYSTEM, 1))

enum lock_mode { EXCLUSIVE, RECURSIVE, SHARED };

/* An IRP, with what the I/O manager knows about it. */
typedef struct {
    IRP irp;
    IO_STACK_LOCATION locations[4];
    PVOID system_buffer, returned; /* `returned` is the buffer of which Information bytes go to the caller */
    PVOID mapped;                  /* a direct transfer's buffer: the caller sees all that is written there */
    ULONG returned_length, mapped_length;
} packet;

extern DRIVER_OBJECT kf_driver;
extern PFILE_OBJECT kf_file;

void kf_check_room(const char *action, SIZE_T size, SIZE_T room);
void kf_require_irql(KIRQL level, const char *routine);
void kf_acquire(const void *lock, enum lock_mode mode);
void kf_unlock(const void *lock);
void kf_check_balance(void);
void kf_forget_locks(void);
int kf_holds_locks(void);
void *kf_pool(SIZE_T size, enum kf_kind kind, int zeroed);
void kf_free(const void *address);
void kf_dereference(const void *address);
BOOLEAN kf_defer(void *routine, KIRQL irql, const void *key, void *a, void *b, void *c, void *d);
BOOLEAN kf_cancel(const void *key);
void kf_run_deferred(void);
void kf_load_step(void (*step)(void));
void kf_load_late(void (*step)(void));
PEPROCESS kf_process(HANDLE id);

ULONG kf_buffer_length(ULONG wanted);
void *kf_request_buffer(ULONG size, ULONG filled);
PMDL kf_locked_mdl(void *buffer, ULONG length);
UNICODE_STRING kf_input_string(const WCHAR *prefix);
UCHAR kf_major(void);
PDEVICE_OBJECT kf_new_device(ULONG extension_size);
PIRP kf_new_request(PDEVICE_OBJECT device, UCHAR major);
void kf_check_returned(const void *buffer, ULONG room, NTSTATUS status, ULONG_PTR information);
PDEVICE_OBJECT kf_wdm_device(void);
PCFLT_RELATED_OBJECTS kf_related_objects(void);
PFLT_CALLBACK_DATA kf_callback_data(UCHAR major);

void kf_wdm_start(void), kf_wdm_send(void), kf_wdm_request(UCHAR major), kf_wdm_close(void), kf_fast_io_send(void);
void kf_wdf_start(void), kf_wdf_send(void), kf_wdf_request(UCHAR major), kf_wdf_close(void);
void kf_filter_start(void), kf_filter_send(void), kf_filter_operation(UCHAR major);
void kf_port_connect(void), kf_port_open(void), kf_port_send(void), kf_port_message(void), kf_port_close(void);
void kf_notify_start(void), kf_notify_send(void), kf_notify(int event);
int kf_uses_wdf(void), kf_wdm_idle(void);
