"""The first program in a container: receive the real one, and end it when the owner has gone.

Standard input brings a ten-digit length and that much JSON, then stays open while the owner lives.
"""

import binascii
import json
import os
import select
import signal
import sys

# Written to standard error, because an engine does not always report a kill for memory.
OUT_OF_MEMORY_MARK = b"\0out of memory\0"


def memory_kills() -> int:
    """How many processes the kernel has killed here for memory, under cgroup v2 or v1."""
    for name in ("memory.events", "memory/memory.oom_control"):
        try:
            with open(f"/sys/fs/cgroup/{name}", "rb") as file:
                words = file.read().split()
            return int(words[words.index(b"oom_kill") + 1])
        except (OSError, ValueError):
            pass
    return 0


_KILLS_BEFORE = memory_kills()


def report_out_of_memory() -> bool:
    """Tell the host if a process here was killed for memory, and return whether one was."""
    if memory_kills() <= _KILLS_BEFORE:
        return False
    os.write(2, OUT_OF_MEMORY_MARK)
    return True


def watch(child: int, seconds: float) -> None:
    """Exit when the child does, when the owner has gone, or after `seconds`.

    This is a process of its own, since a busy program would starve a thread.
    """

    def child_ended(*_: object) -> None:
        pid, status = os.waitpid(child, os.WNOHANG)
        if pid:
            code = os.waitstatus_to_exitcode(status)
            if code:
                report_out_of_memory()
            os._exit(code if code >= 0 else 128 - code)

    signal.signal(signal.SIGCHLD, child_ended)
    child_ended()
    hangup = select.poll()
    hangup.register(0, select.POLLHUP | select.POLLRDHUP)
    hangup.poll(seconds * 1000)
    os._exit(124)


def receive(size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:  # Unbuffered: what follows belongs to the program.
        if not (chunk := os.read(0, size - len(data))):
            sys.exit(124)
        data += chunk
    return data


def main() -> None:
    job = json.loads(receive(int(receive(10))))
    if child := os.fork():
        watch(child, job["seconds"])
    if not job["keep_stdin"]:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for path, content in job["files"].items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(binascii.a2b_base64(content))
    os.environ.update(job["environment"])
    code, program = job["code"], type(sys)("__main__")
    sys.modules["boot"], sys.modules["__main__"] = sys.modules["__main__"], program
    if not job["keep_stdin"]:  # For tracebacks. A guest's code is in files, so it skips this.
        import linecache

        linecache.cache["<sandbox>"] = (len(code), None, code.splitlines(True), "<sandbox>")
    try:
        exec(compile(code, "<sandbox>", "exec"), vars(program))
    except Exception as error:
        import traceback

        frames = error.__traceback__ and error.__traceback__.tb_next  # Leave this file out.
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
