#include "daemon/cluster/node.h"

#include <algorithm>

#include "daemon/access/tokens.h"
#include "daemon/cluster/dispatcher.h"
#include "daemon/cluster/downlink.h"
#include "daemon/cluster/greeting.h"
#include "daemon/cluster/scripts.h"
#include "daemon/session/connection.h"
#include "daemon/transport/network_context.h"
#include "kobject/log.h"

namespace koine {
namespace cluster {
namespace {

/// A job is several requests, so a draining node that has workspaces stays until none has come for so long.
constexpr milliseconds lull{1000};
constexpr milliseconds between_looks{20};

class LiveNode final : public ClusterNode, Membership::Listener {
 public:
  LiveNode(NetworkContext& network, const Tokens& tokens)
      : context_{.services = network.services,
                 .loop = network.loop,
                 .settings = network.services.settings.cluster,
                 .secret = tokens.main_digest(),
                 .trust = TlsTrust(network.services.settings.cluster.ca_file)},
        open_links_(network.open_links) {
    network.welcome_node = std::bind_front(&LiveNode::welcome, this);
  }

  void join(std::function<void()> joined, std::function<void()> ousted) override {
    const Lock lock(context_.mutex);
    ousted_ = std::move(ousted);
    membership_.join([this, joined = std::move(joined)] {
      // This leaves each node 2^36 ids, and all of them are exact as doubles.
      constexpr std::int64_t most_numbers = 1 << 17;
      first_connection_ = (membership_.number() % most_numbers) << 36U;
      has_joined_ = true;
      log(LogLevel::info, "joined the cluster '" + context_.settings.name + "' as '" + context_.settings.node + "'");
      context_.loop.post(joined);
      check_reach();
    });
    beat();
  }

  bool drain(std::function<void()> done) override {
    const Lock lock(context_.mutex);
    if (!has_joined_ || is_draining_.exchange(true)) return false;
    log(LogLevel::info, "this node takes no more workspaces, and stops once its jobs have finished");
    membership_.begin_draining();
    await_lull(Clock::now(), Clock::now() + milliseconds(context_.settings.drain_ms), std::move(done));
    return true;
  }

  void leave() override try {
    Lock lock(context_.mutex);
    const bool is_heard = membership_.trouble().empty();
    auto farewell = membership_.stop();
    lock.unlock();
    if (is_heard) ledger_.run(scripts::beat, std::move(farewell), Clock::now() + context_.beat());
  } catch (const Error& error) {
    log(LogLevel::warn,
        std::string("the other nodes will find out by this one's silence that it left: ") + error.what());
  }

  [[nodiscard]] std::int64_t first_connection() const override { return first_connection_; }
  [[nodiscard]] bool is_draining() const override { return is_draining_; }

  [[nodiscard]] Value describe() const override {
    const Lock lock(context_.mutex);
    std::map<std::string, Value> by_name;
    for (const auto& [instance, member] : membership_.members()) by_name[member.name] = member.describe();
    std::vector<Value> nodes;
    nodes.reserve(by_name.size());
    for (const auto& [name, row] : by_name) nodes.push_back(row);
    return Value::map(
        {{"name", context_.settings.name}, {"node", context_.settings.node}, {"nodes", Value::list(std::move(nodes))}});
  }

  bool take(Connection& connection, CheckedCall& call) override { return dispatcher_.take(connection, call); }

  bool cancel(Connection& connection, const Value& id) override {
    const Lock lock(context_.mutex);
    return dispatcher_.cancel(connection, id);
  }

  void pass_answer(Connection& connection, const RpcResponse& answer) override {
    dispatcher_.pass_answer(connection, answer);
  }

  void end_input(Connection& connection) override {
    context_.soon([this, own = connection.shared_from_this()] { dispatcher_.tell_all(Topic::end_input, *own); });
  }

  void expel(Connection& connection, const Error& reason) override {
    context_.soon([this, own = connection.shared_from_this(), reason] { dispatcher_.expel(*own, reason); });
  }

  void hear_of_free_name(std::string name) override {
    context_.soon([this, name = std::move(name)] { holdings_.review(name); });
  }

