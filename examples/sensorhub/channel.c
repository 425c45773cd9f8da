/* A channel's label, calibration curve, alarm range and counters. */
#include "sensorhub.h"

/* Returns the channel with the hub locked, or NULL with it unlocked. */
static PCHANNEL ChannelAcquire(_In_ PHUB Hub, _In_ ULONG Index)
{
    if (Index >= SENSORHUB_CHANNELS) {
        return NULL;
    }
    ExAcquireFastMutex(&Hub->Lock);
    return &Hub->Channels[Index];
}

static VOID FreeIfSet(_In_opt_ PVOID Block)
{
    if (Block != NULL) {
        ExFreePoolWithTag(Block, SENSORHUB_TAG);
    }
}

NTSTATUS ChannelGetState(_In_ PHUB Hub, _In_ ULONG Index, _Out_ PSENSOR_STATE State)
{
    PCHANNEL channel = ChannelAcquire(Hub, Index);

    if (channel == NULL) {
        return STATUS_INVALID_PARAMETER;
    }
    State->Calibrated = channel->Curve != NULL;
    State->Samples = channel->Samples;
    State->LastValue = channel->LastValue;
    State->Alarms = channel->Alarms;
    RtlCopyMemory(State->Label, channel->Label, sizeof(State->Label));
    ExReleaseFastMutex(&Hub->Lock);
    return STATUS_SUCCESS;
}

NTSTATUS ChannelSetLabel(_In_ PHUB Hub, _In_ PSENSOR_LABEL Request)
{
    CHAR label[SENSORHUB_LABEL_BYTES] = {0};
    PCHANNEL channel;

    RtlCopyMemory(label, Request->Text, Request->Length);
    label[sizeof(label) - 1] = '\0';

    channel = ChannelAcquire(Hub, Request->Channel);
    if (channel == NULL) {
        return STATUS_INVALID_PARAMETER;
    }
    RtlCopyMemory(channel->Label, label, sizeof(label));
    ExReleaseFastMutex(&Hub->Lock);
    return STATUS_SUCCESS;
}

NTSTATUS ChannelLoadCurve(_In_ PHUB Hub, _In_ PSENSOR_CURVE Request, _In_ ULONG PointBytes)
{
    ULONG bytes = Request->Count * (ULONG)sizeof(SENSOR_POINT);
    PSENSOR_POINT curve;
    PCHANNEL channel;
    ULONG i;

    if (bytes == 0 || bytes > SENSORHUB_MAX_POINTS * sizeof(SENSOR_POINT) || bytes > PointBytes) {
        return STATUS_INVALID_PARAMETER;
    }

    curve = ExAllocatePool2(POOL_FLAG_NON_PAGED, bytes, SENSORHUB_TAG);
    if (curve == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    for (i = 0; i < Request->Count; i++) {
        curve[i] = Request->Points[i];
    }

    channel = ChannelAcquire(Hub, Request->Channel);
    if (channel == NULL) {
        ExFreePoolWithTag(curve, SENSORHUB_TAG);
        return STATUS_INVALID_PARAMETER;
    }
    FreeIfSet(channel->Curve);
    channel->Curve = curve;
    channel->CurvePoints = Request->Count;
    ExReleaseFastMutex(&Hub->Lock);
    return STATUS_SUCCESS;
}

static NTSTATUS RangeInitialize(_Out_ PALARM_RANGE Range, _In_ PSENSOR_ALARM Request)
{
    if (Request->Low > Request->High) {
        ExFreePoolWithTag(Range, SENSORHUB_TAG);
        return STATUS_INVALID_PARAMETER;
    }
    Range->Low = Request->Low;
    Range->High = Request->High;
    return STATUS_SUCCESS;
}

NTSTATUS ChannelSetAlarm(_In_ PHUB Hub, _In_ PSENSOR_ALARM Request)
{
    PALARM_RANGE range = ExAllocatePool2(POOL_FLAG_NON_PAGED, sizeof(*range), SENSORHUB_TAG);
    PCHANNEL channel;
    NTSTATUS status;

    if (range == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    status = RangeInitialize(range, Request);
    if (!NT_SUCCESS(status)) {
        goto Fail;
    }

    channel = ChannelAcquire(Hub, Request->Channel);
    if (channel == NULL) {
        status = STATUS_INVALID_PARAMETER;
        goto Fail;
    }
    FreeIfSet(channel->Range);
    channel->Range = range;
    channel->Alarms = 0;
    ExReleaseFastMutex(&Hub->Lock);
    return STATUS_SUCCESS;

Fail:
    ExFreePoolWithTag(range, SENSORHUB_TAG);
    return status;
}

NTSTATUS ChannelSubmit(_In_ PHUB Hub, _In_ ULONG Index, _In_ LONG Raw, _Out_ PLONG Value)
{
    PCHANNEL channel = ChannelAcquire(Hub, Index);
    LONGLONG corrected = Raw;
    ULONG i;

    if (channel == NULL) {
        return STATUS_INVALID_PARAMETER;
    }
    for (i = 0; i < channel->CurvePoints && channel->Curve[i].Raw <= Raw; i++) {
        corrected = (LONGLONG)Raw + channel->Curve[i].Offset;
    }
    if (channel->Range != NULL &&
        (corrected < channel->Range->Low || corrected > channel->Range->High)) {
        channel->Alarms++;
    }
    channel->Samples++;
    *Value = channel->LastValue = (LONG)corrected;
    ExReleaseFastMutex(&Hub->Lock);
    return STATUS_SUCCESS;
}

VOID ChannelsFree(_In_ PHUB Hub)
{
    ULONG i;

    for (i = 0; i < SENSORHUB_CHANNELS; i++) {
        FreeIfSet(Hub->Channels[i].Curve);
        FreeIfSet(Hub->Channels[i].Range);
    }
}
