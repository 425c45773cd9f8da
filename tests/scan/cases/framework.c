#include <wdf.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { ULONG Version; ULONG Flags; } SETTINGS;
typedef struct { BOOLEAN Ready; ULONG Count; WCHAR Label[16]; } STATE;

static SETTINGS Current;

VOID OnControl(WDFQUEUE Queue, WDFREQUEST Request, size_t Out, size_t In, ULONG Code)
{
    NTSTATUS status = STATUS_INVALID_DEVICE_REQUEST;
    SETTINGS *settings;
    STATE state CHOOSE(, = { 0 });
    PVOID reply;

    if (Code == 0x222000) {
        status = WdfRequestRetrieveInputBuffer(Request, CHOOSE(sizeof(ULONG), sizeof(SETTINGS)), &settings, NULL);
        if (NT_SUCCESS(status))
            Current.Flags = settings->Flags; // expect: wdf-request-buffer-size-drift
    } else if (Code == 0x222004) { /* the length is checked another way */
        status = WdfRequestRetrieveInputBuffer(Request, 0, &settings, NULL);
        if (NT_SUCCESS(status) && In >= sizeof(SETTINGS))
            Current = *settings;
    } else if (Code == 0x222008) {
        status = WdfRequestRetrieveOutputBuffer(Request, sizeof(state), &reply, NULL);
        if (!NT_SUCCESS(status)) {
            CHOOSE(, WdfRequestComplete(Request, status));
            return; // expect: irp-never-completed
        }
        state.Ready = TRUE;
        state.Count = 1;
        RtlStringCbCopyW(state.Label, sizeof(state.Label), L"idle");
        *(STATE *)reply = state; // expect: ioctl-output-infoleak
    } else if (Code == 0x22200C) {
        status = WdfRequestForwardToIoQueue(Request, Queue);
        if (NT_SUCCESS(status))
            return;
        CHOOSE(WdfRequestComplete(Request, status), );
    }
    WdfRequestComplete(Request, status); // expect: irp-completed-twice
}

VOID OnMemoryControl(WDFQUEUE Queue, WDFREQUEST Request, size_t Out, size_t In, ULONG Code)
{
    WDFMEMORY memory;
    SETTINGS *settings;
    STATE state CHOOSE(, = { 0 });
    size_t size;

    if (Code == 0x222000 && NT_SUCCESS(WdfRequestRetrieveInputMemory(Request, &memory))) {
        settings = WdfMemoryGetBuffer(memory, &size);
        if (size >= CHOOSE(sizeof(ULONG), sizeof(*settings)))
            Current.Flags = settings->Flags; // expect: wdf-request-buffer-size-drift
    } else if (Code == 0x222004 && NT_SUCCESS(WdfRequestRetrieveOutputMemory(Request, &memory))) {
        state.Ready = TRUE;
        WdfMemoryCopyFromBuffer(memory, 0, &state, sizeof(state)); // expect: ioctl-output-infoleak
    } else if (NT_SUCCESS(WdfMemoryCreate(NULL, NonPagedPoolNx, 0, sizeof(*settings), &memory, &settings))) {
        CHOOSE(WdfObjectDelete(memory), );
        settings->Flags = 0; // expect: use-after-free
    }
    WdfRequestComplete(Request, STATUS_SUCCESS);
}
