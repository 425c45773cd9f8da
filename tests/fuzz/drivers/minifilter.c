#include <fltKernel.h>

static PFLT_FILTER Filter;
static PFLT_PORT Port;

FLT_PREOP_CALLBACK_STATUS BeforeCreate(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS Objects, PVOID *Context)
{
    PFLT_FILE_NAME_INFORMATION names;
    WCHAR extension[4];

    if (NT_SUCCESS(FltGetFileNameInformation(Data, FLT_FILE_NAME_OPENED, &names))) { // BUG leak
        if (!NT_SUCCESS(FltParseFileNameInformation(names))) return FLT_PREOP_SUCCESS_NO_CALLBACK;
        RtlCopyMemory(extension, names->FinalComponent.Buffer, names->FinalComponent.Length); // BUG buffer-length
        FltReleaseFileNameInformation(names);
    }
    return FLT_PREOP_SUCCESS_NO_CALLBACK;
}

NTSTATUS OnConnect(PFLT_PORT Client, PVOID Server, PVOID Context, ULONG Size, PVOID *Cookie) { return STATUS_SUCCESS; }

NTSTATUS OnMessage(PVOID Cookie, PVOID In, ULONG InSize, PVOID Out, ULONG OutSize, PULONG Returned)
{
    return InSize < sizeof(NTSTATUS) ? STATUS_INVALID_PARAMETER : *(NTSTATUS *)In; // BUG missing-probe
}

static const FLT_OPERATION_REGISTRATION Operations[] = {{IRP_MJ_CREATE, 0, BeforeCreate}, {IRP_MJ_OPERATION_END}};
static const FLT_REGISTRATION Registration = {sizeof(FLT_REGISTRATION), FLT_REGISTRATION_VERSION, 0, NULL, Operations};

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    FltRegisterFilter(Driver, &Registration, &Filter);
    FltCreateCommunicationPort(Filter, &Port, NULL, NULL, OnConnect, NULL, OnMessage, 1);
    return FltStartFiltering(Filter);
}
