"""Several cameras in one session: sources, batches, backgrounds and excluded bodies."""

import asyncio

import grpc
import numpy as np
import pytest

import splatcollide.aio
from analytic import FLOOR, Ball, Scene, intrinsics, look_at
from harness import sc
from splatcollide.frames import encode_frame
from splatcollide.v1 import frames_pb2 as pb

SMALL = {"K": intrinsics(125, 160, 120), "width": 160, "height": 120}
# Three cameras at the origin, whose views do not overlap.
HEADINGS = np.array([(0, 0, 1), (1, 0, 0), (-1, 0, 0)])
CAMERAS = [sc.Camera.opencv(SMALL["K"], look_at((0, 0, 0), ahead)) for ahead in HEADINGS]


def wall(z):
    return np.full((120, 160), z, np.float32)


def distances(room):
    return room.raycast((0, 0, 0), HEADINGS).distance.tolist()


def near(*expected):
    return pytest.approx(expected, abs=0.01)


def test_a_stream_drops_no_frame_for_another_source(room):
    with room.stream() as stream:
        for i in range(3):
            stream.send(wall(2 + i), CAMERAS[i], source=f"camera {i}")
    assert distances(room) == near(2, 3, 4)
    assert (stream.frames_dropped, room.describe().frame_id) == (0, 3)


def test_the_server_keeps_the_newest_frame_of_each_source(server, room):
    """Without the client's own dropping: a quiet source amid the flood of a busy one."""
    requests = [
        encode_frame(room.name, wall(2), CAMERAS[0], None, {"source": "busy"}) for _ in range(200)
    ]
    requests[100] = encode_frame(room.name, wall(3), CAMERAS[1], None, {"source": "quiet"})
    with grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        stream = channel.stream_stream(
            "/splatcollide.v1.CollisionService/StreamFrames",
            response_deserializer=pb.StreamFramesResponse.FromString,
        )
        *_, last = stream(iter(requests), timeout=60)
    assert distances(room)[:2] == near(2, 3)
    assert last.frames_settled == 200 == last.frames_dropped + last.frame.frame_id


def test_a_stream_sends_every_source_again_to_a_session_that_was_lost(start_server):
    server = start_server()
    client = server.connect()
    with pytest.warns(sc.SessionWarning), client.session("room").stream() as stream:
        stream.send(wall(2), CAMERAS[0], source="a")
        stream.send(wall(3), CAMERAS[1], source="b")
        stream.flush()
        server.kill()
        server.start()
        stream.send(wall(4), CAMERAS[2], source="c")
    assert distances(client.session("room")) == near(2, 3, 4)


@pytest.mark.parametrize(
    "arrange",
    [list, np.stack, lambda images: np.stack(images)[..., None]],
    ids=["list", "CHW", "CHW1"],
)
def test_a_batch_pairs_images_with_cameras(room, arrange):
    alphas = [wall(1), wall(0), wall(1)]
    room.push_depth(arrange([wall(2), wall(3), wall(4)]), CAMERAS, arrange(alphas))
    assert distances(room) == near(2, np.inf, 4)


def test_batches_from_asyncio(server, room):
    async def send():
        async with splatcollide.aio.connect(server.grpc) as client:
            session = await client.session(room.name)
            await session.push_depth([wall(2)], CAMERAS[:1], source=["ahead"])
            async with session.stream() as stream:
                stream.send(np.stack([wall(3), wall(4)]), CAMERAS[1:])

    asyncio.run(send())
    assert distances(room) == near(2, 3, 4)


SINGULAR = sc.Camera.opencv(np.zeros((3, 3)), np.eye(4))


