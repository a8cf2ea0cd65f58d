// The Connect protocol (connectrpc.com/docs/protocol): unary and server-streaming calls, in binary
// protobuf or JSON. It knows the service only by its descriptor.
#pragma once

#include <absl/status/status.h>

#include "http/connection.h"
#include "http/http_call.h"

namespace splatcollide::server {

// Answers the request, with status 415 if its content type is not Connect's for the method.
void ServeConnect(const CallRoute& route);

// Answers with an error in Connect's JSON form. An `http_status` of 0 follows from the code.
void SendError(HttpConnection& connection, const absl::Status& status, int http_status = 0);

}  // namespace splatcollide::server
