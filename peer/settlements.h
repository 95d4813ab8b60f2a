#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "kobject/function_ref.h"
#include "kobject/kobject.h"
#include "peer/message.h"
#include "peer/references.h"

namespace koine::peer {

class Link;

/// The outcomes of promises across one link. Whoever settles one does not wait for the other process. Thread-safe.
class Settlements {
 public:
  using Done = std::function<void(Outcome)>;

  explicit Settlements(Link& link) : link_(link) {}

  /// `ask` gives the other side the id. `done` runs as `KObject::when_settled` says.
  void expect(Done done, FunctionRef<void(Id)> ask);
  std::size_t expected();
  /// The other half: what to call with the outcome.
  Done teller(Id id);

  void hear(const Message& message);
  void fail_all(const Error& reason);

 private:
  struct Expected {
    Done done;
    /// The thread in `expect` takes an outcome that comes meanwhile.
    bool is_asking = true;
    std::optional<Outcome> outcome{};
  };

  void settle(Id id, Outcome outcome);

  Link& link_;
  std::mutex mutex_;
  std::unordered_map<Id, Expected> expected_;
  Id last_id_ = 0;
};

}  // namespace koine::peer
