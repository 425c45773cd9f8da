"""IOCTLs, devices, callbacks and providers."""

import pytest

CODES = """
#define IOCTL_A CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800, METHOD_BUFFERED, FILE_ANY_ACCESS)
#define IOCTL_B CTL_CODE((ULONG)'m', 1, METHOD_OUT_DIRECT, FILE_READ_DATA)
enum { CodeC = CTL_CODE(0x8000, 2, METHOD_NEITHER, FILE_WRITE_ACCESS) };
NTSTATUS One(PIRP Irp) { return 0; }
NTSTATUS Two(PIRP Irp) { return 0; }
PVOID Allocate(ULONG Size) { return 0; }
"""


def picked(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_the_ioctl_table(driver):
    keys = ("name", "code", "method", "access", "handler", "line", "input_length", "output_length")
    both = "FILE_READ_ACCESS | FILE_WRITE_ACCESS"
    assert picked(driver.analyze()["ioctls"], *keys) == [
        (
            "IOCTL_WIDGET_READ",
            0x80012000,
            "METHOD_BUFFERED",
            "FILE_ANY_ACCESS",
            "ReadWidget",
            7,
            "",
            ">= sizeof(ULONG)",
        ),
        (
            "IOCTL_WIDGET_POKE",
            0x80012007,
            "METHOD_NEITHER",
            "FILE_ANY_ACCESS",
            "PokeWidget",
            11,
            "",
            "",
        ),
        (
            "WIDGET_RESET",
            0x8001E009,
            "METHOD_IN_DIRECT",
            both,
            "Control",
            14,
            "== sizeof(ULONG)",
            "",
        ),
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "switch (c) { case IOCTL_A: case IOCTL_B: return One(Irp); }",
            {"IOCTL_A": "One", "IOCTL_B": "One"},
        ),
        (
            "switch (c) { case IOCTL_A: { return 0; }; case CodeC: return Two(Irp); }",
            {"IOCTL_A": "D", "CodeC": "Two"},
        ),
        (
            "if (c == IOCTL_A) return One(Irp); else if (IOCTL_B == c) return Two(Irp);",
            {"IOCTL_A": "One", "IOCTL_B": "Two"},
        ),
        ("if (c != IOCTL_A) return Two(Irp);", {"IOCTL_A": "D"}),
        ("switch (IoControlCode) { case 0x222003: return One(Irp); }", {"0x222003": "One"}),
        ("switch (c) { case IOCTL_A: p = Allocate(len); f(p); g(p); break; }", {"IOCTL_A": "D"}),
        (
            "switch (c) { case IOCTL_A: switch (k) { case 1: break; } return One(Irp); }",
            {"IOCTL_A": "One"},
        ),
        ('switch (c) { case IOCTL_A: return "A"; case IOCTL_B: return "B"; }', {}),
        ("DeviceIoControl(h, IOCTL_A, 0, 0); ASSERT(c == IOCTL_B);", {}),
        ("switch (ControlCode) { case SERVICE_CONTROL_STOP: One(0); case 4: break; }", {}),
        ("switch (DEVICE_TYPE_FROM_CTL_CODE(IoControlCode)) { case OTHER: One(Irp); }", {}),
    ],
)
def test_ways_of_dispatching(bench, body, expected):
    ioctls = bench.facts({"a.c": f"{CODES}NTSTATUS D(PIRP Irp) {{ {body} }}"})["ioctls"]
    assert dict(picked(ioctls, "name", "handler")) == expected


def test_tables_and_codes_of_the_sdk(bench):
    source = """const ROW Rows[] = { { IOCTL_B, 4, One }, { CodeC, 8, &Two } };
    void D(ULONG IoControlCode) { switch (IoControlCode) {
    case IOCTL_DISK_GET_DRIVE_GEOMETRY: break; case IOCTL_FROM_ELSEWHERE: break; } }"""
    assert picked(bench.facts({"a.c": CODES + source})["ioctls"], "name", "code", "handler") == [
        ("CodeC", 0x8000800B, "Two"),
        ("IOCTL_B", 0x6D4006, "One"),
        ("IOCTL_DISK_GET_DRIVE_GEOMETRY", 0x70000, "D"),
        ("IOCTL_FROM_ELSEWHERE", None, "D"),
    ]


def test_two_drivers_keep_their_own_codes(bench):
    user = '#include "public.h"\nvoid D(int c) { switch (c) { case GO: break; } }'
    files = {f"{n}/d.c": user for n in "12"}
    files |= {f"{n}/public.h": f"#define GO CTL_CODE({n}, 0, 0, 0)" for n in "12"}
    assert picked(bench.facts(files)["ioctls"], "code") == [(0x10000,), (0x20000,)]


@pytest.mark.parametrize(
    ("test", "lengths"),
    [
        ("if (sizeof(IN_T) > InputBufferLength) break;", (">= sizeof(IN_T)", "")),
        ("if (outLen < sizeof (A) + 4) break;", ("", ">= sizeof(A) + 4")),
        ("need = sizeof(A); if (InputBufferLength < need) break;", (">= sizeof(A)", "")),
        ("need = sizeof(A); need += n; if (InputBufferLength < need) break;", ("", "")),
        ("WdfRequestRetrieveOutputBuffer(Request, sizeof(B), &p, NULL);", ("", ">= sizeof(B)")),
        ("if (NameLength < sizeof(A)) break;", ("", "")),
    ],
)
def test_required_lengths(bench, test, lengths):
    source = f"{CODES}void D(int c) {{ switch (c) {{ case IOCTL_A: {test} }} }}"
    assert picked(bench.facts({"a.c": source})["ioctls"], "input_length", "output_length") == [
        lengths
    ]


