"""Sessions that share a surface, and players that share a session, on real servers."""

import numpy as np
import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from cluster import Cluster
from harness import BIN_DIR, run, sc, wait_until


def test_forks_share_resident_memory_also_after_a_restart(start_server, tmp_path):
    server = start_server(f"--state_dir={tmp_path}")
    room = server.connect().session("level")
    room.push_depth(wall(), ORIGIN_CAMERA)
    room.save()
    server.stop()
    server.start()
    one = wire.memory_bytes(server)
    room = server.connect().session("level", create=False)
    assert 64 * room.describe().memory.bytes > one, "or else copies would go unnoticed"

    for number in range(64):
        room.fork(f"player{number}")
    assert wire.memory_bytes(server) < 1.5 * one
    server.stop()
    server.start()
    assert wire.metrics(server)["splatcollide_sessions"] == 65
    wait_until(lambda: wire.memory_bytes(server) < 1.5 * one, what="the forks sharing memory")


def test_the_cpp_client_forks_through_the_proxy(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start()
        flags = "--gtest_filter=*Proxy*", "--gtest_also_run_disabled_tests"
        output = run(BIN_DIR / "client_test", *flags, SPLATCOLLIDE_TEST_SERVER=cluster.grpc)
        assert "[  PASSED  ] 1 test" in output
        counts = [wire.metrics(server)["splatcollide_sessions"] for server in cluster.servers]
        assert sum(counts) == 13
        assert max(counts) < 13


def test_a_players_bodies_are_its_own_after_a_restart(start_server, tmp_path):
    (tmp_path / "tokens").write_text("host\nann play\nbob play\n")
    server = start_server(f"--token_file={tmp_path}/tokens", f"--state_dir={tmp_path}/state")
    server.connect(token="host").session("game")
    ball = server.connect(token="ann").session("game").add_body(sc.Sphere(0.1), np.zeros(3))
    server.stop()
    (tmp_path / "tokens").write_text("bob play\nhost\nann prefix=g play\n")
    server.start()

    with pytest.raises(sc.PermissionDenied, match="not added with this token"):
        server.connect(token="bob").session("game").remove_bodies(ball)
    server.connect(token="ann").session("game").remove_bodies(ball)


@pytest.mark.parametrize("line", ["s3cret play read-only", "play"])
def test_a_token_for_play_is_stated_plainly(tmp_path, line):
    (tmp_path / "tokens").write_text(line)
    result = wire.run_server(f"--token_file={tmp_path}/tokens")
    assert result.returncode != 0
    assert "line 1" in result.stderr


def test_a_million_triangles_fit_the_default_limits(start_server):
    server = start_server()
    room = server.connect().session("level")
    corners = np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0]], np.float32)
    x, z = np.divmod(np.arange(1_000_000, dtype=np.float32), 1000)
    vertices = (np.stack([x, 0 * x, z], axis=1)[:, None] + corners).reshape(-1, 3)
    mesh = sc.TriangleMesh(vertices, np.arange(3_000_000).reshape(-1, 3))
    room.add_body(mesh, np.zeros(3), kind="static")
    hits = room.raycast([999.2, 2, 999.2], [0, -1, 0], 5, include_bodies=True)
    assert hits.distance[0] == pytest.approx(2)
    assert wire.metrics(server)["splatcollide_memory_bytes"] > vertices.nbytes
