import json

import pytest

DRIVER_HEADER = r"""
#define WIDGET_TYPE 0x8001
#define WIDGET_CODE(n, method) CTL_CODE(WIDGET_TYPE, 0x800 + (n), method, FILE_ANY_ACCESS)
#define IOCTL_WIDGET_READ  WIDGET_CODE(0, METHOD_BUFFERED)
#define IOCTL_WIDGET_POKE  WIDGET_CODE(1, METHOD_NEITHER)
#define WIDGET_RESET \
    CTL_CODE(WIDGET_TYPE, 0x802, METHOD_IN_DIRECT, FILE_READ_ACCESS | FILE_WRITE_ACCESS)
#define WIDGET_NAME L"\\Device\\" L"Widget"
#define WIDGET_LIMIT 16
typedef struct _POKE { ULONG Offset; } POKE, *PPOKE;
NTSTATUS ReadWidget(PIRP Irp, ULONG Room);
NTSTATUS PokeWidget(PIRP Irp, PIO_STACK_LOCATION Stack);
VOID Settle(VOID);
KDEFERRED_ROUTINE WidgetDpc;
"""

DRIVER = r"""#include "Widget.H"
static VOID Complete(PIRP Irp) { IoCompleteRequest(Irp, 0); }
_Use_decl_annotations_
NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp)
{
    switch (Stack->Parameters.DeviceIoControl.IoControlCode) {
    case IOCTL_WIDGET_READ:
        DbgPrint("read");
        Status = ReadWidget(Irp, Stack->Parameters.DeviceIoControl.OutputBufferLength);
        break;
    case IOCTL_WIDGET_POKE:
        Status = PokeWidget(Irp, Stack);
        break;
    case WIDGET_RESET:
        if (InputBufferLength != sizeof(ULONG)) break;
        Count = 0;
        break;
    }
    Complete(Irp);
}
NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    DECLARE_CONST_UNICODE_STRING(Acl, L"D:P(A;;GA;;;SY)(A;;GRGW;;;WD)");
    RtlInitUnicodeString(&Name, WIDGET_NAME);
    IoCreateDeviceSecure(Driver, 0, &Name, WIDGET_TYPE, 0, FALSE, &Acl, NULL, &Device);
    Driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = Control;
    KeInitializeDpc(&Dpc, WidgetDpc, NULL);
    Settle();
}
"""

HANDLERS = r"""#include "widget.h"
static VOID Store(PVOID From) { RtlCopyMemory(Table, From, WIDGET_LIMIT); }
NTSTATUS ReadWidget(_In_ PIRP Irp, _In_ ULONG RoomSize)
{
    if (RoomSize < sizeof(ULONG)) return STATUS_BUFFER_TOO_SMALL;
    KeAcquireSpinLock(&Lock, &Irql);
    Settle();
    KeReleaseSpinLock(&Lock, Irql);
}
NTSTATUS PokeWidget(PIRP Irp, PIO_STACK_LOCATION Stack)
{
    PPOKE Poke = Stack->Parameters.DeviceIoControl.Type3InputBuffer;
    Store(Poke);
}
VOID Settle(VOID) { KeDelayExecutionThread(KernelMode, FALSE, &Pause); }
VOID WidgetDpc(PKDPC Dpc, PVOID Context, PVOID A, PVOID B)
{
    for (i = 0; i < 4; i++) { ExAllocatePool2(0, 8, 'gdiW'); }
}
"""


class Workbench:
    """A workspace with only this plugin loaded, and short ways to run it."""

    def __init__(self, project):
        project.plugins = ["analysis"]
        self.project, self.write, self.run = project, project.write, project.run
        self.latest = project.root / ".kernforge/analysis/latest"

    def analyze(self, *arguments):
        result = self.run("analyze-project", "--json", *arguments).json
        assert result["unsupported_claims"] == 0, self.saved("unsupported_claims")
        return result

    def saved(self, name="snapshot"):
        return json.loads((self.latest / f"{name}.json").read_text("utf-8"))

    def document(self, name):
        return (self.latest / "docs" / f"{name}.md").read_text("utf-8")

    def facts(self, files):
        for name, content in files.items():
            self.write(name, content)
        self.analyze()
        return self.saved()

    def tables(self, *arguments):
        sections = self.analyze(*arguments)["sections"]
        return {each["title"]: [row["cells"] for row in each["rows"]] for each in sections}

    def edit(self, name, old, new):
        text = (self.project.root / name).read_text("utf-8")
        assert old in text
        self.write(name, text.replace(old, new))


@pytest.fixture
def bench(project):
    return Workbench(project)


@pytest.fixture
def driver(bench):
    bench.write("sys/widget.h", DRIVER_HEADER)
    bench.write("sys/driver.c", DRIVER)
    bench.write("sys/handlers.c", HANDLERS)
    return bench
