#include "store/cluster/cluster_store.h"

#include "host/commons.h"
#include "kobject/log.h"
#include "store/cluster/audience.h"
#include "store/cluster/precedences.h"
#include "store/cluster/shared_log.h"
#include "store/edits.h"
#include "store/replica/replica.h"

namespace koine {
namespace {

using stored::EntryKind;

/// It tells of this node's modules, so it goes to no other.
constexpr std::string_view own_modules_event = "koine.modules";

/// What `save` would give once `later` are applied too. It is worked out aside, so that nobody hears an entry twice.
std::string advance_snapshot(std::string_view snapshot, std::span<const LogEntry> later) {
  const Registry aside;
  Replica replica(static_cast<Node&>(*aside.root()), Transient::nothing(), 0);
  stored::Decoder saved(snapshot);
  replica.load(saved);
  Records::ByKind records = stored::read_records(saved);
  for (const LogEntry& entry : later) {
    if (entry.data.empty()) continue;
    stored::Decoder in(entry.data);
    const EntryKind kind = stored::read_entry_head(in).first;
    if (kind == EntryKind::write) replica.apply(in, entry.stamp);
    if (kind != EntryKind::record) continue;
    auto [table, name, data] = stored::read_record(in);
    data ? void(records[table][name] = std::move(*data)) : void(records[table].erase(name));
  }
  std::string advanced;
  replica.save(advanced);
  stored::put_records(advanced, records);
  return advanced;
}

class ClusterStore final : public Store, private Sequencer, private EventRelay, private LogState {
 public:
  ClusterStore(LocalCommons& commons, Transient transient, ClusterStoreSettings settings)
      : Store(commons.tree.root(), std::move(transient)),
        commons_(commons),
        settings_(std::move(settings)),
        replica_(root(), this->transient(), settings_.history_bytes) {}

  void load(const Loading& loading) override {
    audience_.emplace(commons_.events, *loading.threads);
    log_.emplace(settings_, static_cast<LogState&>(*this),
                 [this](const std::string& cause) { durability().note_outage(cause); });
    root().tree()->sequencer = this;
    commons_.relay = this;
    log_->start(loading.meanwhile);
  }

  [[nodiscard]] bool is_shared() const override { return true; }
  void catch_up() override { log_->catch_up(); }
  bool try_catch_up(Clock::duration patience) override { return log_->try_catch_up(patience); }
  [[nodiscard]] std::uint64_t position() const override { return log_->number(); }
  bool await_position(std::uint64_t position, Clock::time_point until) override {
    return log_->follower().await(position, until);
  }

  void put(const std::string& kind, const std::string& name, const Value& data) override {
    edit_record(kind, name, &data);
  }
  bool erase(const std::string& kind, const std::string& name) override { return edit_record(kind, name, nullptr); }

  void fill(const Slot& data) override { write({.verb = Write::Verb::fill, .node = root().share(), .slots = {data}}); }

  std::optional<std::vector<Revision>> changes(const Path& path, std::uint64_t since, std::uint64_t last) override {
    return replica_.changes(path, since, last);
  }

  bool claim_job(const std::string& name, const std::string& holder) override { return log_->claim_job(name, holder); }
  void release_job(const std::string& name, const std::string& holder) override { log_->release_job(name, holder); }

 private:
  Written write(Write write) override {
    // Where its list or map leaves the tree before its turn, it is planned anew as a write to that alone.
    for (;;) {
      Replica::Plan plan = replica_.plan(write);
      if (plan.done) return std::move(*plan.done);
      if (plan.first) {
        this->write(std::move(*plan.first));
        continue;
      }
      precedences_.await(plan.touched, holder_here());
      Audience::Writer writer(*audience_);
      Replica::Applied applied;
      log_->append(stored::begin_entry(EntryKind::write, writer.cause()) + plan.encoded, [&](Stamp stamp) {
        applied = replica_.apply_own(write, stamp);
        audience_->tell({stamp, writer.cause(), &writer}, std::move(applied.tellings));
      });
      writer.call_scripts();
      if (applied.refusal) throw Error(*applied.refusal);
      if (applied.written) return std::move(*applied.written);
    }
  }

