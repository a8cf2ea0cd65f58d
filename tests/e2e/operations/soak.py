"""Streams to several sessions and steps them at 60 Hz while their renderers are killed mid-stream.

Fails on any error, or if the server's memory grows. Run it from a built checkout:
    python3 tests/e2e/operations/soak.py --seconds 600
"""

import argparse
import contextlib
import itertools
import multiprocessing
import pickle
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import wire
from analytic import ROOM
from harness import Server, sc, wait_until

RATE_HZ = 60
BODIES = 20
ALLOWED_GROWTH = 1.1


def ticks():
    """Counts at RATE_HZ, and skips what it is too late for."""
    due = time.monotonic()
    for tick in itertools.count():
        yield tick
        due = max(due + 1 / RATE_HZ, time.monotonic())
        time.sleep(max(0, due - time.monotonic()))


def write_frames(file):
    frames = []
    for angle in np.linspace(0, 1.5, 24):
        depth, camera, _ = ROOM.frame((2.5 * np.sin(angle), 1.6, 2.5 * np.cos(angle)), (0, 0, 0))
        frames.append((depth.astype(np.float16), camera))
    file.write_bytes(pickle.dumps(frames))


def render(address, name, frames_file):
    """Runs in a process of its own until it is killed."""
    frames = pickle.loads(frames_file.read_bytes())
    with sc.connect(address) as client, client.session(name).stream() as stream:
        for tick in ticks():
            stream.send(*frames[tick % len(frames)])


def play(address, name, stop):
    """Steps and queries, with bodies that are replaced every second. Returns the steps taken."""
    rng = np.random.default_rng(1)
    with sc.connect(address) as client:
        room = client.session(name)
        for tick in ticks():
            if stop.is_set():
                return tick
            if tick % RATE_HZ == 0:
                room.remove_bodies(room.bodies().ids)
                room.add_bodies(sc.Sphere(0.05), rng.uniform((-1, 0.8, -1), (1, 1, 1), (BODIES, 3)))
            room.query_spheres(room.step(1 / RATE_HZ).positions, 0.05)


def soak(server, names, frames_file, seconds):
    """Returns the server's metrics second by second, the steps taken and the renderers killed."""

    def start_renderer(name):
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=render, args=(server.grpc, name, frames_file), daemon=True)
        process.start()
        return process

    renderers = {name: start_renderer(name) for name in names}
    victims, kills = itertools.cycle(names), 0
    samples, stop = [], threading.Event()
    with ThreadPoolExecutor(len(names)) as pool, contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: [process.kill() for process in renderers.values()])
        cleanup.callback(stop.set)
        client = server.connect()
        wait_until(lambda: all(client.session(name).describe().frame_id for name in names), 120)
        players = [pool.submit(play, server.grpc, name, stop) for name in names]
        end = time.monotonic() + seconds
        while time.monotonic() < end and not any(player.done() for player in players):
            time.sleep(1)
            samples.append(wire.metrics(server) | {"time": time.monotonic()})
            assert all(process.is_alive() for process in renderers.values()), "a renderer failed"
            if len(samples) % 5 == 0:
                name = next(victims)
                renderers[name].kill()
                renderers[name].join()
                renderers[name] = start_renderer(name)
                kills += 1
    return samples, sum(player.result() for player in players), kills


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--sessions", type=int, default=8)
    args = parser.parse_args()
    if args.seconds < 12 or args.sessions < 1:
        parser.error("needs at least 12 seconds and one session")

    names = [f"soak-{n}" for n in range(args.sessions)]
    with tempfile.TemporaryDirectory() as folder, Server(f"--state_dir={folder}/state") as server:
        frames_file = Path(folder, "frames")
        write_frames(frames_file)
        samples, steps, kills = soak(server, names, frames_file, args.seconds)
        status, log = server.stop(), server.log

    # The first quarter is left to scene memory, caches and the allocator to settle.
    quarter = len(samples) // 4
    first, last = samples[quarter], samples[-1]

    def rate(name):
        return (last[name] - first[name]) / (last["time"] - first["time"])

    resident = [sample["process_resident_memory_bytes"] / wire.MIB for sample in samples]
    medians = [statistics.median(resident[n * quarter : (n + 1) * quarter]) for n in range(4)]
    frames, cores = rate("splatcollide_frames_taken_total"), rate("process_cpu_seconds_total")
    step_rate = rate('splatcollide_call_latency_seconds_count{method="Step"}')
    print(f"{steps} steps, {last['splatcollide_frames_taken_total']:.0f} frames taken,", end=" ")
    print(f"{last['splatcollide_frames_dropped_total']:.0f} dropped, {kills} renderers killed")
    print("median resident MiB by quarter:", *(f"{median:.0f}" for median in medians))
    print(f"{frames:.0f} frames and {step_rate:.0f} steps a second took {cores:.2f} cores")
    print(f"sessions a core at {RATE_HZ} Hz: {min(frames, step_rate) / RATE_HZ / cores:.1f}")

    failed_calls = [n for n in last if "code=" in n and '"ok"' not in n and "canceled" not in n]
    assert not failed_calls, failed_calls
    assert status == 0 and " error " not in log, log
    assert last["splatcollide_streams"] <= len(names), "killed renderers' streams stayed open"
    assert medians[3] <= ALLOWED_GROWTH * medians[1], "memory grew"


if __name__ == "__main__":
    main()
