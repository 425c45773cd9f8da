import pytest

from kernforge.categories import Categories


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("driver/guard.cpp", ("driver",)),
        ("GUARD.INF", ("driver",)),
        ("driver/README.md", ()),
        ("telemetry/register.cpp", ("telemetry",)),
        ("driver/events.man", ("driver", "telemetry")),
        ("src/network.c", ()),
        ("Source/Game/Game.Build.cs", ("unreal",)),
        ("scanner/patternscan.cpp", ("memory-scan",)),
        ("src/memory_scan.h", ("memory-scan",)),
        ("pom.xml", ()),
    ],
)
def test_by_name(tmp_path, path, expected):
    assert Categories(tmp_path).of([path]) == expected


def test_by_content(project):
    project.write("km/pch.h", "#include <fltKernel.h>\r\n".encode("utf-16"))
    project.write("um/main.c", "#include <windows.h>")
    project.write("um/events.xml", "<instrumentationManifest/>")
    categories = Categories(project.root)
    assert categories.of(["km/deleted.c"]) == ("driver",)
    assert categories.of(["um/main.c"]) == ()
    assert categories.of(["um/events.xml"]) == ("telemetry",)
