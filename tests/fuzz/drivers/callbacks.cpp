// A monitor in C++ whose state is set through one entry point and used through another.
#include <ntifs.h>

#ifdef FIXED
#define BROKEN 0
#else
#define BROKEN 1
#endif
#define CODE(n) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), METHOD_BUFFERED, FILE_ANY_ACCESS)

void *operator new(size_t size, POOL_FLAGS flags) { return ExAllocatePool2(flags, size, 'tseT'); }

namespace monitor {

class Log {
public:
    Log() : m_text{}, m_slot{0} {}
    auto Select(ULONG slot) -> void { m_slot = slot; }

    // Every callback comes here, so a run on it counts the crashes of all.
    void Add(PCUNICODE_STRING text)
    {
        if (!BROKEN && (!text || text->Length > sizeof(m_text) || m_slot >= 4)) return;
        USHORT length = text->Length; // BUG null-deref
        RtlCopyMemory(m_text, text->Buffer, length); // BUG buffer-length
        m_counts[m_slot]++; // BUG buffer-length
    }

private:
    WCHAR m_text[1024];
    ULONG m_counts[4] = {}, m_slot;
};

static Log *TheLog;
static PULONG Session;
static bool Stopped;
static RTL_AVL_TABLE Processes;
static const UNICODE_STRING Watched = RTL_CONSTANT_STRING(L"ImagePath");

static RTL_GENERIC_COMPARE_RESULTS Compare(PRTL_AVL_TABLE, PVOID a, PVOID b)
{
    return *(HANDLE *)a == *(HANDLE *)b ? GenericEqual : *(HANDLE *)a < *(HANDLE *)b ? GenericLessThan : GenericGreaterThan;
}
static PVOID Allocate(PRTL_AVL_TABLE, CLONG size) { return ExAllocatePool2(POOL_FLAG_PAGED, size, 'tseT'); }
static void Release(PRTL_AVL_TABLE, PVOID block) { ExFreePool(block); }

static void OnProcess(PEPROCESS, HANDLE id, PPS_CREATE_NOTIFY_INFO info)
{
    TheLog->Add(info ? info->CommandLine : &Watched);
    if (info) {
        RtlInsertElementGenericTableAvl(&Processes, &id, sizeof(id), nullptr);
    } else if (auto known = (HANDLE *)RtlLookupElementGenericTableAvl(&Processes, &id)) {
        RtlDeleteElementGenericTableAvl(&Processes, known);
        if (BROKEN) *known = nullptr; // BUG use-after-free
    }
}

static NTSTATUS OnRegistry(PVOID, PVOID kind, PVOID argument)
{
    auto value = (PREG_SET_VALUE_KEY_INFORMATION)argument;

    if ((REG_NOTIFY_CLASS)(ULONG_PTR)kind != RegNtPreSetValueKey) return STATUS_SUCCESS;
    TheLog->Add(&Watched);
    if (!RtlEqualUnicodeString(value->ValueName, &Watched, TRUE)) return STATUS_SUCCESS;
    auto copy = new (POOL_FLAG_PAGED) ULONG; // BUG leak
    if (copy && !BROKEN) ExFreePool(copy);
    return STATUS_SUCCESS;
}

static OB_PREOP_CALLBACK_STATUS OnHandle(PVOID, POB_PRE_OPERATION_INFORMATION info)
{
    TheLog->Add(&Watched);
    if (BROKEN && PsGetProcessId((PEPROCESS)info->Object) != PsGetCurrentProcessId()) KeBugCheck(1); // BUG bugcheck
    return OB_PREOP_SUCCESS;
}

static void Kill(HANDLE id)
{
    PEPROCESS process;
    HANDLE handle;

    if (!BROKEN && !SeSinglePrivilegeCheck(RtlConvertLongToLuid(SE_DEBUG_PRIVILEGE), UserMode)) return;
    if (!NT_SUCCESS(PsLookupProcessByProcessId(id, &process))) return;
    if (NT_SUCCESS(ObOpenObjectByPointer(process, OBJ_KERNEL_HANDLE, nullptr, 1, nullptr, KernelMode, &handle))) {
        ZwTerminateProcess(handle, 0); // BUG access-check
        ZwClose(handle);
    }
    ObDereferenceObject(process);
}

static NTSTATUS Finish(PIRP irp)
{
    irp->IoStatus.Status = STATUS_SUCCESS;
    IoCompleteRequest(irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

static NTSTATUS OnControl(PDEVICE_OBJECT, PIRP irp)
{
    auto &control = IoGetCurrentIrpStackLocation(irp)->Parameters.DeviceIoControl;
    ULONG number = control.InputBufferLength < 4 ? 0 : *(PULONG)irp->AssociatedIrp.SystemBuffer;

    TheLog->Add(&Watched);
    if (control.IoControlCode == CODE(0)) TheLog->Select(number);
    if (control.IoControlCode == CODE(1)) Kill(ULongToHandle(number));
    if (control.IoControlCode == CODE(2) && Session && !Stopped) {
        ExFreePool(Session);
        Stopped = true;
        if (!BROKEN) Session = nullptr;
    }
    return Finish(irp);
}

static NTSTATUS OnCleanup(PDEVICE_OBJECT, PIRP irp)
{
    if (Session) ExFreePool(Session); // BUG double-free
    Session = nullptr;
    return Finish(irp);
}

}

extern "C" NTSTATUS DriverEntry(PDRIVER_OBJECT driver, PUNICODE_STRING)
{
    OB_OPERATION_REGISTRATION operation = {PsProcessType, OB_OPERATION_HANDLE_CREATE, monitor::OnHandle};
    OB_CALLBACK_REGISTRATION handles = {OB_FLT_REGISTRATION_VERSION, 1, {}, nullptr, &operation};
    LARGE_INTEGER cookie;
    PDEVICE_OBJECT device;
    PVOID registration;

    monitor::TheLog = new (POOL_FLAG_PAGED) monitor::Log;
    monitor::Session = new (POOL_FLAG_PAGED) ULONG;
    RtlInitializeGenericTableAvl(&monitor::Processes, monitor::Compare, monitor::Allocate, monitor::Release, nullptr);
    PsSetCreateProcessNotifyRoutineEx(monitor::OnProcess, FALSE);
    CmRegisterCallback(monitor::OnRegistry, nullptr, &cookie);
    ObRegisterCallbacks(&handles, &registration);
    driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = monitor::OnControl;
    driver->MajorFunction[IRP_MJ_CLEANUP] = monitor::OnCleanup;
    return IoCreateDevice(driver, 0, nullptr, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
}