@pytest.mark.parametrize(
    ("depth", "camera", "options", "message"),
    [
        ([wall(2)] * 2, [CAMERAS[0], SINGULAR], {}, "frames row 1"),
        ([wall(2)] * 2, CAMERAS[:2], {"source": ["a", "a"]}, 'row 1: source is "a"'),
        ([wall(2)] * 2, CAMERAS[:2], {"source": ["1", ""]}, 'row 1: source is "1"'),
        ([wall(2)] * 2, CAMERAS[:2], {"source": "ab"}, "expected 2 names"),
        ([wall(2)] * 2, CAMERAS, {}, "depth has 2 images; expected 3"),
        (wall(2), CAMERAS, {}, r"depth has shape \(120, 160\)"),
        ([wall(2)] * 17, CAMERAS[:1] * 17, {}, "1 to 16 cameras"),
        ([], [], {}, "1 to 16 cameras"),
        (wall(2), CAMERAS[0], {"source": "é" * 33}, "source is .*66 bytes"),
        (wall(2), CAMERAS[0], {"source": "a\r\n"}, "control characters"),
        (wall(2), CAMERAS[0], {"source": 0}, "source is 0; expected text"),
        (wall(2), CAMERAS[0], {"background": "sky"}, "'empty', 'unknown'"),
        (wall(2), CAMERAS[0], {"exclude_bodies": [1.5]}, "exclude_bodies row 0"),
        (wall(2), CAMERAS[0], {"exclude_bodies": [1] * 16385}, "at most 16384"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_changes_nothing(room, depth, camera, options, message):
    with pytest.raises(sc.InvalidArgument, match=message):
        room.push_depth(depth, camera, **options)
    assert room.describe().frame_id == 0


def test_a_batch_counts_as_a_whole_against_the_pixel_limit(start_server):
    room = start_server(f"--max_frame_pixels={2 * 160 * 120}").connect().session("room")
    room.push_depth([wall(2)] * 2, CAMERAS[:2])
    with pytest.raises(sc.ResourceExhausted, match="max_frame_pixels"):
        room.push_depth([wall(2)] * 3, CAMERAS)


@pytest.mark.parametrize(("background", "distance"), [("empty", np.inf), ("unknown", 2)])
def test_only_an_empty_background_makes_memory_forget(room, background, distance):
    room.push_depth(wall(2), CAMERAS[0])
    for _ in range(30):
        room.push_depth(wall(2), CAMERAS[0], alpha=wall(0), background=background)
    assert distances(room)[:1] == near(distance)


def test_an_excluded_body_does_not_become_scenery(new_session, memory):
    frame = Scene([*FLOOR.solids, Ball((0, 0.6, 0), 0.2)]).frame((0, 2, 1), (0, 0.5, 0), **SMALL)

    def heights(exclude):
        room = new_session(memory=memory)
        ball, gone = room.add_bodies(sc.Sphere(0.2), [(0, 0.6, 0), (5, 5, 5)])
        room.remove_bodies(gone)
        with room.stream() as stream:
            stream.send(*frame, exclude_bodies=[ball, gone] if exclude else None)
        with pytest.raises(sc.NotFound, match="exclude_bodies row 0 is 3"):
            room.push_depth(*frame, exclude_bodies=3)
        return room.raycast([(0, 1, 0), (0.5, 1, 0)], (0, -1, 0)).point[:, 1].tolist()

    assert heights(exclude=False) == near(0.8, 0)
    assert heights(exclude=True) == near(0, 0)


def test_each_source_has_its_own_latest_frame(new_session):
    room = new_session(memory=False)
    room.push_depth(wall(2), CAMERAS[0], source="a")
    room.push_depth(wall(3), CAMERAS[1], source="b")
    assert distances(room) == near(2, 3, np.inf)
    room.push_depth(wall(4), CAMERAS[2], source="a")
    assert distances(room) == near(np.inf, 3, 4)


def test_a_silent_source_expires_or_is_displaced(new_session):
    tiny = (
        np.full((4, 4), 9, np.float32),
        sc.Camera.opencv(np.eye(3), look_at((0, 50, 0), (1, 50, 0))),
    )
    for sources in (["busy"] * 240, [f"new {i}" for i in range(16)]):
        room = new_session(memory=False)
        room.push_depth(wall(2), CAMERAS[0], source="silent")
        for source in sources[:-1]:
            room.push_depth(*tiny, source=source)
        assert distances(room)[:1] == near(2)
        room.push_depth(*tiny, source=sources[-1])
        assert distances(room)[:1] == near(np.inf)


def test_a_batch_is_one_frame_that_no_query_sees_half_of(client, new_name, new_session):
    room = new_session(memory=False)
    assert room.push_depth([wall(2)] * 3, CAMERAS).frame_id == 1
    with room.stream() as stream:
        for z in [3, 4, 5] * 10:
            stream.send([wall(z)] * 3, CAMERAS)
            first, *others = distances(room)
            assert others == near(first, first)
    room.push_depth(wall(7), CAMERAS[1], source="1")
    assert distances(room) == near(5, 7, 5)
    assert distances(client.restore(new_name(), room.snapshot())) == near(5, 7, 5)


def test_clearing_spares_the_latest_frames_unless_asked(new_session, memory):
    room = new_session(memory=memory)
    room.push_depth([wall(2), wall(3), wall(4)], CAMERAS)
    room.clear_memory()
    assert distances(room) == near(2, 3, 4)
    room.clear_memory([(2, -1, -1), (4, 1, 1)], latest_frames=True)
    assert distances(room) == near(2, np.inf, 4)
    room.clear_memory(latest_frames=True)
    assert room.query_points(HEADINGS).state.tolist() == [sc.State.UNKNOWN] * 3


def test_two_cameras_on_one_stream_show_a_new_object_without_flicker(room):
    eyes = {"left": (-1, 1.5, 2), "right": (1, 1.5, 2)}
    with_ball = Scene([*FLOOR.solids, Ball((0, 0.5, 0), 0.2)])
    empty = {name: FLOOR.frame(eye, (0, 0, 0), **SMALL) for name, eye in eyes.items()}
    # Only the left camera faces the ball.
    seeing = with_ball.frame(eyes["left"], (0, 0, 0), **SMALL)
    away = FLOOR.frame(eyes["right"], (4, 0, 2), **SMALL)
    with room.stream() as stream:
        for name, frame in [*empty.items()] * 10:
            stream.send(*frame, source=name)
            stream.flush()
        for name, frame in [("left", seeing), ("right", away)] * 15:
            stream.send(*frame, source=name)
            stream.flush()
            if room.describe().frame_id > 21:
                assert room.query_spheres((0, 0.72, 0), 0.05).collision[0]
