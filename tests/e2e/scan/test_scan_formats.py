"""Published formats on their way to the viewer."""

import urllib.request

import numpy as np
import pytest
from scipy.spatial import cKDTree
from splat_files import CENTER, SCALE, read_ply

from harness import BIN_DIR, ROOT
from splatcollide._play import serve_for_viewing

FIXTURES = ROOT / "tests/scan/fixtures"


@pytest.mark.parametrize("name", ["v3.sog", "v4.spz", "streamed/lod-meta.json", "v1", "scene.glb"])
def test_the_viewer_gets_a_ply_of_what_it_cannot_read(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATCOLLIDE_BIN_DIR", str(BIN_DIR))
    with serve_for_viewing(FIXTURES / name, "scene", "127.0.0.1:0", "127.0.0.1:0") as client:
        urllib.request.urlretrieve(f"{client.viewer_url}splats", tmp_path / "drawn.ply")
    drawn, source = read_ply(tmp_path / "drawn.ply"), read_ply(FIXTURES / "source.ply")
    turn = (-1, -1, 1) if name == "scene.glb" else 1
    distances, rows = cKDTree(drawn[:, CENTER]).query(source[:, CENTER] * turn)
    assert len(drawn) == len(source)
    assert distances.max() < 1e-3
    assert drawn[rows, SCALE] == pytest.approx(np.sort(source[:, SCALE]), abs=0.04)
    assert drawn[rows, 3:7] == pytest.approx(source[:, 3:7], abs=0.1)
