#include <ntddk.h>

typedef struct { PULONG Ring; ULONG Head; KSPIN_LOCK Lock; } CHANNEL;

static CHANNEL g_Channel;

VOID PushEvent(CHANNEL *Channel, ULONG Value)
{
    KIRQL irql;

    KeAcquireSpinLock(&Channel->Lock, &irql);
    Channel->Ring[Channel->Head % 64] = Value;
    KeReleaseSpinLock(&Channel->Lock, irql);
}

VOID OnProcess(HANDLE Parent, HANDLE Id, BOOLEAN Create)
{
    PushEvent(&g_Channel, HandleToUlong(Id));
}

VOID Teardown(CHANNEL *Channel)
{
    ExFreePool(Channel->Ring);
    Channel->Ring = NULL;
}

NTSTATUS ReadPolicy(PUNICODE_STRING Path, ULONG Size)
{
    if (Size > 4096) {
        DbgPrint("policy blob of %u bytes was rejected as oversized\n", Size);
        return STATUS_INVALID_PARAMETER;
    }
    DbgPrint("policy accepted without any complaint\n");
    return STATUS_SUCCESS;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    DbgPrint("the sensor is starting its engines\n");
    PsSetCreateProcessNotifyRoutine(OnProcess, FALSE);
    return ReadPolicy(Path, Path->Length);
}
