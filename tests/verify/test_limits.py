"""The rows of docs/limits.md on what a check reads and lists."""

MANIFEST = """\
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation><events>
<provider name="P" symbol="P_GUID" guid="{0a1b2c3d-0001-0002-0304-05060708090a}">
<events><event symbol="Opened" value="1"/></events>
</provider></events></instrumentation></instrumentationManifest>
"""


def checked(project, steps, calls):
    project.write("p.man", MANIFEST)
    project.write("run.c", f"void Run(void) {{ EventRegisterP();\n{calls}EventUnregisterP(); }}")
    return steps()["ETW manifest p.man"]


def test_the_arguments_of_a_long_call_are_not_counted(limits, project, steps):
    [size] = limits("Arguments of an ETW call")
    for length, status in ((size - 1, "failed"), (size + 1, "passed")):
        call = f"EventWriteOpened({'a, b, c'.ljust(length, 'c')});\n"
        assert checked(project, steps, call)["status"] == status


def test_problems_past_the_limit_are_counted(limits, project, steps):
    [most] = limits("Problems listed")
    calls = "".join(f"EventWriteGone{number}();\n" for number in range(most + 1))
    assert checked(project, steps, calls)["detail"].split("\n")[most:] == ["and 1 more"]
