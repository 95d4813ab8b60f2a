#pragma once

#include <unordered_map>

#include "kobject/activity_frame.h"
#include "kobject/function_ref.h"
#include "store/cluster/cluster_store.h"
#include "store/cluster/log_follower.h"

namespace koine {

/// The one order of a cluster, as one node writes to it and follows it. Thread-safe, and never destroyed.
/// What waits does so within the current Activity's deadline, and then throws `Fault::unavailable`.
class SharedLog final : private LogState {
 public:
  /// `report` is told why writes fail, or with no text that they no longer do. It must not wait.
  SharedLog(const ClusterStoreSettings& settings, LogState& state, std::function<void(const std::string&)> report);

  /// As `LogFollower::start`.
  void start(const std::function<void()>& meanwhile);
  LogFollower& follower() { return follower_; }
  [[nodiscard]] std::uint64_t number() const { return follower_.number(); }

  /// Returns once Valkey has the entry and `apply_own` has taken the place of `LogState::apply` for it. After a throw
  /// that may have run, but does not start.
  void append(const std::string& data, FunctionRef<void(Stamp)> apply_own);
  /// Never waits, and tells nothing of what becomes of it.
  void post(std::string data);
  /// Waits until this node shows all that Valkey has.
  void catch_up();
  /// The same, in one attempt of at most that long.
  bool try_catch_up(Clock::duration patience);

  /// False also where Valkey does not answer.
  bool claim_job(const std::string& name, const std::string& holder);
  void release_job(const std::string& name, const std::string& holder);

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Guarded by `mutex_`.
  struct Pending {
    const Stamp stamp = random_stamp();
    std::string data;
    Clock::time_point until;
    bool sends_script = false;
    std::optional<FunctionRef<void(Stamp)>> apply_own{};
    bool is_applying = false;
    bool is_applied = false;
    /// Enough replicas have it.
    bool is_confirmed = false;
    std::optional<ValkeyFailure> failure{};
    Signal news{};
  };
  using PendingRef = std::shared_ptr<Pending>;

  void apply(Stamp stamp, std::string_view data) override;
  std::string save() override { return state_.save(); }
  void load(std::string_view snapshot, std::span<const LogEntry> later) override { state_.load(snapshot, later); }

  [[nodiscard]] Clock::time_point deadline_for(std::size_t bytes) const;
  /// Gives the trouble, if it does not end in time.
  std::optional<std::string> await_log(Clock::time_point until);
  /// Gives the failure.
  std::optional<ValkeyFailure> attempt(const PendingRef& pending);
  void withdraw(Lock& lock, Pending& pending);
  void flush(const Lock& lock);
  void confirm(const std::vector<PendingRef>& batch, const Valkey::Answer& answer);
  std::optional<std::string> try_reaching_head(Clock::time_point until);
  Valkey::Answer ask(Valkey::Command command, Clock::time_point until);
  void set_write_trouble(std::string cause);
  void report();
  [[noreturn]] void keep_probing();

  const ClusterStoreSettings settings_;
  LogState& state_;
  const std::function<void(const std::string&)> report_;
  const std::unique_ptr<Valkey> writer_;
  const std::unique_ptr<Valkey> reader_;
  LogKeys keys_;
  LogFollower follower_;

  /// Taken before the follower's.
  std::mutex mutex_;
  std::condition_variable applied_;
  std::unordered_map<Stamp, PendingRef> pending_;
  /// Those that are still to be sent, as they are while a `WAIT` holds the connection up.
  std::vector<PendingRef> unsent_;
  bool is_confirming_ = false;
  std::uint64_t sequence_ = 0;
  /// Why the latest write failed, until one succeeds.
  std::string write_trouble_;
  std::condition_variable write_failed_;
};

}  // namespace koine
