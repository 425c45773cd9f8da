"""What sets the five kinds of driver apart, outside their source templates."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

KindName = Literal["wdm", "objectfilter", "minifilter", "registryfilter", "wfpcallout"]


@frozen
class Kind:
    """`target` is the function that first sees a caller's bytes; `usage` is the client's demo."""

    summary: str
    usage: str
    fuzz_focus: tuple[str, ...]
    target: str = "DispatchDeviceControl"
    libraries: tuple[str, ...] = ("wdmsec.lib",)
    setup_class: str = "System"
    setup_class_guid: str = "4d36e97d-e325-11ce-bfc1-08002be10318"


_LENGTHS = "IOCTL input and output lengths"

KINDS: dict[KindName, Kind] = {
    "wdm": Kind(
        "answers a ping IOCTL",
        "ping 41",
        (_LENGTHS, "unknown IOCTL codes and protocol versions"),
    ),
    "objectfilter": Kind(
        "removes write and terminate rights from new handles to its own client",
        "guard",
        (_LENGTHS, "access masks on handle creation and duplication", "closing while armed"),
    ),
    "minifilter": Kind(
        "asks its client before a *.pocdemo file is opened, renamed or deleted",
        "guard delete rename",
        ("port message lengths", "short and late replies", "file names longer than the message"),
        target="PortMessage",
        libraries=("fltMgr.lib",),
        setup_class="ActivityMonitor",
        setup_class_guid="b86dff51-a31e-4bac-b3cf-e8cfe75c9fc2",
    ),
    "registryfilter": Kind(
        "makes one demonstration key read-only while its client runs",
        "guard",
        (_LENGTHS, "relative, absolute and very long key names"),
    ),
    "wfpcallout": Kind(
        "blocks outbound connections to one IPv4 address and port while its client runs",
        "guard 192.0.2.1 80",
        (_LENGTHS, "zero addresses and ports", "replacing the rule during classification"),
        libraries=("wdmsec.lib", "fwpkclnt.lib", "uuid.lib"),
        setup_class="WFPCALLOUTS",
        setup_class_guid="57465043-616c-6c6f-7574-5f636c617373",
    ),
}
