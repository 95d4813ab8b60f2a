#pragma once

#include <functional>
#include <optional>

#include "kobject/error.h"

namespace koine {

/// One round of calls to observers or listeners, on this thread. Rounds nest when those write or emit in their turn.
class Delivery {
 public:
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

  /// Throws in a feedback loop, and from then on until the outermost round ends, so that a loop which
  /// branches ends too. Call it before the write that would start a round.
  static void check_depth();

  /// Calls `call` with each item. What one throws is logged, and the others still get their turn. A stop of the
  /// writer's own Activity is thrown at the end.
  template <class Items, class Function>
  static void run_each(const Items& items, const Function& call) {
    Delivery round;
    for (const auto& item : items) {
      try {
        call(item);
      } catch (...) {
        round.note_failure(current_error());
      }
    }
    if (round.stop_) throw Error(*round.stop_);
  }

  template <class Calls>
  static void run(const Calls& calls) {
    run_each(calls, [](const std::function<void()>& call) { call(); });
  }

 private:
  Delivery();
  ~Delivery();

  void note_failure(const Error& error);

  std::optional<Error> stop_;
};

}  // namespace koine
