"""A small made-up kernel, written as a PseudoForge corpus."""

import json
from itertools import pairwise

import pytest

from kernforge_corpus.building.build import build
from kernforge_corpus.pack import load
from kernforge_corpus.requests import BuildRequest

CHAINS = """
NtCreateUserProcess PspAllocateProcess PspInitializeProcessSecurity
NtCreateUserProcess PspInsertProcess PspCallProcessNotifyRoutines
NtCreateUserProcess PspAllocateThread
NtTerminateProcess PspExitProcess PspRundownSingleProcess PspProcessDelete
PsSetCreateProcessNotifyRoutineEx PspSetCreateProcessNotifyRoutine
NtOpenProcess PsOpenProcess ObOpenObjectByPointer ObpCreateHandle SeAccessCheck
NtReadVirtualMemory MiReadWriteVirtualMemory MmCopyVirtualMemory KeStackAttachProcess
NtCreateThreadEx PspAllocateThread PspInsertThread PspCallThreadNotifyRoutines
NtTerminateThread PspExitThread PspThreadDelete
NtCreateFile IopCreateFile IopParseDevice IofCallDriver
NtClose IopCloseFile IopDeleteFile
NtLoadDriver IopLoadDriver MmLoadSystemImage PsCallImageNotifyRoutines
NtUnloadDriver IopUnloadDriver IopDeleteDriver MmUnloadSystemImage
IoCreateDevice IoAttachDeviceToDeviceStack
IoDeleteDevice IopDeleteDevice
NtCreateKey CmpCreateKeyControlBlock CmpCallCallBacks
NtDeleteKey CmpDeleteKeyObject
NtCreateSection MiCreateSection MiCreateSegment
NtMapViewOfSection MiMapViewOfSection
MiSectionDelete MiSegmentDelete
NtDuplicateToken SepDuplicateToken
EtwRegister EtwpRegisterProvider
EtwWrite EtwpEventWriteFull
PspAllocateProcess ObCreateObject ExAllocatePool2
PspAllocateThread ObCreateObject
PspInsertProcess ObInsertObject ObpCreateHandle
PspProcessDelete ObfDereferenceObject ExFreePoolWithTag
"""
TAGS = {"process_thread": ("Process", "Thread"), "memory": ("Mm", "Mi", "Pool")}
TAGS |= {"callback": ("Notify", "CallBack"), "io_registry": ("File", "Key")}
EXTRAS = {
    "MmLoadSystemImage": {"imports_called": [{"module": "CI", "name": "CiValidateImageHeader"}]},
    "IopLoadDriver": {"strings_referenced": [{"value": "\\Registry\\Machine\\System"}]},
    "PspInsertProcess": {"data_refs": [{"target_ea": 0x140800000, "target_name": "PspCidTable"}]},
}


def _function(folder, name, eas, callees, extra):
    ea = eas[name]
    body = "".join(f"  status = {callee}(object);\n" for callee in callees)
    code = extra.get("code") or f"NTSTATUS {name}(PVOID object)\n{{\n{body}  return status;\n}}\n"
    directory = f"functions/{ea:016X}_{name}"
    artifacts = {
        "cleaned_pseudocode": f"{directory}/function.cleaned.cpp",
        "summary": f"{directory}/function.ida-batch-summary.json",
    }
    (folder / directory).mkdir(parents=True, exist_ok=True)
    (folder / artifacts["cleaned_pseudocode"]).write_bytes(code.encode())
    (folder / artifacts["summary"]).write_bytes(json.dumps({"function": name}).encode())
    tags = [tag for tag, parts in TAGS.items() if any(part in name for part in parts)]
    return {
        "ea": f"0x{ea:X}",
        "name": name,
        "directory": directory,
        "summary_path": artifacts["summary"],
        "artifacts": artifacts,
        "mode": "ida_batch_export",
        "tags": tags or ["general"],
        "callee_eas": [f"0x{eas[callee]:X}" for callee in callees],
        "cleaned_excerpt": code[:4000],
    } | extra


@pytest.fixture
def project(project):
    project.plugins = ["corpus"]
    return project


@pytest.fixture
def make_corpus(project):
    """In each line of `chains` a name calls the next. `extras` sets a function's index fields."""

    def make(name="corpus", chains=CHAINS, *, more="", without=(), extras=EXTRAS, base=0x140001000):
        folder = project.root / name
        lines = [line.split() for line in f"{chains}\n{more}".splitlines()]
        calls = {each: {} for line in lines for each in line if each not in without}
        for caller, callee in (pair for line in lines for pair in pairwise(line)):
            if caller in calls and callee in calls:
                calls[caller][callee] = None
        eas = {each: base + 0x100 * number for number, each in enumerate(calls)}
        index = {
            "schema": "pseudoforge_corpus_index_v1",
            "metadata": {"target_path": "ntoskrnl.exe", "image_base": "0x140000000"},
            "functions": [_function(folder, n, eas, calls[n], extras.get(n, {})) for n in calls],
        }
        project.write(f"{name}/pseudoforge-corpus-index.json", json.dumps(index, indent=1))
        return folder

    return make


@pytest.fixture
def make_pack(project, make_corpus):
    """Build the pack `name` from the corpus `name-corpus`. Arguments are as for `make_corpus`."""

    def make(name="pack", *arguments, **options):
        folder = make_corpus(f"{name}-corpus", *arguments, **options)
        build(project.app(), BuildRequest(folder=str(folder), pack_root=name, overwrite=True))
        return load(project.root / name)

    return make


@pytest.fixture
def pack(make_pack):
    return make_pack()
