"""INFs, ETW manifests, Unreal descriptors and byte patterns."""

import pytest

INF = """\
; 보호 드라이버
[Version]
Signature = "$WINDOWS NT$"  ; a comment
DriverVer = 03/31/2025,1.2.3.4
[Manufacturer]
%Maker% = Models,NTamd64
[Models.NTamd64]
%Name% = Install,Root\\Guard
[Install.NT]
CopyFiles = Drivers
AddReg = Settings, \\
    More
[Install.NT.Services]
AddService = Guard,2,Service
[Service]
ServiceType = 1
StartType = 3
ErrorControl = 1
ServiceBinary = %13%\\%File%.sys
[Settings]
HKR,,Text,,"100%% a;b, c=d"
[More]
[Drivers]
%File%.sys
[DestinationDirs]
Drivers = 13
[SourceDisksNames]
1 = %Name%
[SourceDisksFiles.amd64]
Guard.sys = 1
[Strings]
Maker = "Us"
Name = "A; guard"
File = "guard"
"""
MANIFEST = """\
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation><events>
<provider name="My-Provider" symbol="MY_GUID" guid="{0a1b2c3d-0001-0002-0304-05060708090a}">
<keywords><keyword name="Io" mask="0x1"/></keywords>
<templates><template tid="Two"><data name="a"/><data name="b"/></template></templates>
<events>
<event symbol="Opened" value="1" template="Two" keywords="Io" message="$(string.Opened)"/>
<event symbol="Closed" value="2" level="win:Error"/>
</events></provider></events></instrumentation>
<localization><resources><stringTable>
<string id="Opened" value="%1 열림 %2%n"/>
</stringTable></resources></localization></instrumentationManifest>
"""
CODE = """\
DEFINE_GUID(MY_GUID, 0x0a1b2c3d, 0x1, 0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8, 0x9, 0xa);
void Run(void) {
    EventRegisterMy_Provider();
    EventWriteOpened(NULL, Name(1, 2), "a, b");  // EventWriteGone(1)
    EventWriteClosed(NULL);
    EventWriteClosed(NULL);
    EventWriteString(handle, 0, 0, L"x");
    EventUnregisterMy_Provider();
}
"""
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp949"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_sound_inf(project, steps, encoding):
    project.write("GUARD.INF", INF.replace("\n", "\r\n").encode(encoding))
    step = steps()["INF GUARD.INF"]
    assert step["status"] == "passed"
    assert "no binary of it is built" in step["detail"]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("$WINDOWS NT$", "NT", "3: [Version] needs Signature"),
        ("03/31/2025", "31/03/2025", "4: DriverVer's date"),
        ("1.2.3.4", "1.2.70000.4", "4: DriverVer's version"),
        ('Maker = "Us"', "", "6: %Maker% is not in [Strings]"),
        ("[Models.NTamd64]", "[Models]", "6: there is no section [Models.NTamd64]"),
        ("= Install,", "= Setup,", "8: there is no install section [Setup]"),
        ("[More]", "", "11: there is no section [More]"),
        ("StartType = 3", "", "14: [Service] has no StartType"),
        ("%13%\\%File%", "%13%\\gaurd", "19: the service runs gaurd.sys, but the INF copies guard"),
        ("%13%", "%12%", "19: the service looks in %12%, but guard.sys goes to %13%"),
        ("Guard.sys = 1", "", "24: guard.sys is copied, but not in [SourceDisksFiles]"),
        ("Guard.sys = 1", "Guard.sys = 2", "30: the disk 2 is not in [SourceDisksNames]"),
    ],
)
def test_inf_faults(project, steps, old, new, fault):
    project.write("guard.inf", INF.replace(old, new))
    step = steps()["INF guard.inf"]
    assert step["status"] == "failed"
    [line] = step["detail"].splitlines()
    assert line.startswith(f"guard.inf:{fault}")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_manifest_that_agrees_with_its_code(project, steps, encoding):
    project.write("etw/events.xml", MANIFEST.encode(encoding))
    project.write("src/run.c", CODE)
    project.write("src/unrelated.c", "int x;")
    step = steps("src/run.c")["ETW manifest etw/events.xml"]
    assert (step["status"], step["detail"]) == ("passed", "2 events; checked against 3 writes")
    assert not steps("src/unrelated.c")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("</keywords>", "", "p.man:9: not well-formed XML"),
        ("<instrumentationM", '<!DOCTYPE a [<!ENTITY b "c">]><instrumentationM', "p.man:1: entity"),
        ('value="2"', 'value="0x1"', "p.man:8: the value 0x1 is also used on line 7"),
        ('keywords="Io"', 'keywords="Io Net"', "p.man:7: the keyword Net is not defined"),
        ('id="Opened"', 'id="Other"', "p.man:7: the string Opened is not in the string table"),
        ("%2%n", "%3", "p.man:7: its message inserts %3, but the event has 2 fields"),
        ("{0a1b2c3d", "{0a1b2c3e", "run.c:1: MY_GUID is not the manifest's"),
        (
            '<data name="b"/>',
            '<data name="b"/><data name="c"/>',
            "run.c:4: EventWriteOpened gets 3",
        ),
        ('symbol="Opened"', 'symbol="Open"', "run.c:4: EventWriteOpened is not in the manifest"),
        ("EventRegisterMy_Provider();", "", "run.c:4: EventWriteOpened writes nothing"),
        ("EventUnregisterMy_Provider();", "", "run.c:3: EventRegisterMy_Provider has no"),
    ],
)
def test_etw_faults(project, steps, old, new, fault):
    project.write("p.man", MANIFEST.replace(old, new))
    project.write("run.c", CODE.replace(old, new))
    step = steps()["ETW manifest p.man"]
    assert step["status"] == "failed"
    [line] = step["detail"].splitlines()
    assert line.startswith(fault)


def test_unreal_modules(project, steps):
    project.write("Game.uproject", '{"Modules": [{"Name": "Game"}, {"Name": "Guard"}]}')
    assert steps()["modules of Game.uproject"]["status"] == "unavailable"
    project.write("Source/Game/Game.Build.cs", "public class Old : ModuleRules {} // class Game")
    assert steps("Source/Game/Game.Build.cs")["modules of Game.uproject"]["detail"].split("\n") == [
        "Game.Build.cs: it does not define the class Game",
        "Game.uproject: the module 'Guard' has no Guard.Build.cs under Source",
    ]
    for name in ("Game", "Guard"):
        project.write(f"Source/{name}/{name}.Build.cs", f"public class {name} : ModuleRules {{}}")
    assert steps()["modules of Game.uproject"]["status"] == "passed"


@pytest.mark.parametrize(
    ("code", "status", "detail"),
    [
        ('Find("48 8B ?? 05 " "E8 ? 4?");', "passed", "1 pattern, well formed"),
        (r'Find("\x48\x8B" "\x00", "xx?");', "passed", "1 pattern, well formed"),
        (r'Find("\x48\x8B\x00", "xx?x");', "failed", "a.cpp:2: 3 bytes have a mask of 4"),
        ('Find("48 8B 0G 05 E8");', "failed", "a.cpp:2: '0G' is neither a byte nor a wildcard"),
        ('Find("?? ?? ?? ??");', "failed", "a.cpp:2: the pattern is all wildcards"),
    ],
)
def test_byte_patterns(project, steps, code, status, detail):
    project.write("scanner/a.cpp", f'/* "48 8B ZZ 05 E8" */ Log("expected 4D 5A 90 00");\n{code}')
    step = steps()["byte patterns in scanner/a.cpp"]
    assert step["status"] == status
    assert step["detail"].startswith(detail)
