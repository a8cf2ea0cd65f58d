// The Connect protocol (connectrpc.com/docs/protocol): unary and server-streaming calls, in binary
// protobuf or JSON. It knows the service only by its descriptor.
#pragma once

#include <absl/status/status.h>

#include <cstdint>

#include "gateway/gateway.h"
#include "http/connection.h"

namespace splatcollide::server {

// Answers the request and returns true if its path lies under the service's name.
bool ServeConnect(HttpConnection& connection, Gateway& gateway, uint64_t max_json_bytes);

// Answers with an error in Connect's JSON form. An `http_status` of 0 follows from the code.
void SendError(HttpConnection& connection, const absl::Status& status, int http_status = 0);

}  // namespace splatcollide::server