def test_devices_and_who_may_open_them(driver):
    source = r"""void Add(void) {
    #ifdef OPEN
        UNICODE_STRING acl = RTL_CONSTANT_STRING(L"D:P(A;;GA;;;WD)");
    #else
        UNICODE_STRING acl = RTL_CONSTANT_STRING(L"D:P(A;;GR;;;BU)");
    #endif
        IoCreateDeviceSecure(d, 0, NULL, 0, 0, 0, &acl, 0, &o); }
    void Wdf(void) {
        DECLARE_CONST_UNICODE_STRING(name, L"\\Device\\Wdf");
        init = WdfControlDeviceInitAllocate(driver, &SDDL_DEVOBJ_SYS_ALL_ADM_RWX);
        WdfDeviceInitAssignName(init, &name); }"""
    inf = '[Version]\r\n; HKR,,Security,,"old"\r\nHKR,,Security,,"D:P(A;;GA;;;BA)"\r\n'
    devices = driver.facts({"b.c": source, "w.INF": inf.encode("utf-16")})["devices"]
    assert picked(devices, "name", "open_to") == [
        ("", "everyone: all or users: read"),
        (r"\Device\Wdf", "system: all; administrators: read, write, execute"),
        (r"\Device\Widget", "system: all; everyone: read, write"),
        ("", "administrators: all"),
    ]


def test_callbacks_through_assignments_arguments_tables_and_macros(bench):
    source = """
    #define ON_PROCESS(f) PsSetCreateProcessNotifyRoutineEx(f, FALSE)
    EVT_WDF_IO_QUEUE_IO_READ Declared;
    void Open() {} void Pre() {} void Post() {} void Notify() {} void Declared() {}
    void Stop() {} void Service() {} void Plain() {}
    const FLT_OPERATION_REGISTRATION Operations[] = { { IRP_MJ_CREATE, 0, Pre, Post }, { 0 } };
    void Start() {
        SERVICE_TABLE_ENTRYW Table[] = { { L"a,b", (LPSERVICE_MAIN_FUNCTIONW)Service }, { 0 } };
        d->MajorFunction[IRP_MJ_CREATE] =
        d->MajorFunction[IRP_MJ_CLOSE] = Open;
        config.EvtIoStop = &Stop;
        ON_PROCESS(Notify);
        if (handler == Plain) Plain();
    }"""
    web = {
        "a.go": 'package a\nfunc serve() {}\nfunc init() { http.HandleFunc("/", serve) }',
        "a.py": '@app.post("/x")\ndef upload(): pass',
    }
    entries = bench.facts({"a.c": source, **web})["entries"]
    assert [(each["at"]["function"], each["role"]) for each in entries] == [
        ("Open", "create"),
        ("Open", "close"),
        ("Pre", "filter-pre-operation"),
        ("Post", "filter-post-operation"),
        ("Notify", "process-notify"),
        ("Declared", "wdf-read"),
        ("Stop", "callback"),
        ("Service", "service-main"),
        ("serve", "web-request"),
        ("upload", "web-request"),
    ]


def test_event_providers(bench):
    guid = "0000000a-000b-000c-0102-030405060708"
    source = """#define WPP_CONTROL_GUIDS \\
        WPP_DEFINE_CONTROL_GUID(Old, (0000000A,000b,000c,0102,030405060708), BIT(A))
    TRACELOGGING_DEFINE_PROVIDER(h, "My.New",
        (0xa, 0xb, 0xc, 0x1, 0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8));
    """
    manifest = f"""<instrumentationManifest><!-- <provider name="No"> -->
    <provider name="M" guid="{{{guid}}}"/>"""
    providers = bench.facts({"a.c": source, "a.man": manifest})["providers"]
    assert picked(providers, "name", "guid") == [("My.New", guid), ("Old", guid), ("M", guid)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp949"])
def test_a_file_saved_another_way_gives_the_same_table(driver, encoding):
    clean = driver.analyze()["ioctls"]
    for path in (driver.project.root / "sys").iterdir():
        text = path.read_text() + "// 장치\n"
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert driver.analyze()["ioctls"] == clean


def test_a_code_that_a_debug_switch_also_names_is_listed_where_it_is_dispatched(driver):
    driver.write(
        "sys/debug.c",
        '#include "widget.h"\nULONG GetDebugBit(ULONG IoControlCode) {\n'
        "  switch (IoControlCode) { case IOCTL_WIDGET_READ: return 1; default: return 0; }\n}\n",
    )
    rows = [row for row in driver.analyze()["ioctls"] if row["name"] == "IOCTL_WIDGET_READ"]
    assert [(row["file"], row["handler"]) for row in rows] == [("sys/driver.c", "ReadWidget")]


def test_log_macros_named_for_their_level_do_not_hide_the_handler(bench):
    case = 'case IOCTL_GO: INFO("in"); status = Go(&args); WARN("out"); break;'
    source = f"int Go(void *a) {{}}\nint Control(int code) {{ switch (code) {{ {case} }} }}"
    assert [row["handler"] for row in bench.facts({"a.c": source})["ioctls"]] == ["Go"]
