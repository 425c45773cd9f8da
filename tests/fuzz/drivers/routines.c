/* Handlers that are called through a table, each with a bug in its use of a common routine. */
#include <ntifs.h>
#include <ntstrsafe.h>

#define CODE(n, method) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), method, FILE_ANY_ACCESS)
#define IOCTL_TAG CODE(0, METHOD_BUFFERED)
#define IOCTL_JOIN CODE(1, METHOD_BUFFERED)
#define IOCTL_PRINT CODE(2, METHOD_BUFFERED)
#define IOCTL_NARROW CODE(3, METHOD_BUFFERED)
#define IOCTL_COMMAND CODE(4, METHOD_BUFFERED)
#define IOCTL_OPEN CODE(5, METHOD_BUFFERED)
#define IOCTL_PADDED CODE(6, METHOD_OUT_DIRECT)
#define IOCTL_SOUND CODE(7, METHOD_BUFFERED)
#define EXPECT(truth) if (!(truth)) KeBugCheck(__LINE__)

typedef struct { CHAR Tag[16]; ULONG Slots[16]; } STATE;
typedef struct { ULONG Count; UCHAR Bytes[8]; } OPEN_ENDED;

static STATE State;

/* The driver's own routine takes the place of the shim's. */
static PWCH wcschr(PWCH Text, WCHAR Wanted) { return Text + 1; }

static void Tag(PIRP Irp, PCHAR Text, ULONG Size)
{
    if (Size <= sizeof(State)) RtlCopyMemory(State.Tag, Text, Size); // BUG buffer-length
}

static void Join(PIRP Irp, PCHAR Text, ULONG Size)
{
    CHAR name[8] = "tag";
    strcat(name, Text); // BUG buffer-length
}

static void Print(PIRP Irp, PCHAR Text, ULONG Size)
{
    CHAR name[8];
    sprintf(name, "id=%u", Size * 100); // BUG buffer-length
}

static void Narrow(PIRP Irp, PCHAR Text, ULONG Size)
{
    UNICODE_STRING wide = {8, 8, (PWCH)Text};
    ANSI_STRING narrow;
    if (!NT_SUCCESS(RtlUnicodeStringToAnsiString(&narrow, &wide, TRUE))) return; // BUG leak
    if (Size < 100) RtlFreeAnsiString(&narrow);
}

static void Command(PIRP Irp, PCHAR Text, ULONG Size)
{
    if (!_stricmp(Text, "reset")) State.Slots[Size] = 0; // BUG buffer-length
}

static void Open(PIRP Irp, PCHAR Text, ULONG Size)
{
    CLIENT_ID id = {*(PHANDLE)Text};
    OBJECT_ATTRIBUTES attributes;
    HANDLE process;
    InitializeObjectAttributes(&attributes, NULL, OBJ_KERNEL_HANDLE, NULL, NULL);
    if (NT_SUCCESS(ZwOpenProcess(&process, GENERIC_ALL, &attributes, &id))) ZwClose(process); // BUG access-check
    if (!SeSinglePrivilegeCheck(RtlConvertLongToLuid(SE_DEBUG_PRIVILEGE), UserMode)) return;
    if (NT_SUCCESS(ZwOpenProcess(&process, GENERIC_ALL, &attributes, &id))) ObCloseHandle(process, KernelMode);
}

static void Padded(PIRP Irp, PCHAR Text, ULONG Size)
{
    struct { UCHAR Kind; ULONG Value; } reply;
    PVOID output = Irp->MdlAddress ? MmGetSystemAddressForMdlSafe(Irp->MdlAddress, NormalPagePriority) : NULL;
    reply.Kind = 1, reply.Value = 2;
    if (output && MmGetMdlByteCount(Irp->MdlAddress) >= sizeof(reply)) RtlCopyMemory(output, &reply, sizeof(reply)); // BUG infoleak
}

/* The routines give Windows' results, and a last member may run on. */
static void Sound(PIRP Irp, PCHAR Text, ULONG Size)
{
    DECLARE_CONST_UNICODE_STRING(name, L"Ab");
    OPEN_ENDED *message = (OPEN_ENDED *)Text;
    WCHAR wide[40];
    CHAR narrow[6];

    RtlZeroMemory(message->Bytes, Size - FIELD_OFFSET(OPEN_ENDED, Bytes));
    EXPECT(!RtlStringCbPrintfW(wide, sizeof(wide), L"%wZ %-3s|%04X %d%% %I64x %.2S", &name, L"c", 0xAB, -5, 1ULL << 32, "xyz"));
    EXPECT(!wcscmp(wide, L"Ab c  |00AB -5% 100000000 xy") && wcsrchr(wide, L'x')[1] == L'y' && wcsstr(wide, L"00AB") == wide + 7);
    EXPECT(RtlStringCchPrintfA(narrow, sizeof(narrow), "%lu", 1234567) == STATUS_BUFFER_OVERFLOW && !strcmp(narrow, "12345"));
    EXPECT(_snprintf(narrow, 2, "%ws", L"abc") == -1 && !strcmp(narrow, "ab345") && !strchr(narrow, 'c'));
    EXPECT(!RtlStringCbCopyNA(narrow, sizeof(narrow), "xyz", 2) && RtlStringCbCatA(narrow, sizeof(narrow), "1234") && strlen(narrow) == 5);
    EXPECT(wcschr(wide, 0) == wide + 1);
    EXPECT(memcpy_s(narrow, sizeof(narrow), Text, 7) && !narrow[0] && _byteswap_ushort(0x102) == 0x201);
}

static const struct { ULONG Code; void (*Handle)(PIRP, PCHAR, ULONG); } Handlers[] = {
    {IOCTL_TAG, Tag}, {IOCTL_JOIN, Join}, {IOCTL_PRINT, Print}, {IOCTL_NARROW, Narrow},
    {IOCTL_COMMAND, Command}, {IOCTL_OPEN, Open}, {IOCTL_PADDED, Padded}, {IOCTL_SOUND, Sound},
};

NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG size = stack->Parameters.DeviceIoControl.InputBufferLength;
    PCHAR text = Irp->AssociatedIrp.SystemBuffer;

    for (ULONG i = 0; text && size >= sizeof(OPEN_ENDED) && i < RTL_NUMBER_OF(Handlers); i++) {
        text[size - 1] = 0;
        if (Handlers[i].Code == stack->Parameters.DeviceIoControl.IoControlCode) Handlers[i].Handle(Irp, text, size);
    }
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return STATUS_SUCCESS;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    PDEVICE_OBJECT device;

    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Control;
    return IoCreateDevice(Driver, 0, NULL, FILE_DEVICE_UNKNOWN, 0, FALSE, &device);
}
