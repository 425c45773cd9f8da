// A KMDF driver in C++ that also uses parts of the WDK which the shim does not have.
#include <ntddk.h>
#include <wdf.h>
#include <gadget.h>
#include "framework.tmh"

#define IOCTL_STORE CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800, METHOD_BUFFERED, FILE_ANY_ACCESS)
#define IOCTL_ASK CTL_CODE(FILE_DEVICE_UNKNOWN, 0x801, METHOD_BUFFERED, FILE_ANY_ACCESS)
#define IOCTL_ODD CTL_CODE(FILE_DEVICE_UNKNOWN, 0x802, METHOD_BUFFERED, FILE_ANY_ACCESS)

struct DEVICE_CONTEXT { WDFSPINLOCK Lock; UCHAR Name[8]; };
WDF_DECLARE_CONTEXT_TYPE_WITH_NAME(DEVICE_CONTEXT, GetContext)

class Guard {
public:
    explicit Guard(WDFSPINLOCK lock) : m_lock(lock) { WdfSpinLockAcquire(lock); }
    ~Guard() { WdfSpinLockRelease(m_lock); }
private:
    WDFSPINLOCK m_lock;
};

static void Ask()
{
    GADGET_INFO info;

    info.Mode = GADGET_FAST;
    *(PULONG)GadgetLookUp(&info) = 1;
}

static void Odd(WDFREQUEST Request)
{
    WdfRequestWdmGetIrp(Request)->NoSuchMember = 1;
}

static VOID OnControl(WDFQUEUE Queue, WDFREQUEST Request, size_t, size_t, ULONG Code)
{
    auto context = GetContext(WdfIoQueueGetDevice(Queue));
    PVOID input;
    size_t size;

    TraceEvents(TRACE_LEVEL_VERBOSE, DBG_IOCTL, "%!FUNC! %x", Code);
    if (Code == IOCTL_STORE && NT_SUCCESS(WdfRequestRetrieveInputBuffer(Request, 1, &input, &size))) {
        Guard guard(context->Lock);
        RtlCopyMemory(context->Name, input, size); // BUG buffer-length
    } else if (Code == IOCTL_ASK) {
        Ask();
    } else if (Code == IOCTL_ODD) {
        Odd(Request);
    }
    WdfRequestComplete(Request, STATUS_SUCCESS);
}

static NTSTATUS OnAdd(WDFDRIVER, PWDFDEVICE_INIT Init)
{
    WDF_OBJECT_ATTRIBUTES attributes;
    WDF_IO_QUEUE_CONFIG config;
    WDFDEVICE device;

    WDF_OBJECT_ATTRIBUTES_INIT_CONTEXT_TYPE(&attributes, DEVICE_CONTEXT);
    WdfDeviceCreate(&Init, &attributes, &device);
    WdfSpinLockCreate(WDF_NO_OBJECT_ATTRIBUTES, &GetContext(device)->Lock);
    WDF_IO_QUEUE_CONFIG_INIT_DEFAULT_QUEUE(&config, WdfIoQueueDispatchParallel);
    config.EvtIoDeviceControl = OnControl;
    return WdfIoQueueCreate(device, &config, WDF_NO_OBJECT_ATTRIBUTES, WDF_NO_HANDLE);
}

extern "C" NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    WDF_DRIVER_CONFIG config;

    WDF_DRIVER_CONFIG_INIT(&config, OnAdd);
    return WdfDriverCreate(Driver, Path, WDF_NO_OBJECT_ATTRIBUTES, &config, WDF_NO_HANDLE);
}
