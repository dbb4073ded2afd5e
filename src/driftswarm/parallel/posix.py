"""Starting and ending workers on Linux and macOS, through a supervisor process.

The supervisor runs none of the user's code, so it can always end the workers when their owner
dies, even while they hold the GIL. Each worker leads a process group, which holds its orphans.
"""

import contextlib
import gc
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
from multiprocessing.connection import Connection

import psutil

from driftswarm.parallel.descendants import descendants, kill
from driftswarm.parallel.worker import python_command, serve

assert sys.platform != "win32"

SPARE_DESCRIPTORS = 32  # For the run's own files, and the modules that it has yet to import.
OWNER_CHECK_SECONDS = 0.5
# A fork of the supervisor starts in milliseconds. The system libraries of macOS forbid it.
FORKS = sys.platform == "linux"
_NUMBER = struct.Struct("q")
_START = 0  # Any other request is the pid of a worker to kill.


def _allow_descriptors(workers: int) -> None:
    """Each worker takes one. The usual soft limits are 1,024 on Linux and 256 on macOS."""
    others = psutil.Process().num_fds() + SPARE_DESCRIPTORS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < others + workers:
        if hard != resource.RLIM_INFINITY and hard < others + workers:
            raise ValueError(
                f"workers must be at most {max(hard - others, 1):,} under this process's hard "
                f"limit of {hard:,} open files (ulimit -Hn), not {workers:,}"
            )
        roomy = soft + others + workers
        raised = roomy if hard == resource.RLIM_INFINITY else min(roomy, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses for zombies.
        os.killpg(pid, signal.SIGKILL)


class Launcher:
    def __init__(self, count: int, environment: dict[str, str]) -> None:
        _allow_descriptors(count)
        self._environment = environment
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._pids: set[int] = set()

    def start(self) -> tuple[int, Connection]:
        near, far = socket.socketpair()
        with near, far:
            near.setblocking(True)  # Whatever socket.setdefaulttimeout says.
            far.setblocking(True)
            pid = self._ask(_START, far.fileno()) or self._ask(_START, far.fileno())
            if pid is None:
                raise RuntimeError("a worker process could not be started")
            if pid < 0:
                raise OSError(-pid, f"a worker could not be started: {os.strerror(-pid)}")
            self._pids.add(pid)
            return pid, Connection(near.detach())

    def kill(self, *pids: int) -> int | None:
        """End workers and their children. Returns the last one's exit code, if that is known."""
        strays, status = descendants(self._pids.intersection(pids)), None
        try:
            for pid in pids:
                status = self._ask(pid) if pid in self._pids else None
                self._pids.discard(pid)
        finally:
            kill(strays)
        return status

    def close(self) -> None:
        self._end_supervisor()

    def _ask(self, request: int, *descriptors: int) -> int | None:
        """None if the supervisor has died. The next request starts another."""
        if self._supervisor is None:
            self._start_supervisor()
        try:
            socket.send_fds(self._socket, [_NUMBER.pack(request)], descriptors)
            return int(_NUMBER.unpack(self._socket.recv(_NUMBER.size, socket.MSG_WAITALL))[0])
        except (OSError, struct.error):
            for pid in self._pids:
                _kill_group(pid)
            self._end_supervisor()
            return None
        except BaseException:  # Ctrl-C. The next request would get this one's answer.
            self._end_supervisor()
            raise

    def _start_supervisor(self) -> None:
        self._socket, far = socket.socketpair()
        self._socket.setblocking(True)
        with far:
            self._supervisor = subprocess.Popen(
                python_command(__name__, "supervise", far.fileno(), os.getpid(), FORKS),
                stdin=subprocess.DEVNULL,
                env=self._environment,
                pass_fds=[far.fileno()],
                process_group=0,  # The terminal's Ctrl-C is for the owner to handle.
            )

    def _end_supervisor(self) -> None:
        supervisor, self._supervisor, self._pids = self._supervisor, None, set()
        if supervisor is not None:
            with self._socket, contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            supervisor.wait()


def supervise(descriptor: int, owner: int, forks: bool) -> None:
    if forks:
        import numpy.random  # Once for all.

        gc.freeze()  # Or else each worker would copy every page, as it collected garbage.
    with socket.socket(fileno=descriptor) as requests:
        worker_descriptor = _answer_requests(requests, owner)
    if worker_descriptor is None:
        os._exit(0)
    if forks:
        numpy.random.seed()  # Or else every worker would draw the same noise.
    else:
        os.set_inheritable(worker_descriptor, True)
        os.execv(sys.executable, python_command(__name__, "work", worker_descriptor))
    work(worker_descriptor)


def _answer_requests(requests: socket.socket, owner: int) -> int | None:
    """Returns None once the owner has gone, and in each new worker its connection."""
    pids: set[int] = set()
    requests.settimeout(OWNER_CHECK_SECONDS)  # A fork of the owner would keep the socket open.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, exit codes would be lost.
    with contextlib.suppress(ConnectionError):
        while os.getppid() == owner:
            try:
                message, descriptors, _, _ = socket.recv_fds(requests, _NUMBER.size, 1)
            except TimeoutError:
                continue
            if not message:
                break
            (request,) = _NUMBER.unpack(message)
            if request != _START:
                pids.remove(request)
                _kill_group(request)
                answer = os.waitstatus_to_exitcode(os.waitpid(request, 0)[1])
            elif (answer := _fork_group()) == 0:
                return descriptors[0]
            else:
                os.close(descriptors[0])
                pids |= {answer} if answer > 0 else set()
            requests.sendall(_NUMBER.pack(answer))
    strays = descendants(pids)
    for pid in pids:
        _kill_group(pid)
    kill(strays)
    for pid in pids:
        os.waitpid(pid, 0)
    return None


def _fork_group() -> int:
    """As `os.fork`, or minus the error's number."""
    try:
        pid = os.fork()
    except OSError as error:
        return -(error.errno or 1)
    with contextlib.suppress(OSError):  # On both sides, so that neither can act before it.
        os.setpgid(pid, 0)
    return pid


def work(descriptor: int) -> None:
    # The connection's closing shows that the worker has died, so no child may keep it open.
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    os.register_at_fork(after_in_child=connection.close)
    serve(connection)
