#include "http/http_server.h"

#include <cassert>
#include <utility>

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
      acceptor_(std::in_place, loop_, site_.address, std::move(listener),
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
  assert(staying <= site_.options.max_connections);
  if (staying < site_.options.max_connections) return true;
  if (stalest == nullptr) return false;
  stalest->evicted = true;
  stalest->socket.Abort();
  return true;
}

void HttpServer::Add(Descriptor descriptor) {
  std::unique_lock lock(mutex_);
  if (!MakeRoom()) return;
  const auto client = clients_.emplace(clients_.end(), loop_, std::move(descriptor));
  lock.unlock();
  const auto leave = [this, client](Socket*) {
    const std::scoped_lock leaving(mutex_);
    clients_.erase(client);
    client_left_.notify_all();
  };
  ServeConnection(site_, std::shared_ptr<Socket>(&client->socket, leave));
}

}  // namespace splatcollide::server
