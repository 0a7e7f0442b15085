"""Holds the table of calls, which is built without CUDA, against CUDA's and CUPTI's headers."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CALLS_H = Path(__file__).parents[2] / "src/api/calls.h"

# What the declaration of an argument in each role must match, as in "CUstream hStream".
DECLARATIONS = {
    "WORD": ".*",
    "INT": ".*",
    "STREAM": r"CUstream \w+",
    "OBJECT": r".*\b(dst\w*|d?p|d?ptr|hEvent|h\w*Array)",
    "SOURCE": r".*\bsrc(Host|Device|Array)?",
    "BYTES": r"size_t (ByteCount|bytesize|size)",
    "WIDTH": r"size_t WidthInBytes",
    "HEIGHT": r"size_t Height",
    "KERNEL": r"CUfunction f",
    "LAUNCH_CONFIG": r"const CUlaunchConfig \*config",
    "HANDLE": r"CU(module|library|function|kernel|context|stream) \w+",
    "IMAGE": r"const void \*(image|fatCubin|code)",
    "NAME": r"const char \*\w+",
    "OPTIONS": r"CUlibraryOption \*libraryOptions",
    "OPTION_VALUES": r"void \*\*libraryOptionValues",
    "OPTION_COUNT": r"unsigned int numLibraryOptions",
    "MEMORY_PROPERTIES": r"const CUmemAllocationProp \*\w+",
    "POOL_PROPERTIES": r"const CUmemPoolProps \*\w+",
    "LOCATION": r"CUmemLocation \*\w+",
    "ALLOCATION_TYPE": r"CUmemAllocationType \w+",
    "NEW_STREAM": r"CUstream \*\w+",
    "NEW_OBJECT": r"CUdeviceptr \*dptr|void \*\*pp",
    "NEW_PITCH": r"size_t \*pPitch",
    "NEW_HANDLE": r"CU(module|library|kernel|function) \*\w+",
    "NEW_ADDRESS": r"CUdeviceptr \*dptr",
    "NEW_BYTES": r"size_t \*free",
    "FLAGS": r"unsigned int ([fF]lags|ElementSizeBytes)",
    "GRID": r"unsigned int gridDim[XYZ]",
    "BLOCK": r"unsigned int blockDim[XYZ]",
    "SHARED_BYTES": r"unsigned int sharedMemBytes",
    "DEVICE": r"CUdevice \w+",
}

# CUDA has deprecated these, and --fix keeps every wait after one.
DEPRECATED = {
    "cuCtxAttach",
    "cuCtxDetach",
    "cuLaunch",
    "cuLaunchCooperativeKernelMultiDevice",
    "cuLaunchGrid",
    "cuLaunchGridAsync",
}

# cuda.h declares these, but CUPTI does not report them.
UNTRACED = {"cuFabricCpyBatchAsync"}

# These take a stream, but give it no work that anything could wait for.
NO_WORK = r"cuStream(Get|Set|Is|Copy|Update|Destroy|Attach)|cuGraphUpload|cuGraphics|cuMemMapArray"


@pytest.fixture
def folders(build):
    """Those of cuda.h and of cupti.h: the build's, unless $WHYWAIT_CUDA_HEADERS names another."""
    if folder := os.environ.get("WHYWAIT_CUDA_HEADERS"):
        assert is_covered(Path(folder))[0], "the pinned headers and API_CUDA_VERSION differ"
        return Path(folder), Path(folder)

    cache = (build / "CMakeCache.txt").read_text()
    found = dict(re.findall(r"^(CUDA|CUPTI)_INCLUDE:\w+=(/.*)$", cache, re.MULTILINE))
    if len(found) < 2:
        pytest.skip("this build has no CUDA headers")
    return Path(found["CUDA"]), Path(found["CUPTI"])


def is_covered(cuda):
    """Whether the headers are of the very version that the table describes, and of no newer one."""
    headers = int(re.search(r"#define CUDA_VERSION (\d+)", (cuda / "cuda.h").read_text())[1])
    table = int(re.search(r"API_CUDA_VERSION = (\d+)", CALLS_H.read_text())[1])
    return headers == table, headers <= table


