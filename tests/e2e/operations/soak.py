"""Streams to several sessions and steps them at 60 Hz while their renderers are killed mid-stream.

Beside them it offers heaps and oversized bodies, and it restarts the server. It fails on any
unexpected error or lost state, or if the server's memory grows. Run it from a built checkout:
    python3 tests/e2e/operations/soak.py --seconds 600
"""

import argparse
import contextlib
import itertools
import multiprocessing
import pickle
import sys
import tempfile
import threading
import time
import warnings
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
SESSION_MIB = 192
RESTARTS = 3  # All in the first quarter, since a restart would hide growth of memory.
PATIENT = {"timeout": 120, "reconnect_timeout": 120}

warnings.simplefilter("ignore", sc.SessionWarning)  # Each restart gives one.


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
    with sc.connect(address, **PATIENT) as client, client.session(name).stream() as stream:
        for tick in ticks():
            stream.send(*frames[tick % len(frames)])


def play(address, name, stop):
    """Steps and queries, with bodies that are replaced every second. Returns the steps taken."""
    rng = np.random.default_rng(1)
    with sc.connect(address, **PATIENT) as client:
        room = client.session(name)
        for tick in ticks():
            if stop.is_set():
                return tick
            if tick % RATE_HZ == 0:
                room.remove_bodies(room.bodies().ids)
                room.add_bodies(sc.Sphere(0.05), rng.uniform((-1, 0.8, -1), (1, 1, 1), (BODIES, 3)))
            stepped = room.step(1 / RATE_HZ)
            assert stepped.tick == tick + 1, "a step was lost or applied twice"
            room.query_spheres(stepped.positions, 0.05)


def overload(address, frames_file, stop):
    """Asks for steps that fit neither memory nor time. Returns how many were refused."""
    frame = pickle.loads(frames_file.read_bytes())[0]
    lump = sc.Compound([sc.Box(0.1)] * 256)
    loads = [(sc.Sphere(0.1), 40_000, {}), (sc.Box(15), 20_000, {"mask": 0}), (lump, 100, {})]
    with (
        sc.connect(address, **PATIENT) as client,
        sc.connect(address, timeout=1, reconnect_timeout=0) as hasty,
    ):
        room = client.session("overload")
        room.push_depth(*frame)
        for refused, (shape, count, properties) in enumerate(itertools.cycle(loads)):
            if stop.wait(4):
                return refused
            ids = room.add_bodies(shape, np.zeros((count, 3)), **properties)
            with contextlib.suppress(sc.ResourceExhausted, sc.DeadlineExceeded, sc.Unavailable):
                hasty.session("overload").step(1 / RATE_HZ, 600)
            info = room.describe()
            assert (info.tick, info.body_count) == (0, count), "a step that failed left a trace"
            room.remove_bodies(ids)


def soak(server, names, frames_file, seconds, calm):
    """Returns the server's metrics second by second, and counts of what was done to it."""

    def start_renderer(name):
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=render, args=(server.grpc, name, frames_file), daemon=True)
        process.start()
        return process

    renderers = {name: start_renderer(name) for name in names}
    victims, kills = itertools.cycle(names), 0
    samples, stop = [], threading.Event()
    with ThreadPoolExecutor(len(names) + 1) as pool, contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: [process.kill() for process in renderers.values()])
        cleanup.callback(stop.set)
        client = server.connect()
        wait_until(lambda: all(client.session(name).describe().frame_id for name in names), 120)
        players = [pool.submit(play, server.grpc, name, stop) for name in names]
        overloads = [] if calm else [pool.submit(overload, server.grpc, frames_file, stop)]
        start, restarts = time.monotonic(), 0
        while (share := (time.monotonic() - start) / seconds) < 1:
            if any(task.done() for task in players + overloads):
                break
            if not calm and restarts < RESTARTS and 4 * share > (restarts + 1) / (RESTARTS + 1):
                assert server.stop() == 0, server.log
                server.start()
                restarts += 1
            time.sleep(1)
            samples.append(wire.metrics(server) | {"time": time.monotonic()})
            assert all(process.is_alive() for process in renderers.values()), "a renderer failed"
            if len(samples) % 5 == 0:
                name = next(victims)
                renderers[name].kill()
                renderers[name].join()
                renderers[name] = start_renderer(name)
                kills += 1
    return samples, {
        "steps taken": sum(player.result() for player in players),
        "steps refused": sum(task.result() for task in overloads),
        "renderers killed": kills,
        "restarts": restarts,
    }


def floors_mib(samples, metric):
    """One for each quarter. A leak raises it; the peaks above it come and go with the overload."""
    quarter, values = len(samples) // 4, [sample[metric] / wire.MIB for sample in samples]
    return [np.quantile(values[n * quarter : (n + 1) * quarter], 0.25) for n in range(4)]


def print_capacity(first, last):
    def rate(name):
        return (last[name] - first[name]) / (last["time"] - first["time"])

    frames, cores = rate("splatcollide_frames_taken_total"), rate("process_cpu_seconds_total")
    step_rate = rate('splatcollide_call_latency_seconds_count{method="Step"}')
    print(f"{frames:.0f} frames and {step_rate:.0f} steps a second took {cores:.2f} cores")
    print(f"sessions a core at {RATE_HZ} Hz: {min(frames, step_rate) / RATE_HZ / cores:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--sessions", type=int, default=8)
    parser.add_argument("--calm", action="store_true", help="no overload and no restarts")
    args = parser.parse_args()
    if args.seconds < 12 or args.sessions < 1:
        parser.error("needs at least 12 seconds and one session")

    names = [f"soak-{n}" for n in range(args.sessions)]
    limits = [] if args.calm else [f"--max_session_bytes={SESSION_MIB}MiB"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(f"--state_dir={folder}/state", *limits) as server,
    ):
        frames_file = Path(folder, "frames")
        write_frames(frames_file)
        samples, counts = soak(server, names, frames_file, args.seconds, args.calm)
        status, log = server.stop(), server.log

    quarter, last = len(samples) // 4, samples[-1]
    floors = floors_mib(samples, "process_resident_memory_bytes")
    counted = floors_mib(samples, "splatcollide_memory_bytes")
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    print("resident MiB by quarter (lower quartile):", *(f"{floor:.0f}" for floor in floors))
    print("of which sessions hold:", *(f"{floor:.0f}" for floor in counted))
    if args.calm:
        # The first quarter is left to scene memory, caches and the allocator to settle.
        print_capacity(samples[quarter], last)

    expected = ["ok", "canceled"]
    if not args.calm:  # Overload gives the first two; a handle that outlives a restart, the last.
        expected += ["resource_exhausted", "deadline_exceeded", "aborted"]
    codes = {name for sample in samples for name in sample if "code=" in name}
    failed_calls = [name for name in codes if not any(f'"{code}"' in name for code in expected)]
    assert not failed_calls, failed_calls
    assert not any(sample["splatcollide_load_failures_total"] for sample in samples)
    assert status == 0 and " error " not in log, log
    assert last["splatcollide_streams"] <= len(names), "killed renderers' streams stayed open"
    assert floors[3] <= ALLOWED_GROWTH * floors[1], "memory grew"


if __name__ == "__main__":
    main()