  std::shared_ptr<void> take_seat(const WorkspaceOwner& owner, std::size_t most) override {
    return ledger_.take_seat(owner, most);
  }

 private:
  void hear_of_departure(const Member& member) override { dispatcher_.hear_of_departure(member); }
  void hear_of_taken_leases(const std::vector<ValkeyReply>& entries) override { holdings_.give_up(entries); }
  void restore_leases(std::function<void(bool)> done) override { holdings_.restore(done); }
  void hear_of_rival(const std::string& complaint) override {
    log(LogLevel::critical, complaint);
    context_.loop.post(ousted_);
  }

  /// A wrong address, certificate or token would otherwise show only at first use, and on another node.
  void check_reach() {
    const auto check = [this](const Member& member) {
      context_.services.threads.plain_workers().run([this, member] {
        const bool is_own = member.instance == context_.services.instance;
        const Dialled dialled = try_reaching(context_, member.address, member.instance);
        if (dialled.wire || (dialled.is_gone && !is_own) || context_.services.stopping) return;
        const std::string whom = is_own ? "itself (--advertise)" : "the node '" + member.name + "'";
        log(LogLevel::warn, "this node cannot reach " + whom + " at " + member.address.text + ": " + dialled.cause);
      });
    };
    check(membership_.self());
    const auto& members = membership_.members();
    const auto other =
        std::ranges::find_if(members, [this](const auto& entry) { return entry.first != context_.services.instance; });
    if (other != members.end()) check(other->second);
  }

  std::optional<NodeWelcome> welcome(const Value& params) {
    const auto greeted = answer_greeting(context_, params);
    if (!greeted) return std::nullopt;
    const auto serve = [this, from = greeted->from](const std::shared_ptr<Wire>& wire) {
      if (!from.empty()) context_.soon([this, from, wire] { serve_node(from, wire); });
    };
    return NodeWelcome{.reply = greeted->reply, .serve = serve};
  }

  void serve_node(const std::string& instance, const std::shared_ptr<Wire>& wire) {
    // The same clients come back on the new link, so they must have left the old one.
    std::shared_ptr<Downlink>& link = downlinks_[instance];
    if (link) link->end();
    link = std::make_shared<Downlink>(context_, holdings_);
    open_links_.add(link);
    link->start(wire);
  }

  void beat() {
    context_.after(context_.beat(), [this] { beat(); });
    membership_.beat();
    dispatcher_.beat();
    for (const auto& [instance, link] : downlinks_) link->beat();
    std::erase_if(downlinks_, [](const auto& entry) { return entry.second->has_ended(); });
  }

  void await_lull(Clock::time_point last_work, Clock::time_point until, std::function<void()> done) {
    const Services& services = context_.services;
    const auto now = Clock::now();
    if (services.unanswered > 0) last_work = now;
    const bool may_get_more = services.workspaces.processes() > 0 || dispatcher_.has_clients();
    if (now >= until || (last_work != now && (!may_get_more || now - last_work >= lull))) {
      return context_.loop.post(std::move(done));
    }
    context_.after(between_looks, [=, this] { await_lull(last_work, until, done); });
  }

  mutable Context context_;
  OpenLinks& open_links_;
  Ledger ledger_{context_};
  Membership membership_{context_, ledger_, *this};
  Holdings holdings_{context_, ledger_, membership_};
  Dispatcher dispatcher_{context_, ledger_, membership_, holdings_};
  /// By instance.
  std::map<std::string, std::shared_ptr<Downlink>> downlinks_;
  std::function<void()> ousted_;
  std::atomic<std::int64_t> first_connection_ = 0;
  std::atomic<bool> is_draining_ = false;
  bool has_joined_ = false;
};

}  // namespace
}  // namespace cluster

void ClusterNode::check(const Settings& settings, bool has_listener) {
  if (!has_listener)
    throw Error(Fault::invalid, "--advertise needs a tcp: or tls: listener that it leads to (--listen)");
  cluster::check_advertised(settings.cluster.advertise.value(), settings);
  const TlsTrust trust(settings.cluster.ca_file);
}

ClusterNode& ClusterNode::make(NetworkContext& network, const Tokens& tokens) {
  return *new cluster::LiveNode(network, tokens);
}

}  // namespace koine
