"""Recordings as people write and save them."""

import numpy as np
import pytest

import splatcollide as sc

SCENE = '{"gravity": [0, 0, -2], "pixel_center": 0.5, "depth_scale": 1e-3}'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "views").mkdir()
    for number in (10, 9):
        depth = np.full((2, 2), number, np.uint16)
        np.savez(tmp_path / f"views/{number}.npz", depth=depth, K=np.eye(3), viewmat=np.eye(4))
    (tmp_path / "views/._9.npz").write_bytes(b"left by macOS")
    return tmp_path


def test_views_come_in_number_order_and_need_no_scene_file(folder):
    recording = sc.Recording(folder)
    assert [view.depth[0, 0] for view in recording] == [9, 10]
    assert (recording.gravity, recording[0].camera.model) == (None, "opencv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scene_file_in_any_unicode_encoding(folder, encoding):
    (folder / "scene.json").write_bytes((SCENE + "\r\n").encode(encoding))
    recording = sc.Recording(folder)
    assert recording.acceleration(10) == pytest.approx([0, 0, -98.1])
    assert (recording[0].camera.model, recording[0].options) == ("gsplat", {"scale": 0.001})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"gravity": [0, 0, -1],\n}', "line 2"),
        ("[]", "expected an object"),
        ('{"gravity": [0, 0]}', "gravity is .0, 0.; expected a list of 3"),
        ('{"gravity": [0, 0, 0]}', "gravity is zero"),
        ('{"gravity": [0, NaN, 1]}', "gravity is NaN"),
        ('{"depth_scale": "0,001"}', 'depth_scale is "0,001"'),
        ('{"depthScale": 0.001}', "spelt 'depth_scale'"),
        ('{"pixel_center": 1}', "expected 0 or 0.5"),
        ('{"drops": [{"start": [0, 0, 1], "view": 2}]}', r"drops\[0\].view is 2"),
    ],
)
def test_a_bad_scene_file_names_the_cause(folder, text, words):
    (folder / "scene.json").write_text(text)
    with pytest.raises(sc.InvalidArgument, match=f"scene.json: .*{words}"):
        sc.Recording(folder)


def test_a_bad_view_is_named(folder):
    whole = (folder / "views/9.npz").read_bytes()
    (folder / "views/9.npz").write_bytes(whole[:-30])
    np.savez(folder / "views/10.npz", depth=np.ones((2, 2)), K=np.eye(3))
    with pytest.raises(sc.InvalidArgument, match=r"9\.npz is not a whole"):
        sc.Recording(folder)[0]
    with pytest.raises(sc.InvalidArgument, match=r"10\.npz has no array 'viewmat'"):
        sc.Recording(folder)[1]
    with pytest.raises(sc.NotFound, match="not a recording"):
        sc.Recording(folder / "views")
