"""How fast a gateway takes triggers durably, beside an empty FastAPI route, and whether a burst all finishes.

python -m tests.benchmarks.triggers [--burst 5000] [--connections 64] [--rounds 3]

Both servers are one uvicorn process, and get the same requests over the same kept-alive connections from a
client that is lighter than either. Every trigger has its own value and Idempotency-Key, and comes from a
trigger-only token. The empty route is timed just before each burst, on an idle machine. Each round has two
bursts. One is run as it arrives, so its jobs take cores from the gateway. The other queues behind jobs that
wait for a lock, which is freed once it has all been taken. A ratio is the median of the rounds.
"""

import argparse
import asyncio
import fcntl
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.support.gateway import Gateway, workflow
from tests.support.runs import lines_of, sh
from tests.support.waiting import until

RUNNING, QUEUED = "run as they arrive", "queued"
EMPTY = """
import socket, sys, fastapi, uvicorn
app = fastapi.FastAPI()

@app.post("/api/v1/apps/burst/runs", status_code=201)
async def empty():
    return {}

uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(sys.argv[1]))])
"""


async def send(port, token, numbers):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for number in numbers:
        body = json.dumps({"params": {"n": number}})
        writer.write(
            f"POST /api/v1/apps/burst/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Idempotency-Key: {number}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert head.startswith(b"HTTP/1.1 201"), head + answer
    writer.close()


def rate(process, port, token, numbers, connections):
    """Requests a second, and the server's CPU time for each in microseconds."""

    def cpu():
        return sum(psutil.Process(process.pid).cpu_times()[:2])

    async def together():
        shared = iter(numbers)
        await asyncio.gather(*(send(port, token, shared) for _ in range(connections)))

    began, used = time.perf_counter(), cpu()
    asyncio.run(together())
    return len(numbers) / (time.perf_counter() - began), (cpu() - used) / len(numbers) * 1e6


def succeeded(gateway):
    text = gateway.http.get("/metrics").text
    return float(re.search(r'rayflow_runs\{status="SUCCEEDED"\} (\S+)', text)[1])


def deploy(gateway, out):
    """Each run adds its number to `out`, once nobody locks that. Returns a token to trigger it with."""
    gateway.deployed(workflow(sh('flock -s "$1" echo "$2" >> "$1"', out, "${n}"), "n"), "burst")
    return gateway.new_token("trigger", "burst")


def measure(gateway, empty, out, options):
    token, sent, ratios = deploy(gateway, out), 0, {RUNNING: [], QUEUED: []}
    bursts = [(options.burst, form) for _ in range(options.rounds) for form in ratios]
    for size, form in [(options.connections, None), *bursts]:  # The first only warms up.
        numbers = range(sent, sent := sent + size)
        bare, bare_cpu = rate(*empty, token, numbers, options.connections)
        began = time.perf_counter()
        with out.open("a") as lock:
            if form == QUEUED:
                fcntl.flock(lock, fcntl.LOCK_EX)
            taken, cpu = rate(gateway.process, gateway.port, token, numbers, options.connections)
        until(lambda: succeeded(gateway) >= sent, seconds=3600, every=0.5)
        if form:
            ratios[form].append(taken / bare)
            print(
                f"{form}: empty route {bare:,.0f}/s ({bare_cpu:.0f} µs of CPU each), "
                f"triggers {taken:,.0f}/s ({cpu:.0f} µs), ratio {taken / bare:.2f}; "
                f"all {size:,} had succeeded after {time.perf_counter() - began:.1f} s",
                flush=True,
            )
    assert sorted(map(int, lines_of(out))) == list(range(sent)), "a trigger was lost, or ran twice"
    figures = ", ".join(f"{median(each):.2f} {form}" for form, each in ratios.items())
    print(f"median ratio {figures} (target: 0.4 queued, aim 0.6); each trigger ran exactly once")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"burst": 5000, "connections": 64, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0), backlog=2048) as listener,
    ):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        empty = subprocess.Popen(
            [sys.executable, "-c", EMPTY, str(listener.fileno())], pass_fds=[listener.fileno()]
        )
        gateway = Gateway(Path(folder, "home")).start()
        try:
            measure(gateway, (empty, listener.getsockname()[1]), Path(folder, "out"), options)
        finally:
            gateway.stop()
            empty.terminate()
            empty.wait()


if __name__ == "__main__":
    main()
