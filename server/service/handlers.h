// One function for each RPC. The table in service.cc says what has been checked before each runs.
#pragma once

#include "service/call.h"
#include "splatcollide/v1/service.pb.h"

namespace splatcollide::server::rpc {

using absl::Status;

// session_calls.cc
Status OpenSession(Call&, const v1::OpenSessionRequest&, v1::OpenSessionResponse&);
Status ConfigureSession(Call&, const v1::ConfigureSessionRequest&, v1::ConfigureSessionResponse&);
Status DescribeSession(Call&, const v1::DescribeSessionRequest&, v1::DescribeSessionResponse&);
Status ListSessions(Call&, const v1::ListSessionsRequest&, v1::ListSessionsResponse&);
Status CloseSession(Call&, const v1::CloseSessionRequest&, v1::CloseSessionResponse&);
Status SaveSession(Call&, const v1::SaveSessionRequest&, v1::SaveSessionResponse&);
Status SnapshotSession(Call&, const v1::SnapshotSessionRequest&, MessageStream&);
Status RestoreSession(Call&, MessageStream&);
Status ForkSession(Call&, const v1::ForkSessionRequest&, v1::ForkSessionResponse&);

// frame_calls.cc
Status PushFrame(Call&, const v1::PushFrameRequest&, v1::PushFrameResponse&);
Status StreamFrames(Call&, MessageStream&);
Status GetFrame(Call&, const v1::GetFrameRequest&, v1::GetFrameResponse&);

// query_calls.cc
Status Query(Call&, const v1::QueryRequest&, v1::QueryResponse&);
Status Raycast(Call&, const v1::RaycastRequest&, v1::RaycastResponse&);
Status Sweep(Call&, const v1::SweepRequest&, v1::SweepResponse&);
Status OverlapBoxes(Call&, const v1::OverlapBoxesRequest&, v1::OverlapBoxesResponse&);
Status CollideShapes(Call&, const v1::CollideShapesRequest&, v1::CollideShapesResponse&);

// edit_calls.cc
Status RegisterShapes(Call&, const v1::RegisterShapesRequest&, v1::RegisterShapesResponse&);
Status ReleaseShapes(Call&, const v1::ReleaseShapesRequest&, v1::ReleaseShapesResponse&);
Status EditBodies(Call&, const v1::EditBodiesRequest&, v1::EditBodiesResponse&);

// reading_calls.cc
Status GetBodies(Call&, const v1::GetBodiesRequest&, v1::GetBodiesResponse&);
Status GetJoints(Call&, const v1::GetJointsRequest&, v1::GetJointsResponse&);
Status GetContacts(Call&, const v1::GetContactsRequest&, v1::GetContactsResponse&);

// watch_call.cc
Status Watch(Call&, const v1::WatchRequest&, MessageStream&);

// step_calls.cc
Status Step(Call&, const v1::StepRequest&, v1::StepResponse&);
Status Simulate(Call&, const v1::SimulateRequest&, v1::SimulateResponse&);
Status MoveCharacters(Call&, const v1::MoveCharactersRequest&, v1::MoveCharactersResponse&);
Status ControlClock(Call&, const v1::ControlClockRequest&, v1::ControlClockResponse&);

// surface_calls.cc
Status ClearMemory(Call&, const v1::ClearMemoryRequest&, v1::ClearMemoryResponse&);
Status ExportMesh(Call&, const v1::ExportMeshRequest&, MessageStream&);
Status GetSurfaceChanges(Call&, const v1::GetSurfaceChangesRequest&, MessageStream&);
Status EstimateGround(Call&, const v1::EstimateGroundRequest&, v1::EstimateGroundResponse&);
Status FindStandingPoints(Call&, const v1::FindStandingPointsRequest&,
                          v1::FindStandingPointsResponse&);

}  // namespace splatcollide::server::rpc
