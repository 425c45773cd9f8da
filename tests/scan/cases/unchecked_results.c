#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Id; IO_REMOVE_LOCK Rundown; PUCHAR Buffer; LIST_ENTRY Link; } SESSION;
LIST_ENTRY Sessions;
SESSION *Current;

void Literal(void)
{
    CHOOSE(*(volatile ULONG *)NULL = 1, Current->Id = FIELD_OFFSET(SESSION, Link)); // expect: null-dereference
}

void MemberOfNothing(void)
{
    SESSION *session = ExAllocatePool2(POOL_FLAG_NON_PAGED, sizeof(SESSION), 1);
    CHOOSE(, if (!session) return);
    IoInitializeRemoveLock(&session->Rundown, 1, 0, 0); // expect: null-dereference
    Current = session;
}

void PassedOn(PDEVICE_OBJECT device, PIO_WORKITEM_ROUTINE routine)
{
    PIO_WORKITEM item = IoAllocateWorkItem(device);
    DbgPrint("item %p\n", item);
    CHOOSE(, if (!item) return);
    IoQueueWorkItem(item, routine, DelayedWorkQueue, item); // expect: null-dereference
}

void OptionalOnceTested(void)
{
    PVOID scratch = ExAllocatePool2(POOL_FLAG_PAGED, 64, 1);
    LibraryQuery(scratch, scratch ? 64 : 0);
    if (scratch)
        ExFreePool(scratch);
}

void StringWithNoBuffer(PUNICODE_STRING from)
{
    UNICODE_STRING copy = {0, 64, ExAllocatePool2(POOL_FLAG_PAGED, 64, 1)};
    CHOOSE(, if (!copy.Buffer) return);
    RtlCopyUnicodeString(&copy, from); // expect: null-dereference
    ExFreePool(copy.Buffer);
}

NTSTATUS KeptForLater(SESSION *session)
{
    session->Buffer = ExAllocatePool2(POOL_FLAG_PAGED, 64, 1); // expect: null-dereference
    return CHOOSE(STATUS_SUCCESS, session->Buffer ? STATUS_SUCCESS : STATUS_NO_MEMORY);
}

void FreedThoughNull(void)
{
    PVOID block = ExAllocatePool2(POOL_FLAG_PAGED, 64, 1);
    if (!block)
        CHOOSE(goto out, return);
    Current->Id++;
out:
    ExFreePool(block); // expect: null-dereference
}

void Mapped(PMDL mdl)
{
    PUCHAR bytes = MmGetSystemAddressForMdlSafe(mdl, NormalPagePriority);
    if (CHOOSE(TRUE, bytes))
        bytes[0] = 1; // expect: null-dereference
}

void StatusIgnored(HANDLE id)
{
    PEPROCESS process;
    NTSTATUS status = PsLookupProcessByProcessId(id, &process);
    if (CHOOSE(TRUE, NT_SUCCESS(status)))
        ObDereferenceObject(process); // expect: uninitialized-use
}

void OwnThreadIsTrusted(PKSTART_ROUTINE routine)
{
    HANDLE handle;
    PVOID thread;
    if (!NT_SUCCESS(PsCreateSystemThread(&handle, 0, NULL, NULL, NULL, routine, NULL)))
        return;
    ObReferenceObjectByHandle(handle, 0, NULL, KernelMode, &thread, NULL);
    ZwClose(handle);
    ObDereferenceObject(thread);
}

SESSION *Find(ULONG id)
{
    for (PLIST_ENTRY link = Sessions.Flink; link != &Sessions; link = link->Flink) {
        SESSION *session = CONTAINING_RECORD(link, SESSION, Link);
        if (session->Id == id)
            return session;
    }
    return NULL;
}

void Control(WDFQUEUE queue, WDFREQUEST request, size_t out, size_t in, ULONG code)
{
    PULONG id;
    NTSTATUS status = WdfRequestRetrieveInputBuffer(request, sizeof(ULONG), &id, NULL);
    if (CHOOSE(TRUE, NT_SUCCESS(status))) {
        SESSION *session = Find(*id); // expect: uninitialized-use
        if (CHOOSE(TRUE, session))
            session->Id = 0; // expect: null-dereference
    }
    WdfRequestComplete(request, status);
}

void OnlyErrorsAreTested(HANDLE id)
{
    PEPROCESS process;
    if (!NT_ERROR(PsLookupProcessByProcessId(id, &process)))
        ObDereferenceObject(process);
}

void RetriedUntilItWorks(HANDLE id)
{
    PEPROCESS process;
    for (;;) {
        if (NT_SUCCESS(PsLookupProcessByProcessId(id, &process)))
            break;
    }
    ObDereferenceObject(process);
}

NTSTATUS Defensive(PDEVICE_OBJECT device, PIRP irp)
{
    if (!device || !irp)
        return STATUS_INVALID_PARAMETER;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}
