"""Round trips from Python beside an empty RPC, while another process streams frames at 60 Hz."""

import argparse
import itertools
import multiprocessing
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import grpc

from analytic import ROOM
from harness import Server, sc
from splatcollide.v1.bodies_pb2 import StepRequest
from splatcollide.v1.queries_pb2 import QueryRequest

ROWS = 10
FRAME_SECONDS = 1 / 60
CALLS_PER_TURN = 20  # The calls take turns, so that a noisy moment falls on all of them.


def stream_frames(address, started, stop, results):
    """A renderer whose camera keeps moving. It reports what each `send` cost its loop."""
    views = [ROOM.frame((1 + np.cos(a), 1.6, 2 + np.sin(a)), (0, 0, -0.5)) for a in range(12)]
    frames = [(depth.astype(np.float16), camera) for depth, camera, _ in views]
    costs = []
    with sc.connect(address) as client, client.session("latency").stream() as stream:
        due = time.perf_counter()
        for frame in itertools.cycle(frames):
            begun = time.perf_counter()
            stream.send(*frame)
            costs.append(time.perf_counter() - begun)
            if len(costs) == len(frames):
                stream.flush()
                started.set()
            due += FRAME_SECONDS
            if stop.wait(max(0, due - time.perf_counter())):
                break
    results.put((costs[len(frames) :], stream.frames_dropped))


def measure(calls, seconds):
    times = {name: [] for name in calls}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for name, call in calls.items():
            for _ in range(CALLS_PER_TURN):
                begun = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - begun)
    return times


def round_trips(server, seconds):
    room = server.connect().session("latency")
    centers = np.c_[np.linspace(-1.5, 1.2, ROWS), np.full(ROWS, 0.1), np.full(ROWS, 0.3)]
    room.add_bodies(sc.Sphere(0.1), centers, can_sleep=False)
    with grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        # No message is built or parsed for it, and the server only looks up its health.
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        # With the request packed beforehand and the reply unread, these time the service alone.
        query, step = (
            channel.unary_unary(f"/splatcollide.v1.CollisionService/{name}")
            for name in ("Query", "Step")
        )
        spheres = {"centers": {"values": centers.ravel()}, "radii": {"values": [0.1]}}
        common = {"session": room.name, "form": "ARRAY_FORM_PACKED"}
        packed_query = QueryRequest(shapes=[{"spheres": spheres}], **common).SerializeToString()
        packed_step = StepRequest(dt=FRAME_SECONDS, **common).SerializeToString()
        calls = {
            "empty RPC": lambda: check(b"", timeout=30),
            f"query, {ROWS} spheres, as bytes": lambda: query(packed_query, timeout=30),
            f"step, {ROWS} awake bodies, as bytes": lambda: step(packed_step, timeout=30),
            f"query, {ROWS} spheres, as arrays": lambda: room.query_spheres(centers, 0.1),
            f"step, {ROWS} awake bodies, as arrays": lambda: room.step(FRAME_SECONDS),
        }
        measure(calls, 0.3)
        return measure(calls, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    started, stop, results = context.Event(), context.Event(), context.Queue()
    with Server() as server:
        renderer = context.Process(target=stream_frames, args=(server.grpc, started, stop, results))
        renderer.start()
        try:
            if not started.wait(120):
                sys.exit("the renderer did not start")
            times = round_trips(server, args.seconds)
        finally:
            stop.set()
        sends, dropped = results.get(timeout=60)
        renderer.join()

    empty = np.median(times["empty RPC"])
    print("| from Python, with frames at 60 Hz | median | p99 | median / empty RPC |")
    print("|---|---:|---:|---:|")
    for name, samples in (times | {"`stream.send`, 640x480 float16": sends}).items():
        median, p99 = np.percentile(samples, (50, 99))
        ratio = f"{median / empty:.2f}" if name in times else ""
        print(f"| {name} | {median * 1e6:.0f} µs | {p99 * 1e6:.0f} µs | {ratio} |")
    print(f"\n{len(sends)} frames were sent, and {dropped} dropped.")


if __name__ == "__main__":
    main()
