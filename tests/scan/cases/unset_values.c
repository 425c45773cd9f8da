#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

NTSTATUS Open(HANDLE *Handle);
PULONG Find(ULONG Id);
_Must_inspect_result_ NTSTATUS Commit(VOID);
VOID Send(_In_reads_bytes_(Size) const VOID *Data, ULONG Size);

NTSTATUS SkipsTheAssignment(VOID)
{
    PVOID block CHOOSE(, = NULL);
    HANDLE handle;
    NTSTATUS status = Open(&handle);

    if (!NT_SUCCESS(status))
        goto Done;
    block = ExAllocatePool2(POOL_FLAG_PAGED, 8, 'tseT');
Done:
    if (block) // expect: uninitialized-use
        ExFreePool(block);
    return status;
}

ULONG SetAndUsedUnderOneFlag(BOOLEAN Wanted)
{
    ULONG value;

    if (Wanted)
        value = 1;
    Open(NULL);
    return Wanted ? value : 0;
}

ULONG GuessesTwice(ULONG Kind, ULONG Other)
{
    ULONG value;

    if (Kind == 1)
        value = 1;
    return Other ? value : 0; // doubt: uninitialized-use
}

VOID TestsTooLate(VOID)
{
    PULONG entry = Find(1);

    CHOOSE(*entry = 0, ); // expect: null-dereference
    if (entry)
        *entry = 1;
}

VOID IgnoresAResult(VOID)
{
    CHOOSE(, (VOID)) Commit(); // expect: unchecked-result
}

VOID BreaksACalleesContract(VOID)
{
    UCHAR packet[8] = { 0 };

    Send(packet, CHOOSE(16, 8)); // expect: size-contract-drift
}

ULONG BreaksItsOwnContract(_In_reads_(Count) const ULONG *Values, ULONG Count)
{
    ULONG i, sum = 0;

    for (i = 0; i CHOOSE(<=, <) Count; i++)
        sum += Values[i]; // expect: size-contract-drift
    return sum;
}

typedef struct { ULONG Kind; PVOID Owner; ULONG Count; } RECORD;

VOID ClearsTooLittle(RECORD *Record)
{
    RtlZeroMemory(Record, CHOOSE(sizeof(Record), sizeof(*Record))); // expect: size-of-pointer
}

static VOID Classify(ULONG Kind, BOOLEAN *Urgent)
{
    if (Kind == 7)
        *Urgent = TRUE;
}

VOID TrustsAnOutput(RECORD *Record)
{
    BOOLEAN urgent CHOOSE(, = FALSE);

    Classify(Record->Kind, &urgent);
    if (urgent) // expect: uninitialized-use
        Record->Count++;
}

ULONG UsesWhatItCleared(RECORD *Record)
{
    RECORD *owner = Record->Owner;

    Record->Owner = NULL;
    return CHOOSE(((RECORD *)Record->Owner), owner)->Count; // expect: null-dereference
}

VOID LeavesThroughAnUnknownMacro(VOID)
{
    RECORD *record = ExAllocatePool2(POOL_FLAG_PAGED, sizeof(RECORD), 'tseT');

    BAIL_IF(record == NULL);
    record->Count = 0;
    ExFreePool(record);
}

VOID WaitsOnGarbage(VOID)
{
    KEVENT done;

    CHOOSE(, KeInitializeEvent(&done, NotificationEvent, FALSE));
    KeWaitForSingleObject(&done, Executive, KernelMode, FALSE, NULL); // expect: uninitialized-use
}
