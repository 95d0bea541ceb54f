"""The script that runs in the sandbox: it drops privileges, and starts a Jupyter kernel."""

import contextlib
import gc
import json
import os
import resource
import select
import signal
import socket
import sys
import threading
import zipfile
from typing import Any, cast

gc.disable()  # until `preload_libraries`: imports create many objects and little garbage

# Both are slow to import. ipykernel and numpy.testing load them if they can, and use neither here.
sys.modules.update(cast(Any, {"debugpy": None, "pytest": None}))

import zmq  # noqa: E402
from ipykernel.iostream import OutStream  # noqa: E402
from ipykernel.kernelapp import IPKernelApp  # noqa: E402
from traitlets.config import Config  # noqa: E402

from ampbook.course.execution.limits import MAX_OUTPUT_CHARACTERS  # noqa: E402

del sys.modules["pytest"]  # a notebook may import it


class TruncatingStream(OutStream):
    """Sends only the beginning and the end of what a cell prints, to stdout and stderr together."""

    remaining_characters = 0
    tail = ""

    def write(self, text: str) -> int:
        head = text[: TruncatingStream.remaining_characters]
        if head:
            super().write(head)
            TruncatingStream.remaining_characters -= len(head)
        if len(head) < len(text):
            tail = TruncatingStream.tail + text[len(head) :]
            TruncatingStream.tail = tail[-MAX_OUTPUT_CHARACTERS:]
        return len(text)

    @classmethod
    def start_cell(cls, _: object) -> None:
        cls.remaining_characters, cls.tail = MAX_OUTPUT_CHARACTERS, ""

    def finish_cell(self, _: object) -> None:
        if TruncatingStream.tail:
            super().write(TruncatingStream.tail)


class KernelApp(IPKernelApp):
    """Each port is a socket that the grader opened, so the sandbox shares no directory with it."""

    def _bind_socket(self, channel: zmq.Socket, port: int) -> int:
        channel.setsockopt(zmq.USE_FD, port)
        channel.setsockopt(zmq.SNDHWM, 0)  # queue outputs here rather than drop them
        channel.bind(f"ipc://{port}")
        return port

    def init_heartbeat(self) -> None:
        """Start no heartbeat: the grader monitors the process."""

    def init_pdb(self) -> None:
        """Import no debugger: the kernel accepts no input."""


def drop_privileges(user_id: int | None, rlimits: dict[str, int]) -> None:
    if user_id is not None:
        os.setgroups([])
        os.setgid(user_id)
        os.setuid(user_id)
    for name, value in rlimits.items():
        with contextlib.suppress(ValueError, OSError):  # already lower, or not on this system
            resource.setrlimit(getattr(resource, name), (value, value))


def enter_workspace(archive_fd: int, working_directory: str) -> None:
    """Extract the submitted files, and make the modules among them importable."""
    os.makedirs(working_directory, exist_ok=True)
    with open(archive_fd, "rb") as file, zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            with contextlib.suppress(OSError):  # the cell that needs the file reports its absence
                archive.extract(member)
    os.chdir(working_directory)
    # As in IPython, the working directory follows the standard library.
    is_site = [path.endswith(("site-packages", "dist-packages")) for path in sys.path]
    sys.path.insert(is_site.index(True) if any(is_site) else 0, "")


def exit_with_grader(control_fd: int) -> None:
    """Kill the process group when the grader's socket closes, as it does even on SIGKILL."""
    poller = select.poll()
    poller.register(control_fd, select.POLLHUP)
    poller.poll()
    os.killpg(0, signal.SIGKILL)


def create_application(ports: dict[str, int]) -> KernelApp:
    config = Config(
        Session={"key": b""},
        HistoryManager={"enabled": False},
        InteractiveShell={"xmode": "Minimal"},
    )
    application = KernelApp.instance(
        config=config,
        transport="ipc",
        outstream_class="__main__.TruncatingStream",
        capture_fd_output=False,
        **ports,
    )
    application.initialize([])
    shell: Any = application.shell
    stdout: Any = sys.stdout
    shell._tee = lambda channel: contextlib.nullcontext()  # it would store all that is printed
    shell.events.register("pre_run_cell", TruncatingStream.start_cell)
    shell.events.register("post_run_cell", stdout.finish_cell)
    return application


def main(user_id: int | None, rlimits: dict[str, int], kernel: dict[str, Any] | None) -> None:
    """Start the kernel. If `kernel` is None, only test that the sandbox can import its modules."""
    drop_privileges(user_id, rlimits)
    from ampbook.course.execution.rpc_client import TestSession
    from ampbook.course.execution.rpc_protocol import KernelRole
    from ampbook.course.execution.shell_setup import configure_shell
    from ampbook.course.execution.snapshots import SnapshotFactory

    if kernel is None:
        return
    threading.Thread(target=exit_with_grader, args=[kernel["control_fd"]], daemon=True).start()
    application = create_application(kernel["ports"])
    shell: Any = application.shell
    configure_shell(shell)
    agent_class = SnapshotFactory if kernel["role"] == KernelRole.STUDENT else TestSession
    shell.grader_agent = agent_class(socket.socket(fileno=kernel["control_fd"]), shell)
    enter_workspace(kernel["archive_fd"], kernel["working_directory"])
    application.start()


if __name__ == "__main__":
    main(**json.loads(sys.argv.pop()))
