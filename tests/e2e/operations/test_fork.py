"""Forks behind the proxy of deploy/, which places each by its own name."""

from analytic import ORIGIN_CAMERA, wall
from cluster import Cluster
from harness import sc


def test_forks_work_on_whichever_server_they_land(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start()
        client = cluster.enter_context(sc.connect(cluster.grpc))
        level = client.session("level", gravity=(0, 0, 9.81))
        level.push_depth(wall(5), ORIGIN_CAMERA)
        level.add_body(sc.Box(0.1), (0, 0, 4), rotation=(0.1, 0.2, 0.3, 1))
        forks = [level.fork(f"player {n}") for n in range(12)]

        held = [cluster.held_by(pod) for pod in range(3)]
        assert sorted(name for some in held for name in some) == sorted(
            session.name for session in (level, *forks)
        )
        assert all(some - {"level"} for some in held), "some forks should land on each server"
        future = level.step(1 / 60, 60).positions.tobytes()
        for fork in forks:
            joined = client.session(fork.name, create=False)
            assert joined.step(1 / 60, 60).positions.tobytes() == future
            assert level.fork(fork.name, replace=True).step().tick == 61
