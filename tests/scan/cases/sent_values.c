#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Index, Length; PVOID Pointer; HANDLE Process; CHAR Text[64]; } INPUT;
typedef struct { ULONG Version; ULONG Flags; PVOID Cookie; } OUTPUT;
struct { PULONG Table; ULONG Entries, Used; UCHAR Log[64]; } Driver;

NTSTATUS Control(PDEVICE_OBJECT device, PIRP irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(irp);
    ULONG room = stack->Parameters.DeviceIoControl.OutputBufferLength;
    INPUT *input = irp->AssociatedIrp.SystemBuffer;
    OUTPUT *output = irp->AssociatedIrp.SystemBuffer;
    CHAR text[16];
    SIZE_T size;

    if (stack->Parameters.DeviceIoControl.InputBufferLength < sizeof(INPUT) || room < sizeof(OUTPUT))
        goto out;
    switch (stack->Parameters.DeviceIoControl.IoControlCode) {
    case 0x222000:
        CHOOSE(, input->Text[63] = 0);
        DbgPrint("%s\n", input->Text); // expect: ioctl-buffer-length
        break;
    case 0x222004:
        input->Text[63] = 0;
        if (CHOOSE(TRUE, strlen(input->Text) < sizeof(text)))
            strcpy(text, input->Text); // expect: size-contract-drift
        break;
    case 0x222008:
        if (NT_SUCCESS(RtlStringCbLengthA(input->Text, sizeof(text), &size)))
            strcpy(text, input->Text);
        break;
    case 0x22200C:
        if (CHOOSE(TRUE, input->Index < Driver.Entries))
            Driver.Table[input->Index] = 1; // expect: size-contract-drift
        break;
    case 0x222010:
        if (input->Length <= sizeof(Driver.Log) - CHOOSE(0, Driver.Used))
            RtlZeroMemory(Driver.Log + Driver.Used, input->Length); // expect: size-contract-drift
        break;
    case 0x222014:
        CHOOSE(ExFreePool(input->Pointer), ); // expect: windows-kernel-method-neither-user-buffer
        break;
    case 0x222018:
        MmCopyVirtualMemory(NULL, input->Pointer, NULL, text, 8, CHOOSE(KernelMode, UserMode), &size); // expect: user-controlled-hardware
        break;
    case 0x22201C:
        output->Cookie = CHOOSE(PsGetCurrentProcess(), PsGetCurrentProcessId()); // expect: kernel-address-leak
        break;
    }
out:
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS Version(PDEVICE_OBJECT device, PIRP irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(irp);
    ULONG room = stack->Parameters.DeviceIoControl.OutputBufferLength;
    OUTPUT *output = irp->AssociatedIrp.SystemBuffer;

    if (stack->Parameters.DeviceIoControl.IoControlCode == 0x222000 && room >= sizeof(OUTPUT)) {
        RtlZeroMemory(output, sizeof(OUTPUT));
        irp->IoStatus.Information = CHOOSE(room, sizeof(OUTPUT)); // expect: ioctl-output-infoleak
    }
    irp->IoStatus.Status = STATUS_SUCCESS;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS Terminate(PDEVICE_OBJECT device, PIRP irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(irp);
    INPUT *input = irp->AssociatedIrp.SystemBuffer;
    PEPROCESS process;
    HANDLE handle;

    if (stack->Parameters.DeviceIoControl.InputBufferLength >= sizeof(INPUT)
        && NT_SUCCESS(PsLookupProcessByProcessId(input->Process, &process))) {
        if (NT_SUCCESS(ObOpenObjectByPointer(process, 0, NULL, 1, NULL, CHOOSE(KernelMode, UserMode), &handle))) // expect: missing-force-access-check
            ZwClose(handle);
        ObDereferenceObject(process);
    }
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

void ImageLoaded(PUNICODE_STRING name, HANDLE process, PIMAGE_INFO image)
{
    WCHAR path[260];
    if (name && CHOOSE(TRUE, name->Length <= sizeof(path)))
        RtlCopyMemory(path, name->Buffer, name->Length); // expect: size-contract-drift
}

PWCHAR Terminated(PUNICODE_STRING name)
{
    PWCHAR copy = ExAllocatePool2(POOL_FLAG_PAGED, name->Length + CHOOSE(0, sizeof(WCHAR)), 1);
    if (copy)
        copy[name->Length / sizeof(WCHAR)] = 0; // expect: size-contract-drift
    return copy;
}

PCHAR Duplicate(PCHAR text)
{
    PCHAR copy = ExAllocatePool2(POOL_FLAG_PAGED, strlen(text) + CHOOSE(0, 1), 1);
    if (copy)
        strcpy(copy, text); // expect: size-contract-drift
    return copy;
}
