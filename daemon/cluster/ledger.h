#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/cluster/context.h"
#include "store/valkey/valkey.h"

namespace koine::cluster {

/// Runs the scripts of `scripts.h` in Valkey, in the order of the calls. Each gets this node's instance first.
class Ledger {
 public:
  using Arguments = std::vector<std::string>;

  explicit Ledger(Context& context);

  /// `done` runs later, with the lock held.
  void ask(std::string_view script, Arguments arguments, Clock::time_point until,
           std::function<void(const Valkey::Answer&)> done);
  /// Waits, so hold no lock. Throws a failure.
  ValkeyReply run(std::string_view script, Arguments arguments, Clock::time_point until);
  /// For one that may run twice, and must run some time. Any lock may be held.
  void tell(std::string_view script, const Arguments& arguments);
  /// Valkey answers again.
  void repeat_what_failed();

  /// As `Cluster::take_seat`.
  std::shared_ptr<void> take_seat(const WorkspaceOwner& owner, std::size_t most);

 private:
  [[nodiscard]] Valkey::Command command_for(std::string_view script, Arguments arguments) const;

  Context& context_;
  const std::unique_ptr<Valkey> valkey_;
  std::vector<std::pair<std::string_view, Arguments>> failed_;
  std::atomic<std::uint64_t> seats_ = 0;
};

}  // namespace koine::cluster
