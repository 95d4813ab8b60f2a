#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/session/workspace_owner.h"
#include "host/threads/timers.h"

namespace koine {

class DetachedJob;
class Request;
class Transcript;
struct Services;

/// Every job that is unfinished or still remembered, within the limits on their number and size. To make room it
/// forgets finished ones, and never any other. Thread-safe, and never destroyed.
class DetachedJobs {
 public:
  explicit DetachedJobs(Services& services) : services_(services) {}

  [[nodiscard]] Services& services() const { return services_; }

  /// Queues what `asked` asks for, and gives the job's id. Throws past a limit.
  std::string start(const Request& asked);
  /// What a client is told where `subject` has no room under that setting.
  static Error no_room(std::string_view subject, const WorkspaceOwner& owner, std::size_t limit, std::string setting);
  /// Throws `Fault::not_found`, also for another guest's.
  [[nodiscard]] std::shared_ptr<DetachedJob> find(const WorkspaceOwner& asker, std::string_view id) const;
  /// Oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<DetachedJob>> all(const WorkspaceOwner& asker) const;

  // For a job, under its lock. Both trim the transcript where there is no other room.
  void fit_output(const DetachedJob& job, Transcript& transcript);
  /// It has finished. False where the outcome cannot be kept.
  bool fit_outcome(const DetachedJob& job, std::size_t outcome_bytes, Transcript& transcript);

 private:
  using Lock = std::lock_guard<std::mutex>;

  struct Row {
    std::shared_ptr<DetachedJob> job;
    /// Of its request while it is unfinished, and then of its outcome.
    std::size_t own_bytes = 0;
    std::size_t output_bytes = 0;
    bool has_finished = false;
    std::optional<Timers::Ticket> expiry{};
  };
  using Rows = std::list<Row>;

  struct Usage {
    std::size_t jobs = 0;
    std::size_t bytes = 0;
  };

  /// What more that owner may have, once every finished job is forgotten.
  [[nodiscard]] Usage spare(const Lock& lock, const WorkspaceOwner& owner) const;
  void weigh(const Lock& lock, Row& row, std::size_t own_bytes, std::size_t output_bytes);
  void forget_excess(const Lock& lock);
  void forget(const Lock& lock, Rows::iterator row);

  Services& services_;
  mutable std::mutex mutex_;
  Rows rows_;
  std::map<std::string, Rows::iterator, std::less<>> by_id_;
  std::size_t bytes_ = 0;
  std::map<WorkspaceOwner, Usage> unfinished_;
  std::size_t unfinished_bytes_ = 0;
  std::uint64_t jobs_ever_ = 0;
};

}  // namespace koine
