#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

#define CODE(n) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), METHOD_BUFFERED, FILE_ANY_ACCESS)

typedef struct { ULONG Index; ULONG Length; LONG Slot; UCHAR Data[1]; } MESSAGE;
typedef struct { UCHAR Kind; ULONGLONG Total; } REPLY;
typedef struct { ULONG Table[16]; UCHAR Name[32]; ULONG Limit; PVOID Block; } EXTENSION;

BOOLEAN LooksFine(const MESSAGE *Message);

static NTSTATUS SetName(EXTENSION *ext, PIRP Irp)
{
    MESSAGE *message = Irp->AssociatedIrp.SystemBuffer;
    ULONG have = IoGetCurrentIrpStackLocation(Irp)->Parameters.DeviceIoControl.InputBufferLength;

    if (message->Length > have - FIELD_OFFSET(MESSAGE, Data) || CHOOSE(0, message->Length > 32))
        return STATUS_INVALID_PARAMETER;
    RtlCopyMemory(ext->Name, message->Data, message->Length); // expect: size-contract-drift
    return STATUS_SUCCESS;
}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    EXTENSION *ext = Device->DeviceExtension;
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG in = stack->Parameters.DeviceIoControl.InputBufferLength;
    ULONG out = stack->Parameters.DeviceIoControl.OutputBufferLength;
    MESSAGE *message = Irp->AssociatedIrp.SystemBuffer;
    REPLY *reply = Irp->AssociatedIrp.SystemBuffer;
    NTSTATUS status = STATUS_SUCCESS;
    ULONG_PTR returned = 0;
    PUCHAR copy;
    ULONG i;

    switch (stack->Parameters.DeviceIoControl.IoControlCode) { // doubt: ioctl-dispatch-selector
    case CODE(0):
        if (CHOOSE(out, in) >= sizeof(MESSAGE))
            ext->Limit = message->Length; // expect: ioctl-buffer-length
        break;
    case CODE(1):
        if (in >= sizeof(MESSAGE) && message->Index CHOOSE(<=, <) 16)
            ext->Table[message->Index] = 1; // expect: size-contract-drift
        break;
    case CODE(2):
        if (in >= sizeof(MESSAGE) && message->Slot < 16 && CHOOSE(1, message->Slot >= 0))
            ext->Table[message->Slot] = 1; // expect: size-contract-drift
        break;
    case CODE(3): /* the helper relies on this check */
        if (in >= sizeof(MESSAGE))
            status = SetName(ext, Irp);
        break;
    case CODE(4):
        if (in < sizeof(MESSAGE) || CHOOSE(0, message->Length > 4096))
            break;
        copy = ExAllocatePool2(POOL_FLAG_PAGED, message->Length * 8, 'tseT'); // expect: integer-overflow-allocation
        if (copy)
            ExFreePool(copy);
        break;
    case CODE(5):
        if (in < sizeof(MESSAGE) || CHOOSE(0, !message->Length))
            break;
        ext->Limit = 1000 / message->Length; // expect: divide-by-zero
        break;
    case CODE(6):
        if (in < sizeof(MESSAGE) || CHOOSE(0, message->Length > 16))
            break;
        for (i = 0; i < message->Length; i++)
            ext->Table[i] = 0; // expect: size-contract-drift
        break;
    case CODE(7): /* a limit that we cannot see is taken to be right */
        if (in >= sizeof(MESSAGE) && message->Index < ext->Limit)
            ext->Table[message->Index] = 1;
        break;
    case CODE(8): /* and so is a validator that we cannot see */
        if (in >= sizeof(MESSAGE) && LooksFine(message))
            ext->Table[message->Index] = 1;
        break;
    case CODE(9):
        if (out < sizeof(REPLY))
            break;
        CHOOSE(, RtlZeroMemory(reply, sizeof(REPLY)));
        reply->Kind = 1;
        reply->Total = 2;
        returned = sizeof(REPLY);
        break;
    case CODE(10):
        if (out >= sizeof(PVOID))
            *(PVOID *)reply = CHOOSE((PVOID)Control, NULL); // expect: kernel-address-leak
        break;
    case CODE(11):
        if (in < sizeof(MESSAGE) || CHOOSE(0, message->Index > 32 || message->Length > 32))
            break;
        if (message->Index + message->Length <= 32) // expect: integer-overflow-check
            RtlZeroMemory((PUCHAR)ext->Block + message->Index, message->Length);
        break;
    }
    Irp->IoStatus.Status = status;
    Irp->IoStatus.Information = returned; // expect: ioctl-output-infoleak
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return status;
}
