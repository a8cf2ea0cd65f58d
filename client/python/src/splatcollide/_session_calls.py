"""Plans for sessions as a whole, their frames and their surface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _arrays as arrays
from . import _plans
from ._arrays import PACKED, ArrayLike, Floats
from ._plans import Endpoint, Plan, SessionLink
from .camera import Camera
from .errors import InvalidArgument, NotFound
from .frames import Frame, FrameOptions, FrameReport, encode_frame, read_frame, read_report
from .info import SessionInfo, SettingOptions, read_info, write_settings
from .mesh import Mesh, SurfaceChanges, read_mesh
from .results import Ground
from .v1 import frames_pb2, surface_pb2
from .v1 import sessions_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CHUNK_BYTES = 1 << 20


def join(self: SessionLink, create: bool, options: SettingOptions) -> Plan[None]:
    self._may_create = create
    self._stated = write_settings(options)
    self._adopt((yield from self._open(self._stated, create)).info)


def restore(self: SessionLink, snapshot: bytes, replace: bool) -> Plan[None]:
    if not isinstance(snapshot, (bytes, bytearray, memoryview)):
        raise InvalidArgument(f"snapshot is a {type(snapshot).__name__}; expected bytes")
    data = bytes(snapshot)
    pieces = (
        pb.RestoreSessionRequest(
            session=self.name, chunk=data[start : start + _CHUNK_BYTES], replace=replace
        )
        for start in range(0, max(len(data), 1), _CHUNK_BYTES)
    )
    self._adopt((yield from self._call_once(pb.RestoreSessionResponse, pieces)).info)


def fork(self: SessionLink, copy: SessionLink, replace: bool) -> Plan[None]:
    copy._stated.CopyFrom(self._stated)
    request = pb.ForkSessionRequest(
        session=copy.name,
        source=self.name,
        source_instance_id=self._instance_id,
        replace=bool(replace),
        request_id=_plans.request_id(None),
    )
    try:
        reply = yield from self._endpoint._retried(
            pb.ForkSessionResponse, request, copy._routing, []
        )
    except NotFound:
        reply = None
    if reply is not None:
        copy._adopt(reply.info)
    else:
        # A proxy chooses the server by the new name, and that one need not hold the source.
        yield from restore(copy, (yield from snapshot(self)), bool(replace))


def list_sessions(self: Endpoint) -> Plan[list[SessionInfo]]:
    """Every session that the token may read, in order of name."""
    reply = yield from self._call(pb.ListSessionsResponse, pb.ListSessionsRequest())
    return [read_info(info) for info in reply.sessions]


def reopen(self: SessionLink) -> Plan[SessionInfo]:
    """After `SessionLost`: creates or joins the session, with the settings stated so far."""
    reply = yield from self._open(self._stated, create=True)
    self._adopt(reply.info)
    return read_info(reply.info)


def configure(self: SessionLink, **settings: Unpack[SettingOptions]) -> Plan[SessionInfo]:
    """Changes the stated settings and leaves the rest."""
    request = pb.ConfigureSessionRequest(session=self.name, settings=write_settings(settings))
    reply = yield from self._call(pb.ConfigureSessionResponse, request)
    self._remember(request.settings)
    return read_info(reply.info)


def describe(self: SessionLink) -> Plan[SessionInfo]:
    """The session's settings and counters."""
    request = pb.DescribeSessionRequest(session=self.name)
    return read_info((yield from self._call(pb.DescribeSessionResponse, request)).info)


def close(self: SessionLink, *, keep_saved: bool = False) -> Plan[None]:
    """Ends the session for all its clients, and deletes its saved copy unless told to keep it."""
    request = pb.CloseSessionRequest(session=self.name, keep_saved=keep_saved)
    yield from self._call_once(pb.CloseSessionResponse, request)
    self._loss_reported = True


def save(self: SessionLink) -> Plan[int]:
    """Returns once the session is durable in the server's state folder, with its size in bytes."""
    request = pb.SaveSessionRequest(session=self.name)
    return (yield from self._call(pb.SaveSessionResponse, request)).bytes


