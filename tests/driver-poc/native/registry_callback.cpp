// Runs the registry callback in user mode, since Wine delivers no registry notifications.
// Arguments come in threes: operation, key, name. A key object here is just its own name.
#include "driver/filter.cpp"

#include <stdio.h>

static int Outstanding;

NTSTATUS CmCallbackGetKeyObjectIDEx(
    PLARGE_INTEGER, PVOID Key, PULONG_PTR, PCUNICODE_STRING* Name, ULONG)
{
    *Name = static_cast<PCUNICODE_STRING>(Key);
    Outstanding += 1;
    return STATUS_SUCCESS;
}

void CmCallbackReleaseKeyObjectIDEx(PCUNICODE_STRING) { Outstanding -= 1; }
NTSTATUS CmUnRegisterCallback(LARGE_INTEGER) { return STATUS_SUCCESS; }
NTSTATUS CmRegisterCallbackEx(
    PEX_CALLBACK_FUNCTION, PCUNICODE_STRING, PVOID, PVOID, PLARGE_INTEGER, PVOID)
{
    return STATUS_SUCCESS;
}

static bool Denied(wchar_t operation, const wchar_t* keyText, const wchar_t* nameText)
{
    UNICODE_STRING key, name;
    RtlInitUnicodeString(&key, keyText);
    RtlInitUnicodeString(&name, nameText);
    REG_CREATE_KEY_INFORMATION open = {};
    open.RootObject = &key;
    open.CompleteName = &name;
    open.DesiredAccess = operation == L'w' ? KEY_WRITE : KEY_READ;
    REG_SET_VALUE_KEY_INFORMATION change = {};  // each such structure starts with the key
    change.Object = &key;

    const REG_NOTIFY_CLASS classes[] = {RegNtPreCreateKeyEx, RegNtPreOpenKeyEx, RegNtPreOpenKeyEx,
        RegNtPreSetValueKey, RegNtPreDeleteValueKey, RegNtPreDeleteKey, RegNtPreRenameKey,
        RegNtPreQueryValueKey};
    const wchar_t* letters = L"cwrsvdnq";
    const auto index = wcschr(letters, operation) - letters;
    const PVOID information = index < 3 ? static_cast<PVOID>(&open) : &change;
    return OnRegistry(nullptr, reinterpret_cast<PVOID>(classes[index]), information) != 0;
}

extern "C" int wmain(int argc, wchar_t** argv)
{
    for (int at = 1; at + 2 < argc; at += 3) {
        FilterArm(nullptr);
        puts(Denied(argv[at][0], argv[at + 1], argv[at + 2]) ? "deny" : "allow");
        FilterDisarm();
        if (Denied(argv[at][0], argv[at + 1], argv[at + 2])) {
            return 1;
        }
    }
    return Outstanding;
}
