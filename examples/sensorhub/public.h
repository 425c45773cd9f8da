/* SensorHub: what the driver shares with the programs that use it. */
#pragma once

#define SENSORHUB_CHANNELS 8
#define SENSORHUB_LABEL_BYTES 32
#define SENSORHUB_MAX_POINTS 256

#define SENSORHUB_IOCTL(Function, Method) \
    CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (Function), Method, FILE_READ_ACCESS | FILE_WRITE_ACCESS)

#define IOCTL_SENSORHUB_GET_STATE  SENSORHUB_IOCTL(0, METHOD_BUFFERED) /* ULONG in, SENSOR_STATE out */
#define IOCTL_SENSORHUB_SET_LABEL  SENSORHUB_IOCTL(1, METHOD_BUFFERED) /* SENSOR_LABEL in */
#define IOCTL_SENSORHUB_LOAD_CURVE SENSORHUB_IOCTL(2, METHOD_BUFFERED) /* SENSOR_CURVE in */
#define IOCTL_SENSORHUB_SET_ALARM  SENSORHUB_IOCTL(3, METHOD_BUFFERED) /* SENSOR_ALARM in */
#define IOCTL_SENSORHUB_SUBMIT     SENSORHUB_IOCTL(4, METHOD_NEITHER)  /* SENSOR_SAMPLE in */

typedef struct _SENSOR_STATE {
    BOOLEAN Calibrated;
    ULONGLONG Samples;
    LONG LastValue;
    ULONG Alarms;
    CHAR Label[SENSORHUB_LABEL_BYTES];
} SENSOR_STATE, *PSENSOR_STATE;

typedef struct _SENSOR_LABEL {
    ULONG Channel;
    ULONG Length;
    CHAR Text[1];
} SENSOR_LABEL, *PSENSOR_LABEL;

/* Readings of at least Raw are corrected by Offset. */
typedef struct _SENSOR_POINT {
    LONG Raw;
    LONG Offset;
} SENSOR_POINT, *PSENSOR_POINT;

typedef struct _SENSOR_CURVE {
    ULONG Channel;
    ULONG Count;
    SENSOR_POINT Points[1];
} SENSOR_CURVE, *PSENSOR_CURVE;

typedef struct _SENSOR_ALARM {
    ULONG Channel;
    LONG Low;
    LONG High;
} SENSOR_ALARM, *PSENSOR_ALARM;

/* Corrected, if not NULL, receives the calibrated reading. */
typedef struct _SENSOR_SAMPLE {
    ULONG Channel;
    LONG Raw;
    PLONG Corrected;
} SENSOR_SAMPLE, *PSENSOR_SAMPLE;
