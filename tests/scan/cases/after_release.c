#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Id; LIST_ENTRY Link; } ITEM;
typedef struct { PDEVICE_OBJECT Lower; IO_REMOVE_LOCK Remove; KSPIN_LOCK Lock; LIST_ENTRY Queue; } EXTENSION;
LIST_ENTRY Items;
ULONG Last;

void PassedToALibrary(ITEM *item, EXTENSION *extension)
{
    CHOOSE(, LibraryNotify(item));
    ExFreePool(item);
    TraceFreed(item);
    IoReleaseRemoveLock(&extension->Remove, item);
    CHOOSE(LibraryNotify(item), ); // expect: use-after-free
}

void WalkedOn(void)
{
    for (PLIST_ENTRY link = Items.Flink, next; link != &Items; link = CHOOSE(link->Flink, next)) { // expect: use-after-free
        next = link->Flink;
        RemoveEntryList(link);
        ExFreePool(CONTAINING_RECORD(link, ITEM, Link));
    }
}

void StillListed(void)
{
    ITEM *item = ExAllocatePool2(POOL_FLAG_NON_PAGED, sizeof(ITEM), 1);
    if (!item)
        return;
    InsertTailList(&Items, &item->Link);
    if (!NT_SUCCESS(LibraryStart(7))) {
        CHOOSE(, RemoveEntryList(&item->Link));
        ExFreePool(item); // expect: dangling-pointer
    }
}

PVOID Returned(void)
{
    PVOID block = ExAllocatePool2(POOL_FLAG_NON_PAGED, 8, 1);
    if (block && !NT_SUCCESS(LibraryStart(7))) {
        ExFreePool(block);
        CHOOSE(, block = NULL);
    }
    return block; // expect: use-after-free
}

void PagesLeftLocked(PVOID address)
{
    PMDL mdl = IoAllocateMdl(address, 16, FALSE, FALSE, NULL);
    if (!mdl)
        return;
    __try {
        MmProbeAndLockPages(mdl, UserMode, IoReadAccess);
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        IoFreeMdl(mdl);
        return;
    }
    CHOOSE(, MmUnlockPages(mdl));
    IoFreeMdl(mdl); // expect: pool-lifetime-refcount
}

NTSTATUS Forwarded(PDEVICE_OBJECT device, PIRP irp)
{
    EXTENSION *extension = device->DeviceExtension;
    IoSkipCurrentIrpStackLocation(irp);
    NTSTATUS status = IoCallDriver(extension->Lower, irp);
    return CHOOSE(irp->IoStatus.Status, status); // expect: irp-used-after-completion
}

NTSTATUS StackLocation(PDEVICE_OBJECT device, PIRP irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(irp);
    UCHAR minor = stack->MinorFunction;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    Last = CHOOSE(stack->MinorFunction, minor); // expect: irp-used-after-completion
    return STATUS_SUCCESS;
}

NTSTATUS Queued(PDEVICE_OBJECT device, PIRP irp)
{
    EXTENSION *extension = device->DeviceExtension;
    CHOOSE(, IoMarkIrpPending(irp));
    ExInterlockedInsertTailList(&extension->Queue, &irp->Tail.Overlay.ListEntry, &extension->Lock);
    return STATUS_PENDING; // expect: irp-pending-not-marked
}

void UnderLock(EXTENSION *extension, PIRP irp)
{
    KIRQL irql;
    KeAcquireSpinLock(&extension->Lock, &irql);
    CHOOSE(IoCompleteRequest(irp, IO_NO_INCREMENT), ); // expect: irp-completed-under-lock
    KeReleaseSpinLock(&extension->Lock, irql);
    CHOOSE(, IoCompleteRequest(irp, IO_NO_INCREMENT));
}

NTSTATUS DriverEntry(PDRIVER_OBJECT driver, PUNICODE_STRING path)
{
    PDEVICE_OBJECT device;
    NTSTATUS status = IoCreateDevice(driver, 0, NULL, 0x22, 0, FALSE, &device); // expect: pool-lifetime-refcount
    if (!NT_SUCCESS(status))
        return status;
    status = IoCreateSymbolicLink(path, path);
    if (!NT_SUCCESS(status))
        CHOOSE(return status, IoDeleteDevice(device));
    return status;
}
