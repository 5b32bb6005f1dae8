"""200 simulated participants at once, on the large grid of the adaptive benchmark."""

import asyncio
import json
import subprocess
import sys
import time

import numpy as np
import psutil
import tomli_w

from benchmarks.harness import command, table

PARTICIPANTS, TRIALS = 200, 40
JOB = {
    "models": ["psychometric"],
    "design": {"stimulus": {"from": -5, "to": 5, "points": 120}},
    "parameters": {
        "threshold": {"from": -4, "to": 4, "points": 100},
        "slope": {"from": 0.5, "to": 4, "points": 40},
        "guess_rate": 0.5,
        "lapse_rate": {"from": 0.01, "to": 0.1, "points": 10},
    },
    "stop": {"trials": TRIALS},
}


async def take_part(port, key, seed, thinking):
    """Each wait, from an answer to the next design. So bare a client leaves the cores to the server."""
    (reader, writer), rng, waits = (
        await asyncio.open_connection("127.0.0.1", port),
        np.random.default_rng(seed),
        [],
    )

    async def call(request, body=""):
        head = (
            f"{request} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}"
        )
        writer.write(f"{head}\r\n\r\n{body}".encode())
        assert b" 200 " in (reply := await reader.readuntil(b"\r\n\r\n")), reply
        return json.loads(await reader.readexactly(int(reply.split(b"Content-Length: ")[1].split()[0])))

    path, threshold = f"/participants/{(await call('POST /participants'))['id']}", rng.uniform(-3, 3)
    asked = await call(f"GET {path}/design")
    while "trial" in asked:
        await asyncio.sleep(thinking * rng.uniform(0.5, 1.5))
        correct = rng.random() < 0.5 + 0.46 / (1 + np.exp(1.5 * (threshold - asked["design"]["stimulus"])))
        started = time.perf_counter()
        await call(f"POST {path}/responses", json.dumps({"trial": asked["trial"], "response": int(correct)}))
        asked = await call(f"GET {path}/design")
        waits.append(time.perf_counter() - started)
    writer.close()
    return waits


async def crowd(port, key, thinking):
    return np.ravel(
        await asyncio.gather(*(take_part(port, key, seed, thinking) for seed in range(PARTICIPANTS)))
    )


def run(folder, baseline):
    rows = []
    for number, (about, thinking) in enumerate([("", 1), ("", 0), ("threshold", 1), ("threshold", 0)]):
        job, out = folder / "served.toml", folder / f"served{number}"
        job.write_text(tomli_w.dumps(JOB | ({"about": about} if about else {})))
        words = [sys.executable, "-m", "infosurf", "serve", job, "--out", out, "--port", "0"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            port, watched = int(server.stdout.readline().rpartition(":")[2]), psutil.Process(server.pid)
            idle, started = watched.memory_info().rss / 1e6, time.perf_counter()
            waits = 1e3 * asyncio.run(crowd(port, (out / "key").read_text(), thinking))
            rate, each = len(waits) / (time.perf_counter() - started), watched.memory_info().rss / 1e6 - idle
            server.kill()
        measured = *np.percentile(waits, [50, 99]), rate, idle, each / PARTICIPANTS
        rows.append([about or "all", thinking, *measured, "" if number else command("export", out).wall])
    waiting = ["median wait (ms)", "99th percentile (ms)", "trials a second"]
    yield table(
        ["about", "thinking (s)", *waiting, "idle (MB)", "each participant (MB)", "`export` (s)"], rows
    )
