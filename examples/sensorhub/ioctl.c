/* Checks each request's buffers, and hands it to its channel. */
#include "sensorhub.h"

static NTSTATUS HubSubmit(_In_ PHUB Hub, _In_ PVOID Input, _In_ ULONG InputLength)
{
    SENSOR_SAMPLE sample;
    LONG value;
    NTSTATUS status;

    if (InputLength < sizeof(sample)) {
        return STATUS_BUFFER_TOO_SMALL;
    }

    __try {
        ProbeForRead(Input, sizeof(sample), sizeof(ULONG));
        RtlCopyMemory(&sample, Input, sizeof(sample));
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return GetExceptionCode();
    }

    status = ChannelSubmit(Hub, sample.Channel, sample.Raw, &value);
    if (!NT_SUCCESS(status) || sample.Corrected == NULL) {
        return status;
    }

    __try {
        *sample.Corrected = value;
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return GetExceptionCode();
    }
    return STATUS_SUCCESS;
}

NTSTATUS HubDeviceControl(_In_ PDEVICE_OBJECT Device, _Inout_ PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG inputLength = stack->Parameters.DeviceIoControl.InputBufferLength;
    ULONG outputLength = stack->Parameters.DeviceIoControl.OutputBufferLength;
    PVOID buffer = Irp->AssociatedIrp.SystemBuffer;
    PHUB hub = Device->DeviceExtension;
    NTSTATUS status = STATUS_BUFFER_TOO_SMALL;
    ULONG_PTR written = 0;

    switch (stack->Parameters.DeviceIoControl.IoControlCode) {
    case IOCTL_SENSORHUB_GET_STATE: {
        SENSOR_STATE state;

        if (inputLength < sizeof(ULONG) || outputLength < sizeof(state)) {
            break;
        }
        status = ChannelGetState(hub, *(PULONG)buffer, &state);
        if (NT_SUCCESS(status)) {
            RtlCopyMemory(buffer, &state, sizeof(state));
            written = sizeof(state);
        }
        break;
    }

    case IOCTL_SENSORHUB_SET_LABEL: {
        PSENSOR_LABEL label = buffer;
        ULONG header = FIELD_OFFSET(SENSOR_LABEL, Text);

        if (inputLength >= header && label->Length <= inputLength - header) {
            status = ChannelSetLabel(hub, label);
        }
        break;
    }

    case IOCTL_SENSORHUB_LOAD_CURVE: {
        ULONG header = FIELD_OFFSET(SENSOR_CURVE, Points);

        if (inputLength >= header) {
            status = ChannelLoadCurve(hub, buffer, inputLength - header);
        }
        break;
    }

    case IOCTL_SENSORHUB_SET_ALARM:
        if (inputLength >= sizeof(SENSOR_ALARM)) {
            status = ChannelSetAlarm(hub, buffer);
        }
        break;

    case IOCTL_SENSORHUB_SUBMIT:
        status = HubSubmit(hub, stack->Parameters.DeviceIoControl.Type3InputBuffer, inputLength);
        break;

    default:
        status = STATUS_INVALID_DEVICE_REQUEST;
        break;
    }

    Irp->IoStatus.Status = status;
    Irp->IoStatus.Information = written;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return status;
}
