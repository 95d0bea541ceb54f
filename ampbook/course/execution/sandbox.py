"""Start a process that can access only Python, its libraries and a scratch directory."""

import contextlib
import itertools
import json
import math
import os
import secrets
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ampbook.course.errors import SandboxError
from ampbook.course.execution import limits
from ampbook.course.execution.limits import Limits
from ampbook.course.execution.temporary_directories import create_temporary_directory

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
SYSTEM_PATHS = [
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/bin", "/lib", "/lib64"),
    *("/usr/share/fonts", "/etc/alternatives", "/etc/ld.so.cache"),
]
SCRATCH_DIRECTORY = "/scratch"
UNASSIGNED_USER_IDS = range(61000, 65000)  # above those that distributions give to accounts
# In random order, so that concurrent graders are unlikely to share one.
_USER_IDS = itertools.cycle(
    secrets.SystemRandom().sample(UNASSIGNED_USER_IDS, len(UNASSIGNED_USER_IDS))
)
KERNEL_ENVIRONMENT = {
    # Idle threads of a numerical library spin, which would count as CPU time.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
    "PYTHON_CPU_COUNT": str(limits.REPORTED_CPU_COUNT),
    "PIP_NO_INDEX": "1",  # so that `!pip install` fails immediately
    limits.IN_KERNEL_VARIABLE: "1",
}
MASK_BYTES = 4096  # the size of the empty file system that hides a private directory

