"""Snapshots of the student's kernel, against which the tests run after the notebook has finished.

A snapshot is a forked process, so it has the exact state of the kernel except for its other
threads. Later cells cannot change it, and the hidden inputs that it receives cannot reach them.
"""

import contextlib
import os
import random
import signal
import socket
import sys
import threading
import warnings
from concurrent.futures import Executor
from multiprocessing.pool import Pool
from typing import Any, NoReturn

from ampbook.course.execution.rpc_protocol import RpcConnectionError, receive_connection
from ampbook.course.execution.rpc_server import RpcServer
from ampbook.course.execution.shell_setup import preload_libraries


class SnapshotFactory:
    """The grader's agent in the student's kernel."""

    def __init__(self, control_socket: socket.socket, shell: Any) -> None:
        self._control_socket, self._shell = control_socket, shell

    def prepare(self, import_statements: list[str]) -> None:
        preload_libraries(import_statements)
        self._kernel_threads = set(threading.enumerate())

    def take_snapshot(self) -> None:
        """Fork a process that serves the next connection from the control socket."""
        connection = receive_connection(self._control_socket)
        server = RpcServer(connection, self._shell)
        if self._has_running_pool():
            # A fork would lack the pool's threads, so the test gets the kernel's final state.
            thread = threading.Thread(target=_serve_until_closed, args=[server], daemon=True)
            self._kernel_threads.add(thread)
            thread.start()
            return
        random_state = random.getstate()
        with connection:
            with warnings.catch_warnings(action="ignore"):  # about forking with threads
                is_child = os.fork() == 0
            if is_child:
                random.setstate(random_state)  # forking reseeds it
                self._run_snapshot(server)

    def _has_running_pool(self) -> bool:
        values = list(self._shell.user_ns.values())
        pools = [value for value in values if issubclass(type(value), Executor | Pool)]
        # Before its first task, a ProcessPoolExecutor has no thread, but a fork shares its pipes.
        if any(vars(pool).get("_shutdown_thread") is False for pool in pools):
            return True
        return bool(pools) and not self._kernel_threads.issuperset(threading.enumerate())

    def _run_snapshot(self, server: RpcServer) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # it would be meant for a later cell
            sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
            self._shell.kernel.session.send = lambda *args, **kwargs: None  # discards displays
            _serve_until_closed(server)
        finally:
            os._exit(0)


def _serve_until_closed(server: RpcServer) -> None:
    with server.connection, contextlib.suppress(RpcConnectionError):
        server.serve_requests()
