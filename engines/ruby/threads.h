#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engines/ruby/crossing.h"
#include "engines/ruby/memory.h"
#include "kobject/activity_frame.h"

namespace koine::ruby {

struct CallAbroad;

enum class Role : std::uint8_t {
  /// Not Ruby's, or made by a library for its own ends.
  unknown,
  /// Ruby's main thread and the service thread, which run no requests.
  service,
  /// One of the daemon's.
  worker,
  /// Started by a script.
  script,
};

/// What the engine knows of one thread. Other threads read and write it only with the GVL.
struct ThreadState {
  Role role = Role::unknown;
  /// It is a worker, and Ruby's main thread too: that of an isolated workspace.
  bool is_main = false;
  /// Foreign frames are on top of its stack, or are about to be, so nothing may be raised in it.
  bool outside = false;
  /// It has entered Ruby since `forget_thread`.
  bool used = false;
  /// How many entries into Ruby are on its stack.
  int depth = 0;
  /// Names the innermost ContinuationBarrier.
  std::size_t barrier = 0;
  /// That of the innermost entry. Null where no stop applies.
  ActivityFrame* activity_frame = nullptr;
  /// The innermost call abroad.
  CallAbroad* call_abroad = nullptr;
  /// Where a script's thread keeps its ActivityFrame.
  std::optional<ActivityFrame>* carried = nullptr;

  /// How many threads are in the middle of raising in this one.
  int raises_in_progress = 0;
  /// Procs that raise in it or kill it, kept until it is back in Ruby.
  std::vector<Root> deferred;
  /// How often an insistent stop has been sent.
  int halt_rounds = 0;

  [[nodiscard]] bool crosses_in_place() const { return role == Role::worker || role == Role::script; }
  [[nodiscard]] Urgency urgency() const {
    return activity_frame == nullptr ? Urgency::none : activity_frame->urgency();
  }
};

/// A stretch of Ruby code above frames that must be left exactly once, so no continuation may lead into or out of it.
class ContinuationBarrier {
 public:
  explicit ContinuationBarrier(InRuby& ruby)
      : thread_(ruby.thread()), outer_(std::exchange(thread_.barrier, ++latest)) {}
  ContinuationBarrier(const ContinuationBarrier&) = delete;
  ContinuationBarrier& operator=(const ContinuationBarrier&) = delete;
  ~ContinuationBarrier() { thread_.barrier = outer_; }

 private:
  static inline std::size_t latest = 0;

  ThreadState& thread_;
  std::size_t outer_;
};

/// Null for a thread whose role is unknown, and for one that has ended.
ThreadState* state_of(InRuby& ruby, VALUE thread);
/// An Array of the threads in which a stop is due.
VALUE urgent_threads(InRuby& ruby);

void register_main_thread(InRuby& ruby);
/// The service thread is the Ruby thread that acts for those who cannot enter Ruby.
void start_service_thread(InRuby& ruby);
/// In a template's child, which has only this one.
void forget_other_threads(InRuby& ruby);

/// Never waits.
void start_worker(std::function<void()> body);
/// For Ruby's end, which cannot wait for room: where no thread can be made, the service thread becomes that worker.
void start_last_worker(std::function<void()> body);

/// Has the service thread run `task`, ahead of whatever script holds the GVL, and waits for it. For any thread.
void ask_service_thread(void (*task)(InRuby&));

void define_threads();

}  // namespace koine::ruby
