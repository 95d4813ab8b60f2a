#include "engines/php/chores.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "engines/php/errors.h"
#include "engines/php/fatal.h"
#include "kobject/log.h"

namespace koine::php {
namespace {

struct Queue {
  std::mutex mutex;
  std::vector<Chore> chores;
  /// Guarded by PHP's lock.
  std::vector<Chore> when_idle;
};

Queue& queue() {
  static auto* const made = new Queue;
  return *made;
}

std::atomic<bool> any_queued = false;

/// Stops its Activity when the time for a background job has passed. Most chores run no script and never start it.
class Overtime {
 public:
  Overtime() = default;
  Overtime(const Overtime&) = delete;
  ~Overtime() {
    done_.notify();
    if (clock_.joinable()) clock_.join();
  }

  void start() {
    clock_ = std::thread([this] {
      if (done_.wait(Clock::now() + stop_times().background)) return;
      activity->stop(Error(Fault::timeout, "a PHP destructor ran for longer than a background job may"));
    });
  }

  const std::shared_ptr<Activity> activity = std::make_shared<Activity>();

 private:
  Signal done_;
  std::thread clock_;
};

Overtime* unstarted = nullptr;

void log_failure(InPhp& php, const Chore& chore) {
  try {
    chore(php);
    php.check();
  } catch (...) {
    if (!is_broken()) log(LogLevel::warn, "while PHP let go of an object: " + current_error().report());
  }
}

}  // namespace

void add_chore(Chore chore) {
  const std::lock_guard lock(queue().mutex);
  queue().chores.push_back(std::move(chore));
  any_queued = true;
}

void do_soon(Chore chore) {
  add_chore(std::move(chore));
  try_in_php(nullptr, [](InPhp& php) {
    if (!php.is_outermost()) do_chores(php);
  });
}

void defer_until_idle(Chore chore) { queue().when_idle.push_back(std::move(chore)); }

bool has_chores(bool idle) {
  return any_queued.load(std::memory_order_relaxed) || (idle && !queue().when_idle.empty());
}

void do_chores(InPhp& php) {
  Overtime overtime;
  const ActivityFrame activity_frame(overtime.activity);
  Overtime* const outer = std::exchange(unstarted, &overtime);
  while (has_chores(php.is_outermost()) && !is_broken()) {
    std::vector<Chore> due;
    {
      const std::lock_guard lock(queue().mutex);
      due.swap(queue().chores);
      any_queued = false;
    }
    if (php.is_outermost()) std::ranges::move(std::exchange(queue().when_idle, {}), std::back_inserter(due));
    for (Chore& chore : due) {
      // A fatal error must not jump over the ActivityFrame and the thread above.
      if (is_broken()) {
        add_chore(std::move(chore));
      } else {
        survives([&] { log_failure(php, chore); });
      }
    }
  }
  unstarted = outer;
}

void note_script_running() {
  if (unstarted != nullptr) std::exchange(unstarted, nullptr)->start();
}

}  // namespace koine::php
