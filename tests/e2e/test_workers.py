"""Worker processes: a forked one is told at once what to do instead."""

import pickle
import sys

import pytest

from harness import BIN_DIR, run

FORKS = """
import os, signal, sys
import numpy as np
import splatcollide as sc

def in_a_child(*calls):
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        return
    signal.alarm(60)
    for call in calls:
        try:
            call()
            print("done", flush=True)
        except sc.FailedPrecondition as error:
            print("told" if 'get_context("spawn")' in str(error) else error, flush=True)
    os._exit(0)

def own_client():
    sc.connect(sys.argv[1]).list_sessions()

in_a_child(own_client)
frame = np.ones((4, 4)), sc.Camera.opencv(np.eye(3), np.eye(4))
with sc.serve() as client:
    room = client.session("room")
    with room.stream() as stream, room.watch() as watch:
        in_a_child(room.step, own_client, sc.serve, lambda: next(watch))
        in_a_child(lambda: stream.send(*frame), stream.flush)
        in_a_child(watch.close, stream.close, client.close)
        stream.send(*frame)
        assert room.step().tick == 1 and any(update.tick == 1 for update in watch)
"""


def test_a_forked_worker_is_refused_and_leaves_its_parent_alone(server):
    said = run(sys.executable, "-c", FORKS, server.grpc, SPLATCOLLIDE_BIN_DIR=str(BIN_DIR))
    assert said.split() == ["done"] + ["told"] * 6 + ["done"] * 3


def test_a_handle_says_why_it_cannot_be_sent_to_a_worker(client, room):
    for handle in (client, room):
        with pytest.raises(TypeError, match="connect there"):
            pickle.dumps(handle)
