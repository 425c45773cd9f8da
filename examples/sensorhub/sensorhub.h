/* SensorHub: calibrates sensor readings and counts those that leave their range. */
#pragma once

#include <ntddk.h>
#include "public.h"

#define SENSORHUB_TAG 'buHS'

typedef struct _ALARM_RANGE {
    LONG Low;
    LONG High;
} ALARM_RANGE, *PALARM_RANGE;

typedef struct _CHANNEL {
    CHAR Label[SENSORHUB_LABEL_BYTES];
    PSENSOR_POINT Curve;
    ULONG CurvePoints;
    PALARM_RANGE Range;
    ULONG Alarms;
    ULONGLONG Samples;
    LONG LastValue;
} CHANNEL, *PCHANNEL;

/* The device extension. Lock guards every channel. */
typedef struct _HUB {
    FAST_MUTEX Lock;
    CHANNEL Channels[SENSORHUB_CHANNELS];
} HUB, *PHUB;

DRIVER_INITIALIZE DriverEntry;
DRIVER_DISPATCH HubDeviceControl;

NTSTATUS ChannelGetState(_In_ PHUB Hub, _In_ ULONG Index, _Out_ PSENSOR_STATE State);
NTSTATUS ChannelSetLabel(_In_ PHUB Hub, _In_ PSENSOR_LABEL Request);
NTSTATUS ChannelLoadCurve(_In_ PHUB Hub, _In_ PSENSOR_CURVE Request, _In_ ULONG PointBytes);
NTSTATUS ChannelSetAlarm(_In_ PHUB Hub, _In_ PSENSOR_ALARM Request);
NTSTATUS ChannelSubmit(_In_ PHUB Hub, _In_ ULONG Index, _In_ LONG Raw, _Out_ PLONG Value);
VOID ChannelsFree(_In_ PHUB Hub);
