"""A pod's main process. What it prints would go to the node's logs, so the work comes by exec."""

import contextlib
import os
import signal
import time


def main() -> None:
    os.closerange(0, 3)
    wanted = {signal.SIGTERM, signal.SIGUSR1, signal.SIGCHLD}
    for number in wanted:  # Process 1 gets no signal that it has no handler for.
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    while (received := signal.sigwait(wanted)) == signal.SIGCHLD:
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    if received == signal.SIGUSR1:  # The work has ended. Its last output may still be on its way.
        time.sleep(1)


if __name__ == "__main__":
    main()
