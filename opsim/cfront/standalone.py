"""The simulator's process for a program that runs by itself. The library starts it; see glue.c."""

import os
import signal
import socket
import sys

from opsim.cfront.findings import Misuse
from opsim.cfront.server import Server
from opsim.runtime import machine

_CONTROL_DESCRIPTOR = 3


def _announce(misuse: Misuse) -> None:
    print(f"opsim: {'error' if misuse.is_error else 'warning'}: {misuse}", file=sys.stderr, flush=True)


def main() -> None:
    # Ctrl-C is for the program. This process ends when the program does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        server = Server(machine.current(), _announce)
    except ValueError as error:
        sys.exit(f"opsim: {error}")
    server.accept(socket.socket(fileno=_CONTROL_DESCRIPTOR))
    server.finish(check_leaks=True)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
