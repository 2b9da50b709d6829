"""Worker processes on this machine, so that a crash in a decoder or a driver costs no work."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

from mrgpu.archive.pool import Placeable
from mrgpu.core.progress import show_log

# Threads of one process share its model and compiled code, but also its interpreter lock.
_THREADS_PER_PROCESS = 4


class WorkerDied(Exception):
    pass


def share_out(devices: Sequence[str], threads: int) -> list[tuple[str, int]]:
    """Each process's device and threads. A GPU has one process, since the kernels of several would
    take turns. The CPU has one for every few cores."""
    if "cpu" in devices:
        devices = ["cpu"] * -(-threads // _THREADS_PER_PROCESS)
    return [(d, len(range(i, threads, len(devices)))) for i, d in enumerate(devices[:threads])]


@contextmanager
def local_pool(devices: Sequence[str], threads: int) -> Iterator["LocalPool"]:
    with (
        ThreadPoolExecutor(threads, thread_name_prefix="mrgpu-caller") as callers,
        closing(LocalPool(devices, threads, callers)) as pool,
    ):
        yield pool


class LocalPool:
    death = WorkerDied

    def __init__(self, devices: Sequence[str], threads: int, callers: ThreadPoolExecutor) -> None:
        self._threads, self._callers = threads, callers
        self._prepare(devices)

    def threads(self) -> int:
        return self._threads

    def submit[Result](self, function: Callable[[Any], Result], item: Any) -> Future[Result]:
        return self._callers.submit(self._call, function, item)

    def rest(self) -> None:
        """Later work is registration, which needs no GPU and gains from more processes."""
        self.close()
        self._prepare(["cpu"])

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _prepare(self, devices: Sequence[str]) -> None:
        self._workers = [_Worker(*share) for share in share_out(devices, self._threads)]
        self._idle: SimpleQueue[tuple[_Worker, int]] = SimpleQueue()
        for worker in self._workers:
            for thread in range(worker.threads):
                self._idle.put((worker, thread))

    def _call(self, function: Callable[[Any], Any], item: Any) -> Any:
        worker, thread = self._idle.get()
        try:
            if isinstance(function, Placeable):
                return worker.call(thread, function.on(worker.device), item)
            return worker.call(thread, function, item)
        finally:
            self._idle.put((worker, thread))


class _Worker:
    """A process with a pipe to each of its threads. It starts when needed, and again if it dies."""

    def __init__(self, device: str, threads: int) -> None:
        self.device, self.threads = device, threads
        self._process: BaseProcess | None = None
        self._pipes: Sequence[Connection] = ()
        self._closed = False
        self._lock = threading.Lock()

    def call(self, thread: int, function: Callable[[Any], Any], item: Any) -> Any:
        with self._lock:
            if self._closed:
                raise WorkerDied
            process = self._process or self._start()
            pipe = self._pipes[thread]
        try:
            pipe.send((function, item))
            result, error = pipe.recv()
        except (EOFError, OSError):
            self._stop(process)
            raise WorkerDied from None
        if error is None:
            return result
        if self.device != "cpu":
            self._stop(process)  # After some CUDA errors, every later call in the process fails.
        raise error

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._stop(self._process)

    def _start(self) -> BaseProcess:
        context = multiprocessing.get_context("spawn")  # Neither CUDA nor OpenMP survives a fork.
        self._pipes, theirs = zip(*(context.Pipe() for _ in range(self.threads)), strict=True)
        process = context.Process(target=_serve, args=[theirs], daemon=True)
        process.start()
        for pipe in theirs:
            pipe.close()
        self._process = process
        return process

    def _stop(self, process: BaseProcess | None) -> None:
        with self._lock:
            if process and process is self._process:
                process.kill()
                process.join()
                self._process = None


def _serve(pipes: Sequence[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    show_log()
    for pipe in pipes:
        threading.Thread(target=_answer, args=[pipe], daemon=True).start()
    if parent := multiprocessing.parent_process():
        parent.join()  # A killed run must leave no worker behind.
    os._exit(0)


def _answer(pipe: Connection) -> None:
    try:
        with suppress(EOFError, ConnectionError):
            while True:
                function, item = pipe.recv()
                try:
                    result = function(item)
                except Exception as error:
                    pipe.send((None, error))
                else:
                    pipe.send((result, None))
    finally:
        os._exit(1)  # Were only this thread to end, its caller would wait forever.
