#include <fltKernel.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { LIST_ENTRY Link; ULONG Id; LONG References; PVOID Payload; } ITEM;

static LIST_ENTRY Items;
static ITEM *Cached;
static PVOID Table;

NTSTATUS Prepare(ITEM *Item);

static ITEM *NewItem(VOID)
{
    return ExAllocatePool2(POOL_FLAG_NON_PAGED, sizeof(ITEM), 'metI');
}

static VOID FreeItem(ITEM *Item)
{
    ExFreePoolWithTag(Item, 'metI');
}

NTSTATUS LeaksOnSecondFailure(VOID)
{
    ITEM *item = NewItem(); // expect: pool-lifetime-refcount

    if (!item)
        return STATUS_NO_MEMORY;
    item->Payload = ExAllocatePool2(POOL_FLAG_PAGED, 64, 'metI');
    if (!item->Payload) {
        CHOOSE(, FreeItem(item));
        return STATUS_NO_MEMORY;
    }
    InsertTailList(&Items, &item->Link);
    return STATUS_SUCCESS;
}

VOID UsesAFailedAllocation(VOID)
{
    ITEM *item = NewItem();

    CHOOSE(, if (!item) return);
    item->Id = 1; // expect: null-dereference
    Cached = item;
}

ULONG ReadsAfterAWrapperFrees(ITEM *Item)
{
    ULONG id = Item->Id;

    FreeItem(Item);
    return CHOOSE(Item->Id, id); // expect: use-after-free
}

NTSTATUS FreesInBranchAndFinally(ITEM *Item)
{
    __try {
        if (!NT_SUCCESS(Prepare(Item))) {
            CHOOSE(FreeItem(Item), );
            return STATUS_UNSUCCESSFUL;
        }
    } __finally {
        FreeItem(Item); // expect: double-free
    }
    return STATUS_SUCCESS;
}

VOID FreesWhileWalking(ITEM *First)
{
    ITEM *item, *next;

    for (item = First; item; item = CHOOSE(item->Payload, next)) { // expect: use-after-free
        next = item->Payload;
        ExFreePool(item);
    }
}

VOID DrainsAListCorrectly(VOID)
{
    while (Items.Flink != &Items) {
        ITEM *item = CONTAINING_RECORD(Items.Flink, ITEM, Link);
        RemoveEntryList(&item->Link);
        ExFreePool(item);
    }
}

NTSTATUS CreateTable(VOID)
{
    Table = ExAllocatePool2(POOL_FLAG_PAGED, 64, 'lbaT');
    if (!Table)
        return STATUS_NO_MEMORY;
    if (!NT_SUCCESS(Prepare(NULL))) {
        ExFreePool(Table); // expect: double-free
        CHOOSE(, Table = NULL);
        return STATUS_UNSUCCESSFUL;
    }
    return STATUS_SUCCESS;
}

VOID DeleteTable(VOID)
{
    if (Table)
        ExFreePool(Table);
}

NTSTATUS ForgetsAContext(PCFLT_RELATED_OBJECTS Objects)
{
    PULONG context;
    NTSTATUS status = FltGetStreamContext(Objects->Instance, Objects->FileObject, &context); // expect: minifilter-context-cleanup

    if (NT_SUCCESS(status) && (CHOOSE(*context, TRUE)))
        FltReleaseContext(context);
    return status;
}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    if (Cached) {
        ExFreePool(Cached); // expect: dangling-pointer
        CHOOSE(, Cached = NULL);
    }
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS Close(PDEVICE_OBJECT Device, PIRP Irp)
{
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return CHOOSE(Irp->IoStatus.Status, STATUS_SUCCESS); // expect: irp-used-after-completion
}

NTSTATUS Read(PDEVICE_OBJECT Device, PIRP Irp)
{
    if (CHOOSE(TRUE, IoGetCurrentIrpStackLocation(Irp)->Parameters.Read.Length > 0))
        MmGetSystemAddressForMdlSafe(Irp->MdlAddress, NormalPagePriority); // expect: null-dereference
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Control;
    Driver->MajorFunction[IRP_MJ_CLOSE] = Close;
    Driver->MajorFunction[IRP_MJ_READ] = Read;
    return STATUS_SUCCESS;
}