  std::shared_ptr<void> take_precedence(Node& node, std::chrono::nanoseconds longest) override {
    const auto id = replica_.id_of(node);
    if (!id) return nullptr;
    const auto entry = [id = *id, holder = holder_here()](EntryKind kind) {
      std::string out = stored::begin_entry(kind);
      stored::put_count(out, id);
      stored::put_count(out, holder);
      return out;
    };
    std::string claim = entry(EntryKind::precedence);
    stored::put_count(claim, std::chrono::ceil<std::chrono::milliseconds>(longest).count());
    log_->append(claim, [&](Stamp stamp) { apply(stamp, claim); });
    std::shared_ptr<void> taken(this, [this, release = entry(EntryKind::release)](void*) { log_->post(release); });
    precedences_.await({&*id, 1}, holder_here());
    return taken;
  }

  [[nodiscard]] bool leaves_out(const InTree& lock, std::span<const Value> path) const override {
    return stored::holds_transient(lock, root(), path, transient());
  }

  /// Names this chain of calls among those of all nodes.
  [[nodiscard]] std::uint64_t holder_here() const { return salt_ ^ reinterpret_cast<std::uintptr_t>(logical_thread()); }

  std::function<void()> listen(const std::string& name, Events::Listener listener) override {
    return audience_->listen(name, std::move(listener));
  }

  void emit(const std::string& name, const Value& payload) override {
    if (name == own_modules_event) return commons_.events.emit(name, payload);
    // With no listeners, this only checks the name.
    Events().emit(name, {});
    Audience::Writer writer(*audience_);
    std::string entry = stored::begin_entry(EntryKind::event, writer.cause());
    stored::put_bytes(entry, name);
    const std::size_t payload_start = entry.size();
    stored::put_payload(entry, expand(payload, Pass::wire));
    const Value sent = stored::Decoder(std::string_view(entry).substr(payload_start)).value();
    log_->append(entry, [&](Stamp stamp) { audience_->emit({stamp, writer.cause(), &writer}, name, sent, payload); });
    writer.call_scripts();
  }

  bool edit_record(const std::string& kind, const std::string& name, const Value* data) {
    const Audience::Writer writer(*audience_);
    std::string entry = stored::begin_entry(EntryKind::record);
    stored::put_record(entry, kind, name, data);
    bool was_there = false;
    log_->append(entry, [&](Stamp) { writer.stand_in([&] { was_there = change_record(kind, name, data); }); });
    return was_there;
  }

  void apply(Stamp stamp, std::string_view data) override {
    stored::Decoder in(data);
    const auto [kind, cause] = stored::read_entry_head(in);
    if (kind == EntryKind::write) return audience_->tell({stamp, cause}, replica_.apply(in, stamp).tellings);
    if (kind == EntryKind::event) return hear_event({stamp, cause}, in);
    if (kind == EntryKind::record) {
      const auto [table, name, value] = stored::read_record(in);
      change_record(table, name, value ? &*value : nullptr);
      return;
    }
    const std::uint64_t node = in.count();
    const std::uint64_t holder = in.count();
    if (kind == EntryKind::release) return precedences_.release(node, holder);
    precedences_.add(node, holder, std::chrono::milliseconds(in.count()));
  }

  void hear_event(const Audience::Occasion& occasion, stored::Decoder& in) {
    const std::string name(in.bytes());
    if (!commons_.events.is_heard(name)) return;
    try {
      const Value payload = in.value();
      audience_->emit(occasion, name, payload, payload);
    } catch (const Error& error) {
      log(LogLevel::error, "an event of another node is past this one's limits: " + error.report());
    }
  }

  std::string save() override {
    std::string snapshot;
    replica_.save(snapshot);
    stored::put_records(snapshot, all_records());
    return snapshot;
  }

  void load(std::string_view snapshot, std::span<const LogEntry> later) override {
    if (!later.empty()) return load(advance_snapshot(snapshot, later), {});
    stored::Decoder in(snapshot);
    audience_->tell({.stamp = random_stamp()}, replica_.load(in));
    ByKind wanted = stored::read_records(in);
    for (const auto& [kind, named] : all_records()) {
      for (const auto& [name, data] : named) {
        if (!wanted[kind].contains(name)) change_record(kind, name, nullptr);
      }
    }
    for (const auto& [kind, named] : wanted) {
      for (const auto& [name, data] : named) change_record(kind, name, &data);
    }
  }

  LocalCommons& commons_;
  const ClusterStoreSettings settings_;
  const Stamp salt_ = random_stamp();
  Replica replica_;
  Precedences precedences_;
  // From `load` on.
  std::optional<Audience> audience_;
  std::optional<SharedLog> log_;
};

}  // namespace

std::unique_ptr<Store> open_cluster_store(LocalCommons& commons, Transient transient, ClusterStoreSettings settings) {
  return std::make_unique<ClusterStore>(commons, std::move(transient), std::move(settings));
}

}  // namespace koine
