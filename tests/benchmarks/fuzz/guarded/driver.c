/* One overflow behind three kinds of guard. */
#include <ntddk.h>

#define CODE(n) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), METHOD_BUFFERED, FILE_ANY_ACCESS)
#ifdef FIXED
#define SLOT(request) ((request)->Slot % 16)
#else
#define SLOT(request) ((request)->Slot)
#endif

typedef struct { ULONG Magic, Key, Check, Slot; } REQUEST;

static ULONG Table[16];

static void Direct(const REQUEST *Request)
{
    if (Request->Magic == 0x4B464B46) Table[SLOT(Request)] = 1;
}

static void Arithmetic(const REQUEST *Request)
{
    if (Request->Key / 7 - 1000 == 31337) Table[SLOT(Request)] = 2;
}

static void Checksummed(const REQUEST *Request)
{
    if (Request->Magic == 0x4B464B46 && Request->Key > 1000 && Request->Check + 3 * Request->Key == 0x12345678) {
        Table[SLOT(Request)] = 3;
    }
}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);

    if (stack->Parameters.DeviceIoControl.InputBufferLength >= sizeof(REQUEST)) {
        switch (stack->Parameters.DeviceIoControl.IoControlCode) {
        case CODE(0): Direct(Irp->AssociatedIrp.SystemBuffer); break;
        case CODE(1): Arithmetic(Irp->AssociatedIrp.SystemBuffer); break;
        case CODE(2): Checksummed(Irp->AssociatedIrp.SystemBuffer); break;
        }
    }
    Irp->IoStatus.Status = STATUS_SUCCESS;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    PDEVICE_OBJECT device;

    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Control;
    return IoCreateDevice(Driver, 0, NULL, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
}
