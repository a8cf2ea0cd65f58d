"""The `splatcollide` command, the demo and the example."""

import json
import re
import signal
import struct
import subprocess
import sys
import types
import urllib.request
import zlib

import numpy as np
import pytest

from analytic import ROOM, K, Plane, Scene, look_at
from harness import EXAMPLES, environment, recording, run_cli, sc
from splatcollide import cli

FREE_PORTS = ["--grpc=127.0.0.1:0", "--http=127.0.0.1:0"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A recording of the analytic room, in millimetres."""
    folder = tmp_path_factory.mktemp("recordings") / "a room"
    (folder / "views").mkdir(parents=True)
    (folder / "scene.json").write_text('{"gravity": [0, -1, 0], "depth_scale": 0.001}')
    for number, eye in enumerate([(1.2, 2.2, 1.8), (-1.4, 2.2, 1.5)]):
        viewmat = look_at(eye, (0, 0, -0.3))
        depth = np.round(1000 * ROOM.render(viewmat).clip(0, 65.535)).astype(np.uint16)
        np.savez(folder / f"views/{number}.npz", depth=depth, K=K, viewmat=viewmat)
    return folder


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    return lambda *args: (cli.main([str(arg) for arg in args]), "".join(capsys.readouterr()))


def test_replay_inspect_snapshot_restore_and_export(start_server, command, folder, tmp_path):
    server = start_server()

    def run(*args):
        status, output = command(*args, f"--grpc={server.grpc}")
        assert status == 0, output
        return output

    assert "2/2 views" in run("replay", folder)
    shown = run("inspect")
    assert all(words in shown for words in ("'a room'", "valid pixels", "depth range", "bounds"))
    run("snapshot", "room.snap")
    run("restore", "copy", "room.snap")
    run("restore", "room.snap", "--session=copy", "--replace")
    (found,) = json.loads(run("inspect", "copy", "--json"))
    assert (found["frame"]["frame_id"], found["session"]["settings"]["thickness"]) == (2, None)

    copy = server.connect().session("copy", create=False)
    assert copy.raycast((-0.6, 2, -0.5), (0, -1, 0)).distance[0] == pytest.approx(1.5, abs=0.01)
    run("export", "copy", "room.GLB")
    run("export", "--session", "copy", "room.ply")
    assert (tmp_path / "room.GLB").read_bytes() == copy.export_mesh().to_glb()
    assert (tmp_path / "room.ply").read_bytes() == copy.export_mesh().to_ply()

    np.savez(tmp_path / "gl.npz", depth=np.full((48, 64), 0.98), K=K, viewmat=np.eye(4))
    assert re.search("warning .*encoding", run("inspect", "gl.npz"))
    assert "warning" not in run("inspect", "gl.npz", "--encoding=gl", "--near=0.1", "--far=100")
    assert "2.142 to 5.09" in run("inspect", folder / "views/0.npz")
    assert [info.name for info in server.connect().list_sessions()] == ["a room", "copy"]


def test_failures_are_one_line_and_keep_the_earlier_file(server, command, room, folder, tmp_path):
    (tmp_path / "kept.glb").write_text("earlier")
    (tmp_path / "whole").write_bytes(room.snapshot())
    for args, words in [
        (["replay", tmp_path], "not a recording"),
        (["replay", folder, "--premultiplied", f"--session={room.name}"], r"0\.npz: .*alpha"),
        (["inspect", "nowhere"], "nowhere"),
        (["export", room.name, "kept.glb"], "no surface"),
        (["export", room.name, "room.obj"], r"\.glb or \.ply"),
        (["snapshot", room.name, "absent/file"], "No such file.*absent/file"),
        (["restore", "other", "kept.glb"], "snapshot"),
        (["restore", room.name, "whole"], "--replace"),
    ]:
        status, output = command(*args, f"--grpc={server.grpc}")
        assert status == 1
        assert re.fullmatch(f"splatcollide: .*{words}.*\n", output)
    assert (tmp_path / "kept.glb").read_text() == "earlier"


def test_the_command_takes_a_token(start_server, tmp_path):
    token = "a-token-for-this-test-only"
    (tmp_path / "tokens").write_text(f"# Operators\n{token}\n")
    address = "--grpc=" + start_server(f"--token_file={tmp_path}/tokens").grpc
    assert "token" in run_cli("inspect", address).stderr
    assert run_cli("inspect", address, f"--token-file={tmp_path}/tokens").returncode == 0
    assert run_cli("inspect", address, env=environment(SPLATCOLLIDE_TOKEN=token)).returncode == 0


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -1, 0), (0.6, 0, -0.8)])
def test_export_in_the_axes_and_metres_of_gltf(server, client, new_name, tmp_path, up):
    # A floor 3 m wide and 2 m below the camera, in centimetres.
    room = client.session(new_name(), units_per_meter=100, gravity=-981 * np.array(up))
    forward = -np.array(up, float)
    right = np.cross(forward, (0.0, 1, 0) if up[1] == 0 else (1.0, 0, 0))
    viewmat = np.eye(4)
    viewmat[:3, :3] = right, np.cross(forward, right), forward
    camera = sc.Camera.gsplat([[160, 0, 120], [0, 160, 120], [0, 0, 1]], viewmat)
    room.push_depth(np.full((240, 240), 200, "f4"), camera)
    path = tmp_path / "floor.ply"
    flags = ["--y_up", "--max_error=1", f"--grpc={server.grpc}"]
    assert cli.main(["export", room.name, str(path), *flags]) == 0
    header, _, body = path.read_bytes().partition(b"end_header\n")
    count = int(re.search(rb"vertex (\d+)", header)[1])
    vertices = np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3)
    corners = vertices[np.frombuffer(body, "u1, 3<i4", offset=12 * count)["f1"]]
    assert vertices[:, 1] == pytest.approx(-2, abs=0.01)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 1] / 2
    assert areas.sum() == pytest.approx(9, rel=0.05)
    assert len(corners) < len(room.export_mesh().triangles) / 5
    room.close()


def demo_command(tmp_path, *args):
    return [
        sys.executable,
        EXAMPLES / "demo.py",
        *FREE_PORTS,
        f"--picture={tmp_path}/demo.png",
        *args,
    ]


def resting_places(output):
    places = re.findall(r"came to rest at \((.*)\)", output)
    return np.array([place.split(",") for place in places], float)


def check_picture(path):
    data = path.read_bytes()
    width, height = struct.unpack(">II", data[16:24])
    rows = np.frombuffer(zlib.decompress(data[41:-16]), np.uint8).reshape(height, 1 + 3 * width)
    red, green, blue = rows[:, 1:].reshape(-1, 3).T
    assert (green > 60).mean() > 0.2, "the surface is missing"
    assert ((red > 200) & (green < 100) & (blue < 100)).sum() > 30, "the first ball is missing"


def test_the_demo_scans_its_room_and_serves_until_interrupted(tmp_path):
    output = ""
    with subprocess.Popen(demo_command(tmp_path), stdout=subprocess.PIPE, text=True) as demo:
        try:
            for line in demo.stdout:
                output += line
                if "Ctrl-C" in line:
                    break
            address = re.search(r"gRPC on (\S+)", output)[1]
            with sc.connect(address) as client:
                info = client.session("demo", create=False).describe()
            assert (info.clock_running, info.body_count) == (True, 5)
            site = re.search(r"Viewer: +(http://[^/]+)/\?session=demo", output)[1]
            with urllib.request.urlopen(f"{site}/splats", timeout=60) as splats:
                assert splats.read(3) == b"ply"
            with urllib.request.urlopen(re.search(r"Game: +(\S+)", output)[1], timeout=60) as game:
                assert b"game.js" in game.read()
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0
    with sc.connect(address, reconnect_timeout=0) as client, pytest.raises(sc.Unavailable):
        client.list_sessions()
    heights = resting_places(output)[:, 1]
    assert len(heights) == 5 and heights.min() > 0.07, output
    check_picture(tmp_path / "demo.png")


@pytest.mark.parametrize("name", ["analytic", "playbot", "cabinet"])
def test_the_demo_on_a_recording(tmp_path, folder, name):
    scene = sc.Recording(folder) if name == "analytic" else recording(name)
    output = subprocess.check_output(demo_command(tmp_path, scene.folder, "--seconds=0"), text=True)
    places = resting_places(output)
    assert len(places) == (len(scene.drops) or 5), output
    if name == "analytic":
        radius = float(re.search(r"radius ([\d.]+\d)", output)[1])
        assert ROOM.distance(places) == pytest.approx([radius] * 5, abs=0.01)
    check_picture(tmp_path / "demo.png")


def test_the_demo_names_a_bad_scene(tmp_path):
    (tmp_path / "text.ply").write_text("not splats")
    for scene, words in [
        ("absent", "does not exist"),
        ("text.ply", "could not scan"),
        ("", "views"),
    ]:
        done = subprocess.run(
            demo_command(tmp_path, tmp_path / scene), capture_output=True, text=True
        )
        assert (done.returncode, "Traceback" in done.stderr) == (1, False)
        assert words in done.stderr


def test_the_gsplat_example_with_stand_ins(server, new_name, monkeypatch, capsys):
    class Tensor(np.ndarray):
        def half(self):
            return self.astype(np.float16)

    def rasterization(*args, sh_degree, render_mode):
        viewmats, Ks, width, height = args[5:]
        k = Ks[0] - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]
        depth = Scene([Plane((0, 0, 1))]).render(viewmats[0], k, width, height)[None, ..., None]
        render = np.concatenate([np.zeros_like(depth)] * 3 + [depth], -1)
        return render.view(Tensor), np.ones_like(depth).view(Tensor), {}

    splats = dict.fromkeys(["means", "quats", "scales", "opacities", "sh0"], 0)
    torch = types.SimpleNamespace(
        load=lambda *args, **options: {"splats": splats},
        tensor=lambda values, device: np.array(values),
        exp=np.exp,
        sigmoid=np.exp,
        no_grad=np.errstate,
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "gsplat", types.SimpleNamespace(rasterization=rasterization))
    flags = [f"--grpc={server.grpc}", f"--session={new_name()}", "--frames=15"]
    monkeypatch.setattr(sys, "argv", ["gsplat_loop.py", "x.pt", *flags, "--drop", "0", "0", "0.06"])
    import gsplat_loop

    gsplat_loop.main()
    height = re.search(r"ball 1 is at \[.* (\S+) *\]", capsys.readouterr().out)[1]
    assert float(height) == pytest.approx(0.05, abs=0.007)
