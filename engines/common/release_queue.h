#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace koine {

/// What destructors, which never wait, leave for the next holder of an engine's lock. Thread-safe.
template <class Release>
class ReleaseQueue {
 public:
  void add(Release release) {
    const std::lock_guard lock(mutex_);
    releases_.push_back(std::move(release));
    any_.store(true, std::memory_order_release);
    if (std::exchange(asleep_, false)) woken_.notify_one();
  }

  /// Takes no lock, so every crossing may ask.
  [[nodiscard]] bool empty() const { return !any_.load(std::memory_order_acquire); }

  std::vector<Release> take() {
    const std::lock_guard lock(mutex_);
    any_ = false;
    return std::exchange(releases_, {});
  }

  /// Unlike `take` it keeps its storage. `run` is called under the queue's mutex, so it must run no script.
  template <class Run>
  void drain(const Run& run) {
    const std::lock_guard lock(mutex_);
    for (const Release& release : releases_) run(release);
    releases_.clear();
    any_.store(false, std::memory_order_relaxed);
  }

  /// For one service thread: sleeps until there is a release, or `other_work` has been set and `wake` called.
  void wait(const std::atomic<bool>& other_work) {
    std::unique_lock lock(mutex_);
    asleep_ = releases_.empty() && !other_work;
    woken_.wait(lock, [this] { return !asleep_; });
  }

  void wake() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(asleep_, false)) woken_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<Release> releases_;
  std::atomic<bool> any_ = false;
  bool asleep_ = false;
};

}  // namespace koine
