#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "daemon/cluster/journeys.h"
#include "daemon/cluster/node_link.h"

namespace koine::cluster {

/// A node tells of a client's progress only in steps of this much.
inline constexpr std::size_t unreported_bytes = std::size_t{16} << 10U;

/// Why a journey has no answer.
struct Setback {
  enum class Kind : std::uint8_t {
    /// The other node has turned it down.
    bounced,
    /// The link broke, so it may have run.
    broken,
    /// It was never sent. That instance may be alive, or is certainly not.
    unreached,
    gone,
  };

  Kind kind;
  std::string instance;
  std::string cause{};
};

/// Carries the requests of this node's clients to one other node, and what that sends them back.
class Uplink final : public std::enable_shared_from_this<Uplink> {
 public:
  /// Gets journeys back, in the order in which they were sent. At the link's end there may be none.
  using Return = std::function<void(const std::vector<Journey::Pointer>&, const Setback&)>;
  /// Gets null where the link has ended.
  using Response = std::function<void(FieldReader*)>;

  /// No other link has its `number` meanwhile, and that is not zero.
  Uplink(Context& context, Journeys& journeys, Member member, std::uint64_t number, Return give_back)
      : context_(context),
        journeys_(journeys),
        member_(std::move(member)),
        number_(number),
        give_back_(std::move(give_back)) {}

  /// Starts a thread that connects, and lasts as long as the link.
  void start();
  void beat();
  void end(Setback::Kind kind, const std::string& cause);
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool is_connected() const { return is_connected_; }
  [[nodiscard]] bool has_clients() const { return !clients_.empty(); }
  [[nodiscard]] std::uint64_t number() const { return number_; }

  void carry(const Journey::Pointer& journey);
  void ask(Topic topic, const Fields& question, Response respond);

  // These do nothing for a connection that has sent nothing this way.
  void tell(Topic topic, const Connection& connection, std::string_view rest = {});
  void cancel(const Connection& connection, const Value& id);
  void note_unsubscribed(const Connection& connection, const std::string& subscription);
  [[nodiscard]] bool serves(const Connection& connection) const;

 private:
  struct Client {
    std::shared_ptr<Connection> connection;
    /// Of what came for it, this much still counts as its backlog there.
    std::size_t unreported = 0;
    bool awaits_drain = false;
    /// Those to the registry and to events, which a client expects to outlast any workspace.
    std::set<std::string> subscriptions{};
  };

  /// Takes the lock.
  void receive(Topic topic, FieldReader& fields);
  void attach(Connection& connection);
  void pass_on(std::uint64_t id, Client& client, std::string_view message);
  void finish(Client& client, FieldReader fields);
  void report_progress(std::uint64_t id, Client& client);
  void take_back(std::uint64_t ticket);
  std::uint64_t watch_batch(Batch& batch);

  Context& context_;
  Journeys& journeys_;
  const Member member_;
  const std::uint64_t number_;
  const Return give_back_;
  const std::shared_ptr<NodeLink> link_ = std::make_shared<NodeLink>(context_);
  std::unordered_map<std::uint64_t, Client> clients_;
  /// Both by ticket.
  std::map<std::uint64_t, Journey::Pointer> carried_;
  std::unordered_map<std::uint64_t, Response> questions_;
  std::uint64_t tickets_ = 0;
  std::uint64_t tickets_at_last_beat_ = 0;
  int idle_beats_ = 0;
  bool is_connected_ = false;
  bool has_ended_ = false;
};

/// One link for each node that is in use.
class Uplinks {
 public:
  Uplinks(Context& context, Journeys& journeys, Uplink::Return give_back)
      : context_(context), journeys_(journeys), give_back_(std::move(give_back)) {}

  /// It has not ended.
  Uplink& to(const Member& member);
  /// Null where there is none.
  [[nodiscard]] std::shared_ptr<Uplink> find(const std::string& instance) const;
  [[nodiscard]] std::vector<std::shared_ptr<Uplink>> all() const;
  void beat();

 private:
  Context& context_;
  Journeys& journeys_;
  const Uplink::Return give_back_;
  std::unordered_map<std::string, std::shared_ptr<Uplink>> links_;
  std::uint64_t made_ = 0;
};

}  // namespace koine::cluster
