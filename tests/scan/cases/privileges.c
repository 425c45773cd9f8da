#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { HANDLE Handle; PHYSICAL_ADDRESS Address; ULONG Register; WCHAR Path[64]; } ORDER;

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ORDER *order = Irp->AssociatedIrp.SystemBuffer;
    OBJECT_ATTRIBUTES attributes;
    UNICODE_STRING name;
    PVOID object = NULL;
    HANDLE key;

    if (stack->Parameters.DeviceIoControl.InputBufferLength == sizeof(ORDER)) {
        switch (stack->Parameters.DeviceIoControl.IoControlCode) {
        case 0x222000:
            ObReferenceObjectByHandle(order->Handle, 0, *PsProcessType, CHOOSE(KernelMode, UserMode), &object, NULL); // expect: user-handle-kernel-mode
            break;
        case 0x222004:
            ObReferenceObjectByHandle(order->Handle, 0, CHOOSE(NULL, *PsProcessType), UserMode, &object, NULL); // expect: untyped-object-reference
            break;
        case 0x222008:
            if (CHOOSE(TRUE, order->Address.QuadPart == 0xFED00000))
                Device->DeviceExtension = MmMapIoSpace(order->Address, PAGE_SIZE, MmNonCached); // expect: user-controlled-hardware
            break;
        case 0x22200C:
            if (CHOOSE(TRUE, order->Register >= 0x198 && order->Register <= 0x19C))
                __readmsr(order->Register); // expect: user-controlled-hardware
            break;
        case 0x222010:
            __outbyte(CHOOSE((USHORT)order->Register, 0x80), 0); // expect: user-controlled-hardware
            break;
        case 0x222014:
            order->Path[63] = 0;
            RtlInitUnicodeString(&name, order->Path);
            InitializeObjectAttributes(&attributes, &name, OBJ_KERNEL_HANDLE | CHOOSE(0, OBJ_FORCE_ACCESS_CHECK), NULL, NULL);
            if (NT_SUCCESS(ZwOpenKey(&key, KEY_ALL_ACCESS, &attributes))) // expect: missing-force-access-check
                ZwClose(key);
            break;
        }
    }
    if (object)
        ObDereferenceObject(object);
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS CreateDevice(PDRIVER_OBJECT Driver, PUNICODE_STRING Name, PDEVICE_OBJECT *Device)
{
    DECLARE_CONST_UNICODE_STRING(sddl, CHOOSE(L"D:P(A;;GA;;;SY)(A;;GRGW;;;WD)", L"D:P(A;;GA;;;SY)(A;;GR;;;WD)"));

    return IoCreateDeviceSecure(Driver, 0, Name, FILE_DEVICE_UNKNOWN, 0, FALSE, &sddl, NULL, Device); // expect: device-open-to-everyone
}

VOID OnImage(PUNICODE_STRING Name, HANDLE Process, PIMAGE_INFO Image)
{
    OBJECT_ATTRIBUTES attributes;
    IO_STATUS_BLOCK io;
    HANDLE file;

    InitializeObjectAttributes(&attributes, Name, CHOOSE(0, OBJ_KERNEL_HANDLE), NULL, NULL);
    if (NT_SUCCESS(ZwOpenFile(&file, GENERIC_READ, &attributes, &io, 0, 0))) // expect: missing-kernel-handle
        ZwClose(file);
}
