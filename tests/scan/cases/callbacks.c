#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

static PCUNICODE_STRING LastImage;
static USHORT LastLength;

OB_PREOP_CALLBACK_STATUS OnlyOnCreate(PVOID Context, POB_PRE_OPERATION_INFORMATION Info)
{
    if (Info->KernelHandle)
        return OB_PREOP_SUCCESS;
    if (Info->Operation == OB_OPERATION_HANDLE_CREATE)
        Info->Parameters->CreateHandleInformation.DesiredAccess &= ~PROCESS_VM_WRITE; // expect: object-callback-handle-access
    CHOOSE(, else Info->Parameters->DuplicateHandleInformation.DesiredAccess &= ~PROCESS_VM_WRITE;)
    return OB_PREOP_SUCCESS;
}

OB_PREOP_CALLBACK_STATUS AddsRights(PVOID Context, POB_PRE_OPERATION_INFORMATION Info)
{
    ACCESS_MASK *access = &Info->Parameters->CreateHandleInformation.DesiredAccess;

    *access CHOOSE(|= PROCESS_VM_READ, &= ~PROCESS_VM_READ); // expect: object-callback-handle-access
    return OB_PREOP_SUCCESS;
}

VOID OnProcess(PEPROCESS Process, HANDLE Id, PPS_CREATE_NOTIFY_INFO Info)
{
    if (Info)
        CHOOSE(LastImage = Info->ImageFileName, LastLength = Info->ImageFileName->Length); // expect: process-notify-lifetime-race
}

VOID OnImage(PUNICODE_STRING Name, HANDLE Id, PIMAGE_INFO Info) {}

VOID Unload(PDRIVER_OBJECT Driver)
{
    PsSetCreateProcessNotifyRoutineEx(OnProcess, TRUE);
    CHOOSE(, PsRemoveLoadImageNotifyRoutine(OnImage));
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    NTSTATUS status = PsSetCreateProcessNotifyRoutineEx(OnProcess, FALSE); // expect: process-notify-lifetime-race

    if (!NT_SUCCESS(status))
        return status;
    Driver->DriverUnload = Unload;
    status = PsSetLoadImageNotifyRoutine(OnImage); // expect: process-notify-lifetime-race
    CHOOSE(, if (!NT_SUCCESS(status)) PsSetCreateProcessNotifyRoutineEx(OnProcess, TRUE));
    return status;
}

VOID OnAnyProcess(PEPROCESS Process, HANDLE Id, PPS_CREATE_NOTIFY_INFO Info)
{
    if (CHOOSE(TRUE, Info != NULL))
        LastLength = (USHORT)Info->Size; // expect: null-dereference
}

OB_PREOP_CALLBACK_STATUS OnThread(PVOID Context, POB_PRE_OPERATION_INFORMATION Info)
{
    if (Info->ObjectType == *PsThreadType)
        CHOOSE(PsGetProcessId, PsGetThreadProcessId)(Info->Object); // expect: wrong-object-type
    return OB_PREOP_SUCCESS;
}
