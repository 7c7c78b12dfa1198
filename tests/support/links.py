"""Faults in the network between the hosts of `hosts.py`. Each is made inside those hosts' own namespaces."""

import fcntl
import os
import select
import shutil
import socket
import struct
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from tests.support.hosts import why_no_namespaces

_TUN = Path("/dev/net/tun")
_TUNSETIFF, _BARE_IP_PACKETS = 0x400454CA, 0x1001
_DESTINATION = slice(16, 20)
_numbers = count()


def why_no_link_faults():
    if not shutil.which("nft"):
        return "nft is not installed (apt-get install nftables)"
    return why_no_namespaces() if _TUN.exists() else f"{_TUN} is missing"


def _both_ways(these, those):
    return [(host, those) for host in these] + [(host, these) for host in those]


@contextmanager
def cut(these, those, *, is_silent):
    """Nothing passes between the two groups. Unless it is silent, a sender's connection is reset."""
    table = f"ip cut{next(_numbers)}"
    with ExitStack() as mend:
        for host, others in _both_ways(these, those):
            # As packets arrive: a sender whose own host drops them would be told.
            theirs = f"ip saddr {{ {', '.join(each.address for each in others)} }}"
            refusal = f"{theirs} tcp flags rst accept; {theirs} meta l4proto tcp reject with tcp reset;"
            rules = f"type filter hook input priority 0; {'' if is_silent else refusal} {theirs} drop;"
            host.run(["nft", f"table {table} {{ chain arriving {{ {rules} }}; }}"])
            mend.callback(host.run, ["nft", f"delete table {table}"])
        yield


@contextmanager
def delayed(these, those, seconds):
    """Every packet between the two groups takes that long, also on connections that are open already.

    Not every kernel has netem. So they go into a tunnel device, and a thread takes them to the other host's.
    """
    name, tunnels, ending = f"slow{next(_numbers)}", {}, threading.Event()
    with ExitStack() as mend:
        for host, _ in _both_ways(these, those):
            tunnels[socket.inet_aton(host.address)] = tunnel = host.call(_open_tunnel, name)
            mend.callback(os.close, tunnel)  # Its routes go with it.
        (carrier := threading.Thread(target=_carry, args=[tunnels, seconds, ending])).start()
        mend.callback(carrier.join)
        mend.callback(ending.set)
        for host, others in _both_ways(these, those):
            routes = [f"ip route add {each.address} dev {name} src {host.address}" for each in others]
            host.run(" && ".join([f"ip link set {name} up", *routes]))
        yield


def _open_tunnel(name):
    tunnel = os.open(_TUN, os.O_RDWR)
    fcntl.ioctl(tunnel, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _BARE_IP_PACKETS))
    return tunnel


def _carry(tunnels, seconds, ending):
    under_way = deque()
    while not ending.is_set():
        wait = under_way[0][0] - time.monotonic() if under_way else seconds
        for tunnel in select.select(list(tunnels.values()), [], [], min(max(wait, 0), 0.1))[0]:
            under_way.append((time.monotonic() + seconds, os.read(tunnel, 2**16)))
        while under_way and under_way[0][0] <= time.monotonic():
            packet = under_way.popleft()[1]
            with suppress(KeyError, OSError):  # It is IPv6's own chatter, or the other end is not up yet.
                os.write(tunnels[packet[_DESTINATION]], packet)
