"""Show the versions and devices, and check each GPU against the CPU."""

import argparse
import platform

from mrgpu import __version__
from mrgpu.errors import DeviceError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 if a GPU was found and failed its check."


def run(arguments: argparse.Namespace) -> int:
    from mrgpu.screening.device import check_gpu, thread_budget
    from mrgpu.screening.gpus import find_gpus, library_versions

    print(f"mrgpu {__version__}, Python {platform.python_version()}, {platform.platform()}")
    for library, version in library_versions().items():
        print(f"  {library} {version}")
    print(f"cpu: {platform.machine()}, {thread_budget(None)} threads")
    try:
        gpus = find_gpus()
    except DeviceError as error:
        print(f"--device auto uses the CPU: {error}")
        return 0
    passed = []
    for index, description in enumerate(gpus):
        name = f"cuda:{index}"
        print(f"{name}: {description}", flush=True)
        try:
            print(*(f"  {difference}" for difference in check_gpu(name, description)), sep="\n")
            passed.append(name)
        except DeviceError as error:
            print(f"  {error}")
    print(f"--device auto uses {', '.join(passed) or 'the CPU: no GPU passed its check'}")
    return int(len(passed) < len(gpus))
