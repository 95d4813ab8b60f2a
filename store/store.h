#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "kobject/activity.h"
#include "store/durability.h"
#include "store/records.h"
#include "store/transient.h"

namespace koine {

class Node;
class Threads;
struct Revision;
struct Slot;

/// Where a registry and the records beside it last. It hears the registry as its `Ledger`, and the daemon follows its
/// progress through `durability`. This base keeps nothing beyond the process. Thread-safe, and never destroyed.
class Store : public Records {
 public:
  Store(const Ref& registry, Transient transient);

  ByName list(const std::string& kind) final;
  void put(const std::string& kind, const std::string& name, const Value& data) override;
  bool erase(const std::string& kind, const std::string& name) override;
  void forget(const std::string& kind, const std::string& name) final;
  void follow(const std::string& kind, Follower follower) final;
  [[nodiscard]] ByKind all_records();

  [[nodiscard]] Durability& durability() { return durability_; }
  [[nodiscard]] Node& root() const { return *root_; }
  [[nodiscard]] const Transient& transient() const { return transient_; }

  /// How the caller of `load` takes part. The first two are called by a store that keeps a file.
  struct Loading {
    /// The registry is as it was at that commit. Observers that start now hear the later ones, as they were made.
    std::function<void(std::uint64_t commit)> before_history;
    /// All are loaded, and this was the last.
    std::function<void(std::uint64_t commit)> after_history;
    /// Where scripts are told of other nodes' writes.
    Threads* threads = nullptr;
    /// Called several times a second while it waits for a cluster.
    std::function<void()> meanwhile{};
  };
  /// Fills the registry, and keeps its commits from then on. Once, before any script runs. Throws the cause.
  virtual void load(const Loading& /*loading*/) {}
  /// Whether a later `load` should have a history to tell.
  virtual void keep_history(bool /*keeps*/) {}
  /// While `durability` has a failure: whether what stands at `path` is stored all the same.
  [[nodiscard]] virtual bool has_stored(std::span<const Value> /*path*/) { return true; }
  /// How much of a cluster's log this node shows. Cheap, and comparable between nodes.
  [[nodiscard]] virtual std::uint64_t position() const { return 0; }
  /// Waits until it shows that much. False at `until`, and at once while the log is out of reach.
  virtual bool await_position(std::uint64_t /*position*/, Clock::time_point /*until*/) { return true; }
  /// In a cluster: what a Mirror of `path` heard after one commit and up to another, if this node still knows.
  virtual std::optional<std::vector<Revision>> changes(const std::vector<Value>& path, std::uint64_t since,
                                                       std::uint64_t last);
  /// As `stored::fill_empty`, in one write.
  virtual void fill(const Slot& data);
  /// Whether `holder` is the one to run the job of that name. It stays so while it asks again every second.
  virtual bool claim_job(const std::string& name, const std::string& holder);
  /// Never waits.
  virtual void release_job(const std::string& name, const std::string& holder);
  /// Waits until all is stored, and refuses later writes. False where some could not be.
  virtual bool close() { return true; }

 protected:
  /// Is told each edit of a record, in order and before it is made. No data erases. To throw refuses it.
  virtual void keep_record(const std::string& /*kind*/, const std::string& /*name*/, const Value* /*data*/) {}
  void restore_records(ByKind records);
  /// Makes an edit here, and tells its follower. No data erases. Gives whether there was such a record.
  bool change_record(const std::string& kind, const std::string& name, const Value* data);

 private:
  const std::shared_ptr<Node> root_;
  const Transient transient_;
  Durability durability_;
  std::mutex records_mutex_;
  ByKind records_;
  std::map<std::string, Follower> followers_;

  struct JobClaim {
    std::string holder;
    Clock::time_point until;
  };
  std::mutex jobs_mutex_;
  std::map<std::string, JobClaim> jobs_;
};

}  // namespace koine
