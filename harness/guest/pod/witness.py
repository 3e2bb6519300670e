"""Both ends of the proof that a pod's egress is closed. Each ends with its standard input."""

import contextlib
import select
import socket
import sys

PORT = 8080


def listen(address: str) -> None:
    """Print each word that arrives, after the protocol that it came by."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    tcp = socket.create_server((address, PORT), family=family)
    udp = socket.socket(family, socket.SOCK_DGRAM)
    udp.bind((address, PORT))
    print("ready", flush=True)
    while sys.stdin not in (ready := select.select([sys.stdin, tcp, udp], [], [])[0]):
        with contextlib.suppress(OSError):
            if udp in ready:
                print("udp", udp.recv(64).decode(errors="replace"), flush=True)
            else:
                with tcp.accept()[0] as caller:
                    caller.settimeout(2)
                    print("tcp", caller.recv(64).decode(errors="replace"), flush=True)


def knock(address: str) -> None:
    """Send each word of standard input to the witness, both ways."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for word in map(str.strip, sys.stdin):
        for kind in (socket.SOCK_DGRAM, socket.SOCK_DGRAM, socket.SOCK_STREAM):
            with contextlib.suppress(OSError), socket.socket(family, kind) as caller:
                caller.settimeout(1.5)
                caller.connect((address, PORT))
                caller.send(word.encode())
        print("sent", flush=True)
