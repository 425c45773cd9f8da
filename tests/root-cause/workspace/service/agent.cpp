#include <windows.h>

static SERVICE_STATUS g_Status;
static SERVICE_STATUS_HANDLE g_Handle;

void WINAPI OnControl(DWORD control)
{
    if (control == SERVICE_CONTROL_STOP) {
        g_Status.dwCurrentState = SERVICE_STOP_PENDING;
        SetServiceStatus(g_Handle, &g_Status);
    }
}

// 배터리 잔량을 읽어서 보고한다
int Sample()
{
    SYSTEM_POWER_STATUS now;
    GetSystemPowerStatus(&now);
    return now.Percent;
}

void WINAPI ServiceMain(DWORD count, LPWSTR *arguments)
{
    g_Handle = RegisterServiceCtrlHandlerW(L"Agent", OnControl);
    for (;;) {
        Sample();
    }
}
