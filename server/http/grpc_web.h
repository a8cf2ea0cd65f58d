// gRPC-Web (PROTOCOL-WEB.md in gRPC's repository): unary and server-streaming calls, whose status
// travels at the end of the body.
#pragma once

#include "http/http_call.h"

namespace splatcollide::server {

// Answers the request and returns true if its content type is one of gRPC-Web's.
bool ServeGrpcWeb(const CallRoute& route);

}  // namespace splatcollide::server
