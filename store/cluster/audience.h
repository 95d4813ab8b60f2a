#pragma once

#include <memory>
#include <vector>

#include "kobject/events.h"
#include "kobject/function_ref.h"
#include "kobject/registry/transaction.h"
#include "store/cluster/entries.h"
#include "store/cluster/lanes.h"

namespace koine {

class Activity;

/// Those on this node who hear of the log's entries. Clients are told on the log's thread, and scripts in their
/// lanes. Thread-safe, and never destroyed.
class Audience {
 public:
  Audience(Events& events, Threads& threads) : events_(events), lanes_(threads) {}

  /// A thread of this node that makes an entry. As with no cluster, it calls the scripts that hear of that itself.
  class Writer {
   public:
    /// Throws in a feedback loop.
    explicit Writer(Audience& audience);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    /// What it has not called is called in the background.
    ~Writer();

    [[nodiscard]] const stored::Cause& cause() const { return cause_; }
    /// Runs `body` on this thread as a part of the writer's work.
    void stand_in(FunctionRef<void()> body) const;
    void call_scripts();

   private:
    friend class Audience;

    Lanes& lanes_;
    const stored::Cause cause_;
    const LogicalThread thread_ = logical_thread();
    const std::shared_ptr<Activity> activity_;
    std::vector<Lanes::TurnRef> turns_;
  };

  struct Occasion {
    Stamp stamp = 0;
    stored::Cause cause{};
    /// Null unless it waits on this node.
    Writer* writer = nullptr;
  };

  // On the log's thread.
  void tell(const Occasion& occasion, std::vector<Transaction::Telling> tellings);
  /// Clients get `payload`, and scripts `for_scripts`.
  void emit(const Occasion& occasion, const std::string& name, const Value& payload, const Value& for_scripts);

  /// As `Events::listen`, for a script.
  std::function<void()> listen(const std::string& name, Events::Listener listener);

 private:
  void add_turn(const Occasion& occasion, const void* lane, std::function<void()> call);

  Events& events_;
  Lanes lanes_;
  std::mutex mutex_;
  /// The first entries of the latest chains that went too deep.
  std::deque<Stamp> loops_;
};

}  // namespace koine
