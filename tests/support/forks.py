"""Running Python code in a fork of a process that has already made the slow imports.

Starting Python and importing takes a quarter of a second for the inspector, and over a second for Chroma. A fork takes
milliseconds and is still a process of its own, so no cache, working folder or loaded module outlives a run.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

READ_AT_START = ("PYTHON", "LANG", "LC_")


def start_up_variables(env):
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)}


def run_in_new_python(code, arguments=(), *, cwd=None, env=None, stdin=b"", timeout=120):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=timeout)


class WarmPython:
    """A Python that imports some modules once, when it is first used, and then forks for each run."""

    def __init__(self, *modules):
        self._modules = modules
        self._variables = start_up_variables(os.environ)
        self._server = None
        atexit.register(self._stop)

    def run(self, code, arguments=(), *, cwd=None, env=None, stdin=b"", timeout=120):
        """Do as `run_in_new_python` does. Fall back on it if `env` changes what Python reads only as it starts."""
        env = dict(os.environ if env is None else env)
        if sys.platform != "linux" or start_up_variables(env) != self._variables:
            return run_in_new_python(code, arguments, cwd=cwd, env=env, stdin=stdin, timeout=timeout)
        if not self._server:
            self._start(env)
        argv = ["-c", *map(str, arguments)]
        job = {"code": code, "argv": argv, "cwd": str(cwd or os.getcwd()), "env": env, "timeout": timeout}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                status = self._exchange(job, stdin, out, err)
            except BaseException:
                self._stop()  # or the next run would read this one's status
                raise
            out.seek(0)
            err.seek(0)
            if status == -signal.SIGALRM:
                raise subprocess.TimeoutExpired(argv, timeout, out.read(), err.read())
            return subprocess.CompletedProcess(argv, status, out.read(), err.read())

    def _start(self, env):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno()), *self._modules]
            self._server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=env
            )

    def _exchange(self, job, stdin, out, err):
        reading, writing = os.pipe()
        with tempfile.TemporaryFile("w+") as description:
            json.dump(job, description)
            description.seek(0)
            socket.send_fds(self._socket, [b"run"], [reading, out.fileno(), err.fileno(), description.fileno()])
        os.close(reading)
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(stdin)
        status = self._socket.recv(16)
        assert status, f"the Python that imports {self._modules} has ended: see its stderr"
        return int(status)

    def _stop(self):
        if self._server:
            self._socket.close()
            self._server.kill()
            self._server.wait()
            self._server = None


def fork_for_each_job(connection):
    """Return a job's open files in the fork that is to run it. The server itself stays here until the tests end."""
    while files := socket.recv_fds(connection, 16, 4)[1]:
        if not (child := os.fork()):
            return files
        for file in files:
            os.close(file)
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def run_job(files):
    *streams, description = files
    with open(description) as file:
        job = json.load(file)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    os.chdir(job["cwd"])
    os.environ.clear()
    os.environ.update(job["env"])
    tempfile.tempdir = None
    sys.argv = job["argv"]
    sys.path.insert(0, job["cwd"])
    signal.alarm(job["timeout"])
    exec(job["code"], {"__name__": "__main__"})


if __name__ == "__main__":
    for module in sys.argv[2:]:
        importlib.import_module(module)
    gc.freeze()  # so that no fork walks, and thereby copies, what was imported
    with socket.socket(fileno=int(sys.argv[1])) as connection:
        files = fork_for_each_job(connection)
    run_job(files)