INSTALL_REMEDY = "Install it on Linux (Debian, Ubuntu: sudo apt install bubblewrap)."
UPGRADE_REMEDY = (
    "It must be 0.8 or later, and Ubuntu 22.04 has 0.6.1. Put a newer bwrap first on your PATH, "
    "such as conda-forge's (conda install -c conda-forge bubblewrap), or upgrade the system."
)
APPARMOR_SETTING_PATH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_REMEDY = (
    "AppArmor keeps user namespaces from bubblewrap, as on Ubuntu 24.04. Allow them once:\n"
    "  echo 'abi <abi/4.0>, profile bwrap {} flags=(unconfined) {{ userns, }}'"
    " | sudo tee /etc/apparmor.d/bwrap\n  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
NAMESPACE_REMEDY = (
    "This system or container forbids the namespaces that it needs. Grade on the host or in a "
    "virtual machine, or have user namespaces allowed: see docs/sandbox.md."
)
ALTERNATIVES = (
    "Or let Gradescope run the tests (ampbook gradescope), or pass --no-sandbox, which runs "
    "students' code with all your access to files and the network."
)


class Sandbox:
    """Starts kernels, under bubblewrap if `is_confined`.

    `private_paths` are hidden even if they are inside a directory that Python needs. Matplotlib's
    font list is shared through `font_cache_directory`, so that each kernel need not build one.
    """

    # Assigning a misspelt setting raises an error, and does not silently weaken the confinement.
    __slots__ = (
        "bwrap_path",
        "deadline",
        "extra_address_space_megabytes",
        "font_cache_directory",
        "is_confined",
        "limits",
        "private_paths",
        "stop_event",
        "switches_user",
        "thread_state",
    )

    def __init__(
        self,
        is_confined: bool,
        run_limits: Limits,
        private_paths: list[Path],
        font_cache_directory: Path,
    ) -> None:
        self.is_confined, self.limits = is_confined, run_limits
        self.font_cache_directory = font_cache_directory
        clone = PACKAGE_DIRECTORY.parent
        self.private_paths = [*private_paths, clone / "assignments", clone / ".git"]
        self.bwrap_path = shutil.which("bwrap")
        # Whether each kernel runs as an unassigned user. Root is exempt from RLIMIT_NPROC.
        self.switches_user = is_confined and os.geteuid() == 0
        self.deadline = math.inf  # by time.monotonic(); every cell is stopped after it
        self.extra_address_space_megabytes = 0  # beyond the memory limit
        self.stop_event = threading.Event()  # set when the instructor interrupts the batch
        self.thread_state = threading.local()  # a kernel exits with the thread that started it

    def check_available(self) -> None:
        """Raise SandboxError if kernels must be confined and cannot be."""
        if not (self.is_confined or self.switches_user):
            return
        if self.is_confined and not self.bwrap_path:
            cause, remedy = "bwrap is not installed", INSTALL_REMEDY
        else:
            with self.start_launcher(None, [], stderr=subprocess.PIPE) as process:
                _, stderr = process.communicate()
            if process.returncode == 0:
                return
            cause = (stderr.decode(errors="replace").strip().splitlines() or ["no message"])[-1]
            remedy = self._get_remedy(cause)
        raise SandboxError(f"cannot confine students' code ({cause}). {remedy}\n{ALTERNATIVES}")

    def _get_remedy(self, cause: str) -> str:
        if "Unknown option" in cause:
            return UPGRADE_REMEDY
        if not cause.startswith(("bwrap:", "no message")) or "execvp" in cause:
            return "Python and its libraries must be readable by every user."
        is_restricted = (
            APPARMOR_SETTING_PATH.exists() and APPARMOR_SETTING_PATH.read_text().strip() == "1"
        )
        if is_restricted and not self.switches_user:
            return APPARMOR_REMEDY.format(os.path.realpath(str(self.bwrap_path)))
        return NAMESPACE_REMEDY

    @contextlib.contextmanager
    def start_launcher(
        self,
        kernel_settings: dict[str, Any] | None,
        inherited_fds: list[int],
        *,
        extra_process_count: int = 0,
        stderr: int = subprocess.DEVNULL,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Yield a process that runs kernel_launcher.py. On exit, kill it and its descendants."""
        user_id = next(_USER_IDS) if self.switches_user else None
        rlimits = self._get_rlimits(extra_process_count)
        settings = {"user_id": user_id, "rlimits": rlimits, "kernel": kernel_settings}
        launcher_path = Path(__file__).resolve().with_name("kernel_launcher.py")
        command = [sys.executable, "-P", str(launcher_path), json.dumps(settings)]
        with create_temporary_directory() as directory:
            if user_id and not self.is_confined:
                shutil.copytree(self.font_cache_directory, directory, dirs_exist_ok=True)
                os.chown(directory, user_id, user_id)
            home = SCRATCH_DIRECTORY if self.is_confined else str(directory)
            with subprocess.Popen(
                self._build_bwrap_command() + command if self.is_confined else command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                pass_fds=inherited_fds,
                cwd=directory,
                env=self._build_environment(home),
                start_new_session=True,
            ) as process:
                try:
                    yield process
                finally:
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)

    def _get_rlimits(self, extra_process_count: int) -> dict[str, int]:
        megabytes = self.limits.memory_megabytes + self.extra_address_space_megabytes
        rlimits = {
            "RLIMIT_AS": megabytes * limits.MB,
            "RLIMIT_FSIZE": limits.SCRATCH_BYTES,
            "RLIMIT_CORE": 0,
        }
        if self.is_confined or self.switches_user:  # or it would count the instructor's processes
            rlimits["RLIMIT_NPROC"] = limits.MAX_PROCESS_COUNT + extra_process_count
        return rlimits

    def _build_environment(self, home: str) -> dict[str, str]:
        user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        environment = KERNEL_ENVIRONMENT | {
            "HOME": home,
            "TMPDIR": home,
            "USER": "student",
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONPATH": os.pathsep.join([str(PACKAGE_DIRECTORY.parent), *user_site]),
            "MALLOC_ARENA_MAX": "2",  # each arena counts against RLIMIT_AS
            "MPLCONFIGDIR": home,
        }
        can_write_cache = not (self.is_confined or self.switches_user)
        if can_write_cache:
            environment["MPLCONFIGDIR"] = str(self.font_cache_directory)
            # Each font lookup scores every font in the cached list.
            environment["MPL_IGNORE_SYSTEM_FONTS"] = "1"
        return environment

    def _build_bwrap_command(self) -> list[str]:
        command = [str(self.bwrap_path), "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        command += ["--unshare-cgroup-try", "--hostname", "sandbox"]
        if self.switches_user:
            command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        else:
            command += ["--unshare-user", "--disable-userns"]
        command += ["--proc", "/proc", "--dev", "/dev"]
        for path in (SCRATCH_DIRECTORY, "/tmp", "/dev/shm"):
            command += ["--perms", "1777", "--size", str(limits.SCRATCH_BYTES), "--tmpfs", path]
        for font_list in self.font_cache_directory.glob("fontlist*.json"):
            command += ["--ro-bind", str(font_list), f"{SCRATCH_DIRECTORY}/{font_list.name}"]
        command += self._build_mount_options()
        for path in ("/proc", "/dev", "/"):
            command += ["--remount-ro", path]
        return [*command, "--chdir", SCRATCH_DIRECTORY, "--"]

    def _build_mount_options(self) -> list[str]:
        visible_paths = find_required_paths()
        hidden_paths = {
            directory / path.relative_to(directory.resolve())
            for directory in visible_paths
            for path in map(Path.resolve, self.private_paths)
            if path.exists() and directory.resolve() in path.parents
        }
        all_paths = visible_paths | hidden_paths
        options = []
        for path in sorted(all_paths):  # a directory precedes its contents
            enclosing_path = next((parent for parent in path.parents if parent in all_paths), None)
            is_exposed = enclosing_path in visible_paths
            if path in visible_paths and not is_exposed:
                options += _build_bind_options(path)
            elif path not in visible_paths and is_exposed:
                options += _build_mask_options(path)
        return options


def _build_bind_options(path: Path) -> list[str]:
    options = []
    for parent in reversed(path.parents[:-1]):  # implicitly, bwrap creates them with mode 700
        options += ["--dir", str(parent)]
    if path.is_symlink() and path.is_file() and path.name.startswith("python"):
        return [*options, "--symlink", os.readlink(path), str(path)]
    return [*options, "--ro-bind", str(path), str(path)]


def _build_mask_options(path: Path) -> list[str]:
    if path.is_dir():
        return ["--size", str(MASK_BYTES), "--tmpfs", str(path)]
    return ["--ro-bind", os.devnull, str(path)]


def find_required_paths() -> set[Path]:
    """Return the paths that Python needs. A whole prefix could be the clone or the home."""
    paths = [*map(Path, SYSTEM_PATHS), PACKAGE_DIRECTORY, Path(sys.prefix, "pyvenv.cfg")]
    paths += [Path(sys.base_prefix, name) for name in ("lib", "lib64")]
    paths += map(Path, [sysconfig.get_path("stdlib"), *site.getsitepackages()])
    if site.ENABLE_USER_SITE:
        paths.append(Path(site.getusersitepackages()))
    paths.append(Path(sys.executable))
    while paths[-1].is_symlink():  # a virtual environment's python is a chain of links
        paths.append(Path(os.path.normpath(paths[-1].parent / paths[-1].readlink())))
    return {path for path in paths if path.exists()}
