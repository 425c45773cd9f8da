/* Each control code breaks one of the kernel's contracts, unless FIXED is defined. */
#include <ntddk.h>

#ifdef FIXED
#define BROKEN 0
#else
#define BROKEN 1
#endif
#define CODE(n, method) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), method, FILE_ANY_ACCESS)

typedef struct { UCHAR Kind; ULONGLONG Value; } REPLY;
typedef struct { ULONG Size; UCHAR Bytes[8]; } MESSAGE;

static KSPIN_LOCK Lock;
static PULONG Kept;

static NTSTATUS Finish(PIRP Irp, ULONG_PTR Information)
{
    Irp->IoStatus.Status = STATUS_SUCCESS;
    Irp->IoStatus.Information = Information;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

static void FromUser(ULONG Code, MESSAGE *Message)
{
    UCHAR copy[8];
    ULONG size;

    __try {
        if (Code == CODE(20, METHOD_NEITHER)) {
            if (!BROKEN) ProbeForRead(Message, sizeof(*Message), 1);
            size = Message->Size; // BUG missing-probe
        } else {
            ProbeForRead(Message, sizeof(*Message), 1);
            size = Message->Size;
            if (size <= sizeof(copy)) {
                RtlCopyMemory(copy, Message->Bytes, BROKEN ? Message->Size : size); // BUG double-fetch
            }
        }
    } __except (EXCEPTION_EXECUTE_HANDLER) {
    }
}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG in = stack->Parameters.DeviceIoControl.InputBufferLength;
    ULONG out = stack->Parameters.DeviceIoControl.OutputBufferLength;
    PULONG words = Irp->AssociatedIrp.SystemBuffer, block;
    UCHAR table[16] = {0};
    unsigned long sum;
    KIRQL irql;

    switch (stack->Parameters.DeviceIoControl.IoControlCode) {
    case CODE(0, METHOD_IN_DIRECT):
        if (in >= (BROKEN ? 4 : 8)) table[0] = (UCHAR)words[1]; // BUG buffer-length
        break;
    case CODE(1, METHOD_BUFFERED): /* wraps only where long has 32 bits */
        if (in < 4) break;
        sum = words[0];
        if (BROKEN ? sum + 4L <= 4 && sum : sum < 16) table[sum] = 1; // BUG buffer-length
        break;
    case CODE(2, METHOD_BUFFERED):
        if (out < sizeof(REPLY)) break;
        if (!BROKEN) RtlZeroMemory(words, sizeof(REPLY));
        ((REPLY *)words)->Kind = 1;
        ((REPLY *)words)->Value = 2; // BUG infoleak
        return Finish(Irp, sizeof(REPLY));
    case CODE(3, METHOD_BUFFERED):
        if (!BROKEN) break;
        Finish(Irp, 0);
        IoCompleteRequest(Irp, IO_NO_INCREMENT); // BUG completion
        return STATUS_SUCCESS;
    case CODE(4, METHOD_BUFFERED):
        KeAcquireSpinLock(&Lock, &irql);
        block = ExAllocatePool2(BROKEN ? POOL_FLAG_PAGED : POOL_FLAG_NON_PAGED, 4, 'tseT'); // BUG irql
        KeReleaseSpinLock(&Lock, irql);
        if (block) ExFreePool(block);
        break;
    case CODE(5, METHOD_BUFFERED):
        KeAcquireSpinLock(&Lock, &irql); // BUG lock
        if (!BROKEN || !in) KeReleaseSpinLock(&Lock, irql);
        break;
    case CODE(6, METHOD_BUFFERED):
        block = ExAllocatePool2(POOL_FLAG_PAGED, 4, 'tseT'); // BUG leak
        if (block && (!BROKEN || out)) ExFreePool(block);
        break;
    case CODE(7, METHOD_BUFFERED):
        block = ExAllocatePool2(POOL_FLAG_PAGED, 4, 'tseT');
        if (!BROKEN && !block) break;
        *block = 1; // BUG null-deref
        ExFreePool(block);
        break;
    case CODE(8, METHOD_BUFFERED):
        if (!Kept) Kept = ExAllocatePool2(POOL_FLAG_PAGED, 4, 'tseT');
        break;
    case CODE(9, METHOD_BUFFERED):
        if (Kept) ExFreePool(Kept); // BUG double-free
        if (!BROKEN) Kept = NULL;
        break;
    case CODE(10, METHOD_BUFFERED):
        if (Kept) ++*Kept; // BUG use-after-free
        break;
    case CODE(20, METHOD_NEITHER):
    case CODE(21, METHOD_NEITHER):
        FromUser(stack->Parameters.DeviceIoControl.IoControlCode, stack->Parameters.DeviceIoControl.Type3InputBuffer);
        break;
    }
    return Finish(Irp, 0);
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    PDEVICE_OBJECT device;

    KeInitializeSpinLock(&Lock);
    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Control;
    return IoCreateDevice(Driver, 0, NULL, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
}