def snapshot(self: SessionLink) -> Plan[bytes]:
    """The whole session, for `Client.restore` on any server."""
    request = pb.SnapshotSessionRequest(session=self.name)
    pieces = yield from self._call_streaming(pb.SnapshotSessionResponse, request)
    return b"".join(piece.chunk for piece in pieces)


def push_depth(
    self: SessionLink,
    depth: ArrayLike,
    camera: Camera | Sequence[Camera],
    alpha: ArrayLike | None = None,
    **options: Unpack[FrameOptions],
) -> Plan[FrameReport]:
    """Sends one frame, or one for each of a list of cameras, and returns once it is in effect."""
    request = encode_frame(self.name, depth, camera, alpha, options)
    return read_report((yield from self._call(frames_pb2.PushFrameResponse, request)))


def get_frame(self: SessionLink, max_size: int = 0) -> Plan[Frame | None]:
    """The latest frame, decoded and cleaned, or None. `max_size` limits its sides, in pixels."""
    request = frames_pb2.GetFrameRequest(
        session=self.name, max_size=arrays.whole_number(max_size, 32, "max_size"), form=PACKED
    )
    return read_frame((yield from self._call(frames_pb2.GetFrameResponse, request)))


def clear_memory(
    self: SessionLink, region: ArrayLike | None = None, *, latest_frames: bool = False
) -> Plan[int]:
    """Empties memory, or the box (lowest corner, highest corner). Returns the new revision.

    The latest frames still answer there, unless `latest_frames` is set.
    """
    request = surface_pb2.ClearMemoryRequest(
        session=self.name,
        region=None if region is None else arrays.bounds(region, "region"),
        latest_frames=bool(latest_frames),
    )
    return (yield from self._call(surface_pb2.ClearMemoryResponse, request)).revision


def export_mesh(
    self: SessionLink, region: ArrayLike | None = None, max_error: float = 0
) -> Plan[Mesh]:
    """The surface as (vertices, triangles), or its part in a box (lowest corner, highest corner).

    Triangles are merged where that moves the surface by no more than about `max_error`.
    """
    request = surface_pb2.ExportMeshRequest(
        session=self.name,
        form=PACKED,
        region=None if region is None else arrays.bounds(region, "region"),
        max_error=arrays.number(max_error, "max_error"),
    )
    pieces = yield from self._call_streaming(surface_pb2.ExportMeshResponse, request)
    return read_mesh([piece.mesh for piece in pieces])


def surface_changes(self: SessionLink, since_revision: int = 0) -> Plan[SurfaceChanges]:
    """The blocks of remembered surface that changed since a revision; 0 asks for all."""
    request = surface_pb2.GetSurfaceChangesRequest(
        session=self.name,
        since_revision=arrays.whole_number(since_revision, 64, "since_revision"),
        form=PACKED,
    )
    pieces = yield from self._call_streaming(surface_pb2.GetSurfaceChangesResponse, request)
    blocks = {block.key: read_mesh([block.mesh]) for piece in pieces for block in piece.blocks}
    return SurfaceChanges(pieces[-1].revision, pieces[0].reset, blocks)


def estimate_ground(self: SessionLink) -> Plan[Ground]:
    """The likeliest ground plane, judging by the surface. It changes nothing."""
    request = surface_pb2.EstimateGroundRequest(session=self.name)
    reply = yield from self._call(surface_pb2.EstimateGroundResponse, request)
    return Ground(arrays.read_triple(reply.up), arrays.read_triple(reply.point), reply.share)


def find_standing_points(
    self: SessionLink,
    count: int = 1,
    *,
    near: ArrayLike | None = None,
    radius: float | None = None,
    height: float | None = None,
) -> Plan[Floats]:
    """Up to `count` feet positions (N, 3) on known ground with headroom, best first.

    The best are the nearest to `near`, or else the most open. The default character is 0.3 m in
    radius and 1.7 m tall.
    """
    request = surface_pb2.FindStandingPointsRequest(
        session=self.name,
        count=arrays.whole_number(count, 32, "count"),
        near=None if near is None else arrays.vector(near, "near"),
        radius=None if radius is None else arrays.number(radius, "radius"),
        height=None if height is None else arrays.number(height, "height"),
        form=PACKED,
    )
    reply = yield from self._call(surface_pb2.FindStandingPointsResponse, request)
    return arrays.read_vectors(reply.points)
