#include "http/routes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <arpa/inet.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>
#include <utility>

#include "http/connect.h"
#include "http/connection.h"
#include "http/grpc_web.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

constexpr const char* kText = "text/plain; charset=utf-8";
constexpr const char* kHtml = "text/html; charset=utf-8";
constexpr const char* kBytes = "application/octet-stream";

// The splat renderer runs WebAssembly in workers that it makes from blobs.
constexpr std::string_view kViewerPolicy =
    "default-src 'self' blob: data:; script-src 'self' blob: 'wasm-unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";

constexpr std::string_view kNoViewerPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>splatcollide</title>
<body style="font: 16px/1.5 system-ui; max-width: 36em; margin: 4em auto">
<h1>splatcollide is running</h1>
<p>The API answers on this port, but the viewer has not been built. Build it, then reload:</p>
<pre>cd client/typescript
npm ci &amp;&amp; npm run build</pre>
<p>If it is built elsewhere, start the server with <code>--viewer_dir=FOLDER</code>.</p>
)";

bool Listed(const std::vector<std::string>& list, const std::string& item) {
  return std::ranges::any_of(list,
                             [&](const auto& entry) { return entry == item || entry == "*"; });
}

// A page whose own name was pointed at this machine (DNS rebinding) counts as same-origin in a
// browser. Only its Host header gives it away.
absl::Status CheckHost(const Site& site, const HttpConnection& connection) {
  const std::optional<std::string> header = connection.Header("host");
  const bool loopback = site.address.is_loopback();
  if (!header || (!loopback && site.options.allowed_hosts.empty())) return absl::OkStatus();

  std::string host = absl::AsciiStrToLower(*header);
  host =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  std::array<unsigned char, sizeof(in6_addr)> ip{};
  const bool numeric = inet_pton(AF_INET, host.c_str(), ip.data()) == 1 ||
                       inet_pton(AF_INET6, host.c_str(), ip.data()) == 1;
  const bool own = numeric ? !loopback || host.starts_with("127.") || host == "::1"
                           : host == "localhost" || host.ends_with(".localhost");
  if (own || Listed(site.options.allowed_hosts, host)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the Host ", Quoted(*header), " is not this server's; see --allowed_hosts"));
}

// Refuses a foreign page's request outright, as hiding the reply from it would not undo the call.
absl::Status CheckOrigin(const Site& site, HttpConnection& connection) {
  connection.SetHeader("Vary", "Origin");
  const std::optional<std::string> header = connection.Header("origin");
  if (!header) return absl::OkStatus();
  const std::string origin = absl::AsciiStrToLower(*header);
  if (Listed(site.options.allowed_origins, origin)) {
    connection.SetHeader("Access-Control-Allow-Origin", *header);
    connection.SetHeader("Access-Control-Expose-Headers", "X-Splatcollide-Format");
    return absl::OkStatus();
  }
  // Either scheme, because a proxy in front may have ended TLS.
  const std::string host = absl::AsciiStrToLower(connection.Header("host").value_or(""));
  if (origin == "http://" + host || origin == "https://" + host) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("pages from ", Quoted(*header), " may not call; see --allowed_origins"));
}

void ServePreflight(HttpConnection& connection) {
  connection.SetHeader("Access-Control-Allow-Methods", "GET, HEAD, POST");
  connection.SetHeader("Access-Control-Allow-Headers",
                       connection.Header("access-control-request-headers").value_or(""));
  connection.SetHeader("Access-Control-Max-Age", "7200");
  connection.Send(204, nullptr, {});
}

// Answers the request and returns true if its path lies under the service's name.
bool ServeCall(const Site& site, HttpConnection& connection) {
  const std::string prefix = "/" + Service::Descriptor().full_name() + "/";
  if (!connection.path().starts_with(prefix)) return false;
  const std::string name(connection.path().substr(prefix.size()));
  const auto* method = Service::Descriptor().FindMethodByName(name);
  if (method == nullptr) {
    SendError(connection, absl::UnimplementedError("there is no method " + Quoted(name)), 404);
  } else if (connection.method() != "POST") {
    connection.SetHeader("Allow", "POST");
    SendError(connection, Invalid("the HTTP method", Quoted(connection.method()), "POST"), 405);
  } else {
    const std::string header = connection.Header("content-type").value_or("");
    std::string type = absl::AsciiStrToLower(header.substr(0, header.find(';')));
    absl::StripAsciiWhitespace(&type);
    const CallRoute route{connection, site.gateway, *method, type, site.options.max_json_bytes};
    if (!ServeGrpcWeb(route)) ServeConnect(route);
  }
  return true;
}

absl::Status ServeMetrics(const Site& site, HttpConnection& connection) {
  ASSIGN_OR_RETURN(const Grant grant,
                   site.gateway.Authenticate(connection.Header("authorization")));
  if (!grant.session_prefix.empty()) {
    return absl::PermissionDeniedError("metrics cover all sessions; use a token with no prefix");
  }
  connection.Send(200, "text/plain; version=0.0.4; charset=utf-8", site.gateway.RenderMetrics());
  return absl::OkStatus();
}

