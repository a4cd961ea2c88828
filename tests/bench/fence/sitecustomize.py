"""Python loads this in each peer's process, where it refuses any address but loopback."""

import sys


def _refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        print(f"bench: refused to contact {host!r}", file=sys.stderr)
        raise PermissionError(f"the benchmark stays on loopback, and {host!r} is not")


sys.addaudithook(_refuse_other_hosts)
