/* Loading, unloading, opening and closing. */
#include "sensorhub.h"
#include <wdmsec.h>

static UNICODE_STRING DeviceName = RTL_CONSTANT_STRING(L"\\Device\\SensorHub");
static UNICODE_STRING LinkName = RTL_CONSTANT_STRING(L"\\DosDevices\\SensorHub");
static const GUID DeviceClass = {
    0x6f1d0c52, 0x3b7e, 0x4a19, {0x9c, 0x44, 0x1e, 0xa7, 0x58, 0x20, 0xd3, 0x6b}};

static NTSTATUS HubCreateClose(_In_ PDEVICE_OBJECT Device, _Inout_ PIRP Irp)
{
    UNREFERENCED_PARAMETER(Device);

    Irp->IoStatus.Status = STATUS_SUCCESS;
    Irp->IoStatus.Information = 0;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

static VOID HubUnload(_In_ PDRIVER_OBJECT Driver)
{
    IoDeleteSymbolicLink(&LinkName);
    ChannelsFree(Driver->DeviceObject->DeviceExtension);
    IoDeleteDevice(Driver->DeviceObject);
}

NTSTATUS DriverEntry(_In_ PDRIVER_OBJECT Driver, _In_ PUNICODE_STRING RegistryPath)
{
    PDEVICE_OBJECT device;
    PHUB hub;
    NTSTATUS status;

    UNREFERENCED_PARAMETER(RegistryPath);

    status = IoCreateDeviceSecure(Driver, sizeof(HUB), &DeviceName, FILE_DEVICE_UNKNOWN,
                                  FILE_DEVICE_SECURE_OPEN, FALSE, &SDDL_DEVOBJ_SYS_ALL_ADM_ALL,
                                  &DeviceClass, &device);
    if (!NT_SUCCESS(status)) {
        return status;
    }

    hub = device->DeviceExtension;
    RtlZeroMemory(hub, sizeof(*hub));
    ExInitializeFastMutex(&hub->Lock);

    status = IoCreateSymbolicLink(&LinkName, &DeviceName);
    if (!NT_SUCCESS(status)) {
        IoDeleteDevice(device);
        return status;
    }

    Driver->MajorFunction[IRP_MJ_CREATE] = HubCreateClose;
    Driver->MajorFunction[IRP_MJ_CLOSE] = HubCreateClose;
    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = HubDeviceControl;
    Driver->DriverUnload = HubUnload;
    return STATUS_SUCCESS;
}