bool IsPlainPath(std::string_view path) {
  return std::ranges::all_of(path, [](char next) {
    return absl::ascii_isalnum(next) || std::string_view("/._-").find(next) != std::string::npos;
  });
}

// The viewer learns from the headers alone whose splats these are, and whether it has them already.
absl::Status ServeSplats(const Site& site, HttpConnection& connection) {
  ASSIGN_OR_RETURN(const Grant grant,
                   site.gateway.Authenticate(connection.Header("authorization")));
  const std::filesystem::path& file = site.options.viewer_splats;
  const std::string& session = site.options.viewer_splats_session;
  if (!session.empty()) {
    if (!session.starts_with(grant.session_prefix)) {
      return absl::PermissionDeniedError(
          "the splats belong to a session outside the token's prefix");
    }
    connection.SetHeader("X-Splatcollide-Session", PercentEncoded(session));
  }
  connection.SetHeader("X-Splatcollide-Stem", PercentEncoded(file.stem().string()));
  const std::string extension = absl::AsciiStrToLower(file.extension().string());
  if (!extension.empty() && IsPlainPath(extension)) {
    connection.SetHeader("X-Splatcollide-Format", extension.substr(1));
  }
  std::error_code error;
  const auto changed = std::filesystem::last_write_time(file, error).time_since_epoch().count();
  connection.SetHeader("ETag", absl::StrCat("\"", absl::Hex(changed), "-",
                                            std::filesystem::file_size(file, error), "\""));
  connection.SetHeader("Cache-Control", "no-store");
  if (connection.SendFile(kBytes, file)) return absl::OkStatus();
  return absl::NotFoundError("there are no splats to draw; see --viewer_splats");
}

const char* ContentTypeOf(const std::filesystem::path& file) {
  static constexpr std::pair<std::string_view, const char*> kTypes[] = {
      {".html", kHtml},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".json", "application/json"},
      {".map", "application/json"},
      {".png", "image/png"},
      {".svg", "image/svg+xml"},
      {".txt", kText},
      {".wasm", "application/wasm"},
  };
  for (const auto& [extension, type] : kTypes) {
    if (file.extension() == extension) return type;
  }
  return kBytes;
}

// Needs no token: the files hold no data, and the page is what asks for the token.
absl::Status ServeViewer(const Site& site, HttpConnection& connection) {
  const std::string path(connection.path() == "/" ? "/index.html" : connection.path());
  connection.SetHeader("Content-Security-Policy", kViewerPolicy);
  connection.SetHeader("Cache-Control", "no-cache");
  if (path.starts_with('/') && IsPlainPath(path) && path.find("/.") == std::string::npos &&
      connection.SendFile(ContentTypeOf(path), site.options.viewer_dir.string() + path)) {
    return absl::OkStatus();
  }
  if (path != "/index.html") return absl::NotFoundError("there is nothing at " + Quoted(path));
  connection.Send(200, kHtml, kNoViewerPage);
  return absl::OkStatus();
}

// Either answers the request or returns the error to answer it with.
absl::Status Route(const Site& site, HttpConnection& connection) {
  RETURN_IF_ERROR(CheckHost(site, connection));
  RETURN_IF_ERROR(CheckOrigin(site, connection));
  const std::string path = connection.path();
  const bool reads = connection.method() == "GET" || connection.method() == "HEAD";

  if (reads && (path == "/healthz" || path == "/readyz")) {
    const bool up = path == "/healthz" || site.gateway.ready();
    connection.Send(up ? 200 : 503, kText, up ? "ok\n" : "not ready\n");
    return absl::OkStatus();
  }
  // Health answers in plain text too, so that probes need not know about TLS.
  if (site.tls && !connection.socket().encrypted()) {
    return absl::FailedPreconditionError("this port speaks TLS; use https://");
  }
  if (connection.method() == "OPTIONS") {
    ServePreflight(connection);
    return absl::OkStatus();
  }
  if (ServeCall(site, connection)) return absl::OkStatus();
  if (!reads) {
    return absl::NotFoundError(absl::StrCat("nothing at ", Quoted(path), " takes ",
                                            Quoted(connection.method()), "; calls are POST /",
                                            "splatcollide.v1.CollisionService/METHOD"));
  }
  if (path == "/metrics") return ServeMetrics(site, connection);
  if (path == "/splats") return ServeSplats(site, connection);
  return ServeViewer(site, connection);
}

}  // namespace

void ServeConnection(const Site& site, const std::shared_ptr<Socket>& socket) {
  auto serve = [&site, socket] {
    HttpConnection::Serve(socket, site.options.timeout, [&site](HttpConnection& connection) {
      if (const absl::Status status = Route(site, connection); !status.ok()) {
        SendError(connection, status);
      }
    });
  };
  if (!site.tls) return serve();
  socket->AcceptTlsIfOffered(*site.tls, SteadyClock::now() + site.options.timeout, serve);
}

}  // namespace splatcollide::server
