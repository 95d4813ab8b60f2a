#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kobject/function_ref.h"
#include "kobject/observe/route.h"
#include "kobject/registry/watch.h"
#include "kobject/thread.h"

namespace koine {

struct Change {
  /// The keys from the observed object.
  Path path{};
  ChangeKind kind = ChangeKind::set;
  /// Both are live, and null where nothing stands.
  Value old{};
  Value now{};
  /// The write is still to come, and `now` is null.
  bool prior = false;
};

struct ObserveOptions {
  bool initial = false;
  bool prior = false;
  /// Goes on where the last object on the path cannot be hooked, instead of throwing the reason.
  bool lenient = false;
};

/// Follows a path through the registry and ordinary objects, and calls an observer on the thread of each write.
/// It keeps itself alive until `cancel`. Thread-safe; its methods enter engines, so hold no lock.
class Observation final : public Watcher, public std::enable_shared_from_this<Observation> {
 public:
  using Observer = std::function<void(const Change&)>;

  static std::shared_ptr<Observation> start(Ref root, Path path, ObserveOptions options, Observer observer);
  /// For `start` alone.
  Observation(Ref root, Path path, bool prior, Observer observer);

  void cancel();
  /// Follows the links as they now stand, and gives the value at the end.
  Value relink();
  /// Why the last object on the path cannot be heard.
  std::optional<Error> refusal();
  /// A change under an object of another process. `lead` is as `Watch::lead`.
  void hear_from_afar(const std::optional<Path>& lead, Change change);

  // An assignment to a hooked key, in the order of these calls.
  void warn_of_assignment();
  void begin_assignment(const KObject& object, const std::string& key);
  /// Gives the call that tells the observer, and that raises a stop which came meanwhile.
  std::function<void()> end_assignment(const KObject& object, const std::string& key);
  /// Enters no engine.
  void abandon_assignment(const KObject& object, const std::string& key);

  void warn(const std::vector<Hit>& hits) override;
  std::function<void()> note(const InTree& lock, std::vector<Hit> hits) override;

 private:
  struct Assignment {
    LogicalThread thread;
    const KObject* object;
    std::string key;
    Value old;
    /// A change inside it was told already, as when a setter announces by hand, and `old` is where that one ended.
    bool told = false;
  };

  std::optional<Assignment> take_assignment(const KObject& object, const std::string& key);
  void hear(const std::vector<Hit>& hits);
  void hear_of_dependency();
  std::function<void()> prepare(FunctionRef<std::optional<Change>()> read);
  void catch_up_elsewhere(bool surely_changed);
  Value last_value();
  void tell(const Change& change);

  const Ref root_;
  const Path path_;

  std::mutex mutex_;
  /// Null once cancelled.
  std::shared_ptr<const Observer> observer_;
  Route route_;
  /// Of the traces that overlap, the one that started last wins.
  std::uint64_t traces_started_ = 0;
  std::uint64_t trace_in_use_ = 0;
  std::vector<Assignment> assignments_;
};

}  // namespace koine
