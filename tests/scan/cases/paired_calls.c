#include <ntifs.h>
#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { PVOID Table; PVOID Channel; } ADAPTER;
NTSTATUS BusOpenChannel(ADAPTER *, PVOID *), BusQuery(PVOID), BusSetChannel(ADAPTER *, PVOID), Step(void);
void BusCloseChannel(PVOID), TableLock(PVOID), TableUnlock(PVOID);
NPAGED_LOOKASIDE_LIST Packets;
PVOID Names;

NTSTATUS LeftOpen(ADAPTER *adapter)
{
    PVOID channel;
    NTSTATUS status = BusOpenChannel(adapter, &channel); // expect: pool-lifetime-refcount
    if (!NT_SUCCESS(status)) return status;
    status = BusQuery(channel);
    if (!NT_SUCCESS(status)) {
        CHOOSE(, BusCloseChannel(channel));
        return status;
    }
    BusCloseChannel(channel);
    return STATUS_SUCCESS;
}

NTSTATUS HandedOver(ADAPTER *adapter)
{
    PVOID channel;
    NTSTATUS status = BusOpenChannel(adapter, &channel);
    if (!NT_SUCCESS(status)) return status;
    status = BusSetChannel(adapter, channel);
    if (!NT_SUCCESS(status)) {
        BusCloseChannel(channel);
        return status;
    }
    return NT_SUCCESS(Step()) ? STATUS_SUCCESS : STATUS_UNSUCCESSFUL;
}

NTSTATUS LeftLocked(ADAPTER *adapter)
{
    TableLock(adapter->Table); // expect: lock-imbalance
    if (!adapter->Channel) {
        CHOOSE(, TableUnlock(adapter->Table));
        return STATUS_NOT_FOUND;
    }
    TableUnlock(adapter->Table);
    return STATUS_SUCCESS;
}

NTSTATUS FreedUnlessTheCallers(PVOID given, BOOLEAN copy)
{
    PVOID buffer = copy ? ExAllocatePool2(POOL_FLAG_PAGED, 8, 'tseT') : given;
    if (buffer && buffer != given) ExFreePool(buffer);
    return STATUS_SUCCESS;
}

NTSTATUS RoutesLost(void)
{
    PVOID routes;
    NTSTATUS status = GetIpForwardTable2(0, &routes); // expect: pool-lifetime-refcount
    if (!NT_SUCCESS(status)) return status;
    CHOOSE(, FreeMibTable(routes));
    return status;
}

void FreedBeforeItIsUnlinked(PLIST_ENTRY head)
{
    PLIST_ENTRY first = head->Flink;
    CHOOSE(ExFreePool(first), );
    RemoveHeadList(head); // expect: use-after-free
    CHOOSE(, ExFreePool(first));
}

static NTSTATUS LoadNames(void)
{
    Names = ExAllocatePool2(POOL_FLAG_PAGED, 64, 'tseT'); // expect: pool-lifetime-refcount
    if (!Names) return STATUS_NO_MEMORY;
    if (NT_SUCCESS(Step())) return STATUS_SUCCESS;
    CHOOSE(, ExFreePool(Names));
    return STATUS_UNSUCCESSFUL;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT driver, PUNICODE_STRING path)
{
    ExInitializeNPagedLookasideList(&Packets, NULL, NULL, 0, 64, 'tseT', 0); // expect: pool-lifetime-refcount
    NTSTATUS status = LoadNames();
    if (!NT_SUCCESS(status)) CHOOSE(, ExDeleteNPagedLookasideList(&Packets));
    return status;
}
