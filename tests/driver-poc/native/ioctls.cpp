// Sends the requests that the generated client never would, and prints each error code.
#include "client/client.h"

static void Send(HANDLE device, const char* label, DWORD code, ULONG version, DWORD in, DWORD out)
{
    ULONG request[16] = {version, 1}, reply[16];
    DWORD written = 0;
    const BOOL done = DeviceIoControl(device, code, request, in, reply, out, &written, nullptr);
    printf("%s %lu %lu\n", label, done ? 0 : GetLastError(), written);
}

int wmain()
{
    const HANDLE device = CreateFileW(
        POC_USER_PATH, GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
    Send(device, "roomy", IOCTL_POC_PING, 1, 64, 64);
    Send(device, "short-input", IOCTL_POC_PING, 1, 7, 4);
    Send(device, "short-output", IOCTL_POC_PING, 1, 8, 3);
    Send(device, "version", IOCTL_POC_PING, 2, 8, 4);
    Send(device, "unknown", IOCTL_POC_PING + 400, 1, 8, 4);
    return 0;
}