def dump_calls(build, *names):
    return subprocess.check_output([build / "tests/api/dump_calls", *names], text=True).splitlines()


def parameters(cupti):
    """The declarations of each call's arguments, from the structs in which CUPTI passes them."""
    text = (cupti / "generated_cuda_meta.h").read_text()
    structs = re.findall(r"typedef struct (\w+)_params_st \{(.*?)\}", text, re.DOTALL)
    return {call: [f.strip() for f in body.split(";")[:-1]] for call, body in structs}


def roles():
    body = re.search(r"enum api_arg \{(.*?)\}", CALLS_H.read_text(), re.DOTALL)[1]
    return re.findall(r"^ +ARG_(\w+)", body, re.MULTILINE)


def test_each_argument_is_where_the_table_says(build, folders):
    cuda, cupti = folders
    declared, role_names = parameters(cupti), roles()
    is_same_version, _ = is_covered(cuda)
    checks, seen = [], set()

    for line in dump_calls(build):
        call, *numbers = line.split()
        position, role, offset, size = map(int, numbers)
        if call not in declared and (not is_same_version or call in UNTRACED):
            continue

        declaration = declared[call][position]
        assert re.fullmatch(DECLARATIONS[role_names[role]], declaration), line

        # The offset is that of the first argument in the role.
        if role_names[role] not in ("WORD", "INT") and (call, role) not in seen:
            seen.add((call, role))
            field = re.search(r"\w+$", declaration)[0]
            checks.append(f"offsetof({call}_params, {field}) == {offset}")
            checks.append(f"sizeof((({call}_params *)0)->{field}) == {size}")

    assert len(checks) > 200
    source = "#include <cupti.h>\n" + "".join(f'_Static_assert({c}, "{c}");\n' for c in checks)
    command = ["cc", "-fsyntax-only", f"-I{cuda}", f"-I{cupti}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_each_call_in_the_headers_has_a_safety_class(build, folders):
    cuda, _ = folders
    _, is_not_newer = is_covered(cuda)
    if not is_not_newer:
        pytest.skip("the headers are newer than the table")

    names = set(
        re.findall(r"^.*CUresult CUDAAPI (cu\w+)", (cuda / "cuda.h").read_text(), re.MULTILINE)
    )
    assert len(names) > 400
    assert set(dump_calls(build, *names)) == DEPRECATED


def declared_calls(header):
    return set(re.findall(r"\bCUDA(?:RT)?API\s+(cu\w+)", header.read_text()))


def test_each_call_of_either_api_has_a_row(build, folders):
    cuda, _ = folders
    if not is_covered(cuda)[1]:
        pytest.skip("the headers are newer than the table")

    # What only kernels can call is in no trace.
    headers = [h for h in cuda.glob("cuda*.h") if h.name != "cuda_device_runtime_api.h"]
    names = set().union(*map(declared_calls, headers))
    assert len(names) > 700
    assert dump_calls(build, "--without-row", *sorted(names), "cudaNew") == ["cudaNew"]


def test_each_version_of_a_call_with_a_stream_says_where_that_is(build, folders):
    """Else the recorder would put its work into the default stream, or into none."""
    cuda, cupti = folders
    if not is_covered(cuda)[1]:
        pytest.skip("the headers are newer than the table")

    declared = parameters(cupti)
    known = {line.split()[0] for line in dump_calls(build)} | DEPRECATED
    missing = [
        call
        for call, arguments in declared.items()
        if any(re.fullmatch(DECLARATIONS["STREAM"], argument) for argument in arguments)
        and not re.search("_pt(sz|ds)$", call)
        and not re.match(NO_WORK, call)
        and call not in known
        and not (call.startswith("cuMemcpy") and f"{call}_v2" in known)  # of before CUDA 3.2
    ]
    assert missing == []
