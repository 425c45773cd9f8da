#include <ntddk.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Size; PUCHAR Data; VOID (*Notify)(VOID); } DESCRIPTOR;

static UCHAR Store[64];

/* No caller is in sight: the probe alone shows where the pointer comes from. */
NTSTATUS Capture(DESCRIPTOR *User)
{
    __try {
        ULONG size;
        PUCHAR data;

        ProbeForRead(User, sizeof(*User), 1);
        size = User->Size;
        data = User->Data;
        if (size > sizeof(Store))
            __leave;
        ProbeForRead(data, sizeof(Store), 1);
        RtlCopyMemory(Store, data, CHOOSE(User->Size, size)); // expect: double-fetch-user-buffer
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return GetExceptionCode();
    }
    return STATUS_SUCCESS;
}

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    DESCRIPTOR *user = stack->Parameters.DeviceIoControl.Type3InputBuffer;
    ULONG length = stack->Parameters.DeviceIoControl.InputBufferLength;
    DESCRIPTOR copy;

    switch (stack->Parameters.DeviceIoControl.IoControlCode) {
    case 0x222003:
        try {
            ProbeForRead(user, sizeof(copy), 1);
            copy = *user;
            CHOOSE(, ProbeForWrite(copy.Data, 1, 1));
            *copy.Data = 0; // expect: windows-kernel-method-neither-user-buffer
        } except (EXCEPTION_EXECUTE_HANDLER) {
        }
        break;
    case 0x222007:
        try {
            ProbeForRead(user, CHOOSE(length, sizeof(*user)), 1);
            Store[0] = (UCHAR)user->Size; // expect: probe-copy-size-drift
        } except (EXCEPTION_EXECUTE_HANDLER) {
        }
        break;
    case 0x22200B:
        CHOOSE(, __try) {
            ProbeForRead(user, sizeof(*user), 1); // expect: user-access-outside-try
        } CHOOSE(, __except (EXCEPTION_EXECUTE_HANDLER) {})
        break;
    case 0x22200F: /* kernel callers need no probe */
        if (Irp->RequestorMode == KernelMode)
            Store[1] = *user->Data;
        break;
    case 0x222013:
        try {
            ProbeForRead(user, sizeof(copy), 1);
            copy = *user;
            CHOOSE(copy.Notify(), Store[2] = 0); // expect: user-controlled-call
        } except (EXCEPTION_EXECUTE_HANDLER) {
        }
        break;
    }
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}
