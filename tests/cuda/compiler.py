"""Compiles kernels for a GPU that is not there, and reads what the compiler says of them."""

import json
import os
import re
from dataclasses import dataclass
from unittest import mock

import cupy
from cupy.cuda import compiler
from cupy_backends.cuda.libs import nvrtc

from mrgpu_kernels.runtime.cuda_source import HEADERS, Source, load
from tests.cuda.emulator import cached

ARCHITECTURES = ("75", "90")


@dataclass(frozen=True)
class Usage:
    """`local_bytes` is a thread's stack, which holds its spills, in slow memory."""

    registers: int
    local_bytes: int
    float64: bool


def options_of_cupy(architecture):
    """What CuPy passes to NVRTC when `load` asks it for a kernel."""
    target = f"-arch=sm_{architecture}"
    intercept = mock.Mock(side_effect=InterruptedError)
    patches = {
        "_get_arch": lambda: architecture,
        "_get_arch_for_options_for_nvrtc": lambda _=None: (target, "cubin"),
        "_compile_using_nvrtc_no_warning": intercept,
    }
    with (
        mock.patch.multiple(compiler, **patches),
        mock.patch.dict(os.environ, CUPY_CACHE_IN_MEMORY="1"),
    ):
        try:
            load(Source("none", "", by_rows=False))
        except InterruptedError:
            return [*intercept.call_args.args[1], target, "--device-as-default-execution-space"]
    raise AssertionError("CuPy no longer compiles through the function that was intercepted")


def compile_all(sources, architecture):
    """The `Usage` of each source. They are compiled as one, since the headers take the longest."""
    sources = sorted(sources, key=lambda source: source.code)
    code = HEADERS + "".join(
        f"#define {source.name} k{i}\nnamespace n{i} {{\n{source.code}\n}}\n#undef {source.name}\n"
        for i, source in enumerate(sources)
    )
    options = [*options_of_cupy(architecture), "--ptxas-options=-v"]

    def make(path):
        program = nvrtc.createProgram(code, "kernels.cu", (), ())
        try:
            nvrtc.compileProgram(program, options)
        except nvrtc.NVRTCError as error:
            raise AssertionError(nvrtc.getProgramLog(program)) from error
        path.write_text(json.dumps([nvrtc.getProgramLog(program), nvrtc.getPTX(program).decode()]))

    key = f"{cupy.__version__}{nvrtc.getVersion()}{options}{code}"
    log, ptx = json.loads(cached(".json", key, make).read_text())
    bodies = {body.partition("(")[0]: body for body in ptx.split(".entry ")}
    pattern = r"properties for (k\d+)\s.*?(\d+) bytes stack frame.*?Used (\d+) registers"
    usage = {
        name: Usage(int(registers), int(stack), ".f64" in bodies[name])
        for name, stack, registers in re.findall(pattern, log, re.DOTALL)
    }
    return {source: usage[f"k{i}"] for i, source in enumerate(sources)}
