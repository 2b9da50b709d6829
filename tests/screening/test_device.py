"""Choosing a device, and `mrgpu doctor`, with made-up GPUs."""

import logging
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from sklearn.neighbors import NearestNeighbors

from mrgpu.cli import main
from mrgpu.errors import DeviceError
from mrgpu.screening import device, gpus, parity
from mrgpu.screening.device import open_backend, usable_devices, worker_devices
from mrgpu.screening.parity import Difference
from mrgpu_kernels.runtime.cpu import CpuBackend

AGREES, DISAGREES = [Difference("vote", 0, 0)], [Difference("vote", float("nan"), 0)]


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path, caplog):
    """Two GPUs that agree with the CPU, as CuPy would describe them."""
    card = {"name": b"Card", "totalGlobalMem": 8 << 30, "major": 7, "minor": 5}
    runtime = SimpleNamespace(
        getDeviceCount=Mock(return_value=2),
        getDeviceProperties=lambda index: card | {"uuid": bytes([index + 1] * 16)},
        driverGetVersion=Mock(return_value=13000),
        runtimeGetVersion=lambda: 13000,
    )
    compare = Mock(return_value=AGREES)
    monkeypatch.setattr(gpus, "ctypes", Mock())
    monkeypatch.setitem(sys.modules, "cupy.cuda", SimpleNamespace(runtime=runtime))
    monkeypatch.setattr(parity, "compare_with_cpu", compare)
    opener = Mock(side_effect=made_up_backend)
    monkeypatch.setitem(
        sys.modules, "mrgpu_kernels.runtime.cuda", SimpleNamespace(CudaBackend=opener)
    )
    monkeypatch.setattr(device, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    caplog.set_level(logging.INFO, "mrgpu")
    forget()
    yield SimpleNamespace(runtime=runtime, compare=compare, opener=opener, card=card)
    forget()


def made_up_backend(index, memory=7 << 30):
    return SimpleNamespace(name=f"cuda:{index}", memory_budget=memory, release_memory=Mock())


def forget():
    usable_devices.cache_clear()
    device._gpu_backend.cache_clear()


def in_a_new_run(choice="auto"):
    forget()
    return usable_devices(choice)


def test_a_pass_is_remembered_until_a_version_changes(machine, monkeypatch):
    assert in_a_new_run() == in_a_new_run("cuda") == ("cuda:0", "cuda:1")
    assert machine.compare.call_count == 2
    machine.runtime.driverGetVersion.return_value += 10
    assert in_a_new_run("cuda:1") == ("cuda:1",)
    assert machine.compare.call_count == 3
    monkeypatch.setattr(device, "library_versions", lambda: {"cupy": "99"})
    assert open_backend("cuda:1").name == "cuda:1" == in_a_new_run("cuda:1")[0]
    assert machine.compare.call_count == 4


def test_a_gpu_is_used_even_if_its_pass_cannot_be_written_down(tmp_path):
    (tmp_path / "cache").touch()
    assert open_backend().name == "cuda:0"


def test_the_cpu_can_be_had_without_asking_any_gpu(machine):
    assert open_backend("cpu", 3).threads == 3
    machine.runtime.getDeviceCount.assert_not_called()


def test_a_gpu_that_disagrees_is_left_out_and_asked_again_next_time(machine, caplog):
    machine.compare.side_effect = [DISAGREES, AGREES, AGREES]
    assert in_a_new_run() == ("cuda:1",)
    assert "cuda:0 disagrees with the CPU (vote" in caplog.text
    assert in_a_new_run() == ("cuda:0", "cuda:1")


@pytest.mark.parametrize(
    "reason",
    ["no NVIDIA driver", "CuPy is not installed", "no usable GPU", "disagrees", "failed its check"],
)
def test_auto_says_why_in_one_line_and_cuda_is_an_error(machine, monkeypatch, caplog, reason):
    match reason:
        case "no NVIDIA driver":
            gpus.ctypes.CDLL.side_effect = OSError
        case "CuPy is not installed":
            monkeypatch.delitem(sys.modules, "cupy.cuda")
            monkeypatch.setitem(sys.modules, "cupy", None)
        case "no usable GPU":
            machine.runtime.getDeviceCount.side_effect = RuntimeError("cudaErrorNoDevice")
        case "disagrees":
            machine.compare.return_value = DISAGREES
        case "failed its check":
            machine.compare.side_effect = Exception("NVRTC\nsays\nno")
    assert [open_backend().name, open_backend().name] == ["cpu", "cpu"]
    (line,) = [message for message in caplog.messages if not message.startswith("checking")]
    assert line.startswith("using the CPU") and reason in line and "\n" not in line
    with pytest.raises(DeviceError, match=f"cannot use cuda: .*{reason}"):
        open_backend("cuda")


@pytest.mark.parametrize(
    ("opening", "reason"),
    [
        (RuntimeError("cudaErrorDevicesUnavailable"), "cannot open cuda:0 (cudaErrorDevices"),
        (lambda _: SimpleNamespace(memory_budget=40 << 20), "cuda:0 has only 40 MiB"),
    ],
)
def test_a_gpu_that_agreed_before_but_is_taken_now_is_not_used(machine, caplog, opening, reason):
    assert in_a_new_run() == ("cuda:0", "cuda:1")
    machine.opener.side_effect = opening
    assert in_a_new_run() == ("cpu",)
    assert f"using the CPU: {reason}" in caplog.text


def test_under_auto_each_worker_opens_its_own_gpu_or_falls_back(machine, caplog):
    machine.opener.side_effect = lambda index: made_up_backend(index, index << 32)
    devices = worker_devices("auto")
    machine.opener.assert_not_called()
    assert [open_backend(name).name for name in devices] == ["cpu", "cuda:1"]
    assert "using the CPU: cuda:0 has only 0 MiB" in caplog.text
    assert worker_devices("cuda") == ("cuda:1",)
    gpus.ctypes.CDLL.side_effect = OSError
    assert worker_devices("auto") == worker_devices("cpu") == ("cpu",)


def test_a_pass_does_not_hold_for_another_precision(machine, monkeypatch):
    monkeypatch.delenv("CUPY_TF32", raising=False)
    assert in_a_new_run("cuda:0") == ("cuda:0",)
    monkeypatch.setenv("CUPY_TF32", "1")
    machine.compare.return_value = DISAGREES
    assert in_a_new_run("auto:0") == ("cpu",)


def test_owners_of_old_cards_and_drivers_are_told_to_install_cuda12(machine, capsys):
    machine.card.update(major=7, minor=0)
    with pytest.raises(DeviceError, match=r"compute capability 7\.0.*extra cuda12"):
        in_a_new_run("cuda")
    assert main(["doctor"]) == 1
    assert "extra cuda12" in capsys.readouterr().out
    machine.runtime.runtimeGetVersion = lambda: 12090
    assert in_a_new_run("cuda") == ("cuda:0", "cuda:1")
    machine.runtime.getDeviceCount.side_effect = RuntimeError("cudaErrorInsufficientDriver: old")
    with pytest.raises(DeviceError, match=r"update the driver.*extra cuda12"):
        in_a_new_run("cuda")


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(DeviceError, match="cuda:2: the GPUs here are cuda:0, cuda:1"):
        open_backend("cuda:2")
    with pytest.raises(ValueError, match="got 'gpu'"):
        open_backend("gpu")


def test_doctor_checks_afresh_and_withdraws_a_pass(machine, capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    for line in (
        "numba",
        "cuda:1: Card, 8 GiB, sm_75",
        "vote: differs by 0",
        "uses cuda:0, cuda:1",
    ):
        assert line in report
    machine.compare.return_value = DISAGREES
    assert main(["doctor"]) == 1
    assert "uses the CPU: no GPU passed" in capsys.readouterr().out
    assert in_a_new_run() == ("cpu",)


def test_doctor_explains_a_machine_with_no_gpu(capsys):
    gpus.ctypes.CDLL.side_effect = OSError
    assert main(["doctor"]) == 0
    assert "uses the CPU: no NVIDIA driver" in capsys.readouterr().out


def test_without_a_driver_cupy_is_never_imported():
    program = (
        "import sys; from mrgpu.screening import device, gpus; gpus.DRIVER = 'absent'; "
        "print(device.open_backend().name, 'cupy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"cpu", b"False"]


def test_choosing_the_workers_devices_does_not_load_numba():
    program = (
        "import sys; from mrgpu.screening import device, gpus; gpus.DRIVER = 'absent'; "
        "device.worker_devices(); print(device.thread_budget(None) > 0, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"True", b"False"]


def test_the_check_finds_a_device_that_computes_wrongly(monkeypatch):
    class Careless(CpuBackend):
        def distance_transform(self, mask):
            return super().distance_transform(mask) * 2

    class FarSighted(NearestNeighbors):
        def kneighbors(self, queries, **options):
            return super().kneighbors(-queries, **options)

    monkeypatch.undo()
    monkeypatch.setitem(sys.modules, "cuml.neighbors", SimpleNamespace(NearestNeighbors=FarSighted))
    wrong = {each.stage for each in parity.compare_with_cpu(Careless()) if not each.agrees}
    assert {"distances", "cuML's vote"} <= wrong
    assert "vote" not in wrong
