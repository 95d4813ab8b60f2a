#pragma once

#include <memory>
#include <unordered_map>

#include "daemon/cluster/holdings.h"
#include "daemon/cluster/node_link.h"
#include "daemon/session/batch.h"
#include "daemon/transport/open_links.h"

namespace koine::cluster {

/// Serves the clients of one other node. Each has a connection here that stands in for it.
class Downlink final : public Carrier, public std::enable_shared_from_this<Downlink> {
 public:
  Downlink(Context& context, Holdings& holdings) : context_(context), holdings_(holdings) {}

  /// Starts a thread that lasts as long as the link.
  void start(std::shared_ptr<Wire> wire);
  void beat();
  /// All its clients hang up.
  void end();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  std::size_t undelivered() override { return link_->undelivered(); }

 private:
  class ClientLink;

  struct Client {
    /// Null once it is detached, and lasts only for the work that it has left running.
    std::shared_ptr<Connection> kept;
    std::weak_ptr<Connection> connection;
    std::weak_ptr<ClientLink> link;
  };

  struct Likeness {
    std::shared_ptr<Batch> batch;
    /// Its members that have neither started here nor been answered elsewhere.
    std::vector<bool> is_awaited;
    std::size_t awaited;
  };

  // These three take the lock.
  void receive(Topic topic, FieldReader& fields);
  void receive_request(FieldReader& fields);
  void receive_for_client(Topic topic, FieldReader& fields);

  void attach(FieldReader& fields);
  void settle(FieldReader& fields);
  void answer_question(Topic topic, FieldReader& fields);
  std::shared_ptr<Batch> batch_for(std::uint64_t number, std::size_t size);
  void note_arrival(std::uint64_t number, std::size_t index);
  /// False where it is to be bounced.
  bool start(Lock& lock, Connection& connection, CheckedCall& call, std::string_view lease);

  Context& context_;
  Holdings& holdings_;
  const std::shared_ptr<NodeLink> link_ = std::make_shared<NodeLink>(context_);
  std::unordered_map<std::uint64_t, Client> clients_;
  std::unordered_map<std::uint64_t, Likeness> batches_;
  int beats_unheard_ = 0;
  bool has_ended_ = false;
};

}  // namespace koine::cluster
