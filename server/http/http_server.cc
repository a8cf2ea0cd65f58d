#include "http/http_server.h"

#include <exception>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

// For the last replies to leave before the connections close.
constexpr std::chrono::milliseconds kShutdownGrace(250);

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Site site) {
  ASSIGN_OR_RETURN(Descriptor listener, site.address.Listen());
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(site), std::move(listener)));
}

HttpServer::HttpServer(Site site, Descriptor listener)
    : site_(std::move(site)),
      acceptor_(std::in_place, site_.address, std::move(listener),
                std::bind_front(&HttpServer::Add, this)) {}

HttpServer::~HttpServer() {
  acceptor_.reset();

  std::unique_lock lock(mutex_);
  const auto all_left = [this] { return clients_.empty(); };
  client_left_.wait_for(lock, kShutdownGrace, all_left);
  for (Client& client : clients_) client.socket.Abort();
  client_left_.wait(lock, all_left);
}

bool HttpServer::MakeRoom() {
  uint64_t staying = 0;
  Client* stalest = nullptr;
  for (Client& client : clients_) {
    if (client.evicted) continue;
    ++staying;
    if (client.socket.waiting_on_peer() &&
        (stalest == nullptr || client.socket.last_write() < stalest->socket.last_write())) {
      stalest = &client;
    }
  }
  if (staying < site_.options.max_connections) return true;
  if (stalest == nullptr) return false;
  stalest->evicted = true;
  stalest->socket.Abort();
  return true;
}

void HttpServer::Add(Descriptor descriptor) {
  const std::scoped_lock lock(mutex_);
  if (!MakeRoom()) return;
  const auto client = clients_.emplace(clients_.end(), std::move(descriptor));
  const auto serve = [this, client] {
    try {
      ServeConnection(site_, client->socket);
    } catch (const std::exception& error) {
      LogError(std::string("An HTTP connection failed: ") + error.what());
    }
    const std::scoped_lock leaving(mutex_);
    clients_.erase(client);
    client_left_.notify_all();
  };
  try {
    std::thread(serve).detach();
  } catch (const std::system_error& error) {
    LogWarning(std::string("No thread for an HTTP connection: ") + error.what());
    clients_.erase(client);
  }
}

}  // namespace splatcollide::server
