#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Port, Bank; ULONG Counts[8]; PVOID Log; } STATE;
WDF_DECLARE_CONTEXT_TYPE_WITH_NAME(STATE, StateOf)
UCHAR Recent[64];
PVOID Watched;

void Count(STATE *state)
{
    state->Counts[state->Port] = 1; // expect: size-contract-drift
    state->Counts[state->Bank] = 2;
}

void Control(WDFQUEUE queue, WDFREQUEST request, size_t out, size_t in, ULONG code)
{
    STATE *state = StateOf(WdfIoQueueGetDevice(queue));
    PULONG sent;
    if (NT_SUCCESS(WdfRequestRetrieveInputBuffer(request, 8, &sent, NULL))) {
        if (code == 0x222000 && CHOOSE(TRUE, sent[0] < 8)) state->Port = sent[0];
        if (code == 0x222004 && sent[1] < 8) state->Bank = sent[1];
    }
    WdfRequestComplete(request, STATUS_SUCCESS);
}

void Terminate(PUNICODE_STRING name)
{
    name->Buffer[CHOOSE(name->Length, name->Length / sizeof(WCHAR))] = 0; // expect: size-contract-drift
}

void Flatten(PUNICODE_STRING name)
{
    for (ULONG i = 0; i < CHOOSE(name->Length, name->Length / 2); i++)
        name->Buffer[i] = L'_'; // expect: size-contract-drift
}

void Remember(PREG_SET_VALUE_KEY_INFORMATION value)
{
    if (CHOOSE(TRUE, value->DataSize <= sizeof Recent))
        RtlCopyMemory(Recent, value->Data, value->DataSize); // expect: size-contract-drift
}

void Alias(PVOID luid, STATE *state)
{
    WCHAR alias[CHOOSE(IF_MAX_STRING_SIZE, IF_MAX_STRING_SIZE + 1)];
    if (state->Log && state->Port)
        ConvertInterfaceLuidToAlias(luid, alias, IF_MAX_STRING_SIZE + 1); // expect: size-contract-drift
}

void OnProcess(PEPROCESS process, HANDLE id, PPS_CREATE_NOTIFY_INFO info)
{
    if (info || !Watched) return;
    ExFreePool(Watched); // expect: dangling-pointer
    CHOOSE(, Watched = NULL);
}

NTSTATUS Direct(PDEVICE_OBJECT device, PIRP irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(irp);
    if (stack->Parameters.DeviceIoControl.IoControlCode == 0x222002 && irp->MdlAddress) {
        PVOID mapped = MmGetSystemAddressForMdlSafe(irp->MdlAddress, NormalPagePriority);
        if (mapped && CHOOSE(TRUE, MmGetMdlByteCount(irp->MdlAddress) >= sizeof Recent))
            RtlCopyMemory(mapped, Recent, sizeof Recent); // expect: ioctl-buffer-length
    }
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

void ReadRegister(WDFQUEUE queue, WDFREQUEST request, size_t out, size_t in, ULONG code)
{
    PULONG sent;
    LUID load = { 10 };
    if (CHOOSE(TRUE, SeSinglePrivilegeCheck(load, UserMode))
        && NT_SUCCESS(WdfRequestRetrieveInputBuffer(request, 4, &sent, NULL)))
        __readmsr(*sent); // expect: user-controlled-hardware
    WdfRequestComplete(request, STATUS_SUCCESS);
}

void ReadBack(PUNICODE_STRING reply, USHORT length)
{
    if (length > sizeof Recent) return;
    __try {
        ProbeForWrite(reply, sizeof *reply + sizeof Recent, 1);
        reply->Length = length;
        RtlCopyMemory(reply + 1, Recent, CHOOSE(reply->Length, length)); // expect: double-fetch-user-buffer
    } __except (EXCEPTION_EXECUTE_HANDLER) {
    }
}

void ReadBeforeItIsReplaced(PUNICODE_STRING reply)
{
    __try {
        ProbeForWrite(reply, sizeof *reply + sizeof Recent, 1);
        USHORT asked = reply->Length;
        reply->Length = 0;
        RtlCopyMemory(reply + 1, Recent, asked & 1);
    } __except (EXCEPTION_EXECUTE_HANDLER) {
    }
}

BOOLEAN HasSlash(PUNICODE_STRING name)
{
    for (USHORT i = 0; i * sizeof(WCHAR) < name->Length; i++)
        if (name->Buffer[i] == L'/') return TRUE;
    return FALSE;
}
