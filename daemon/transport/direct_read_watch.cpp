#include "daemon/transport/direct_read_watch.h"

namespace koine {
namespace {

constexpr std::chrono::milliseconds tick_length{4};
constexpr int most_idle_ticks = 12;
constexpr std::size_t most_reads = 128;

}  // namespace

bool DirectReadWatch::watch(std::shared_ptr<DirectReadState> state) {
  const std::lock_guard lock(mutex_);
  if (direct_reads_.size() >= most_reads) return false;
  if (direct_reads_.empty()) timers_.after(tick_length, [this] { tick(); });
  direct_reads_.push_back({.state = std::move(state)});
  return true;
}

std::size_t DirectReadWatch::size() {
  const std::lock_guard lock(mutex_);
  return direct_reads_.size();
}

void DirectReadWatch::tick() {
  std::vector<std::shared_ptr<DirectReadState>> overdue;
  {
    const std::lock_guard lock(mutex_);
    for (Watched& read : direct_reads_) {
      const DirectReadState& state = *read.state;
      const bool away = std::exchange(read.visits, state.visits) == state.visits && !state.listening;
      read.idle_ticks = std::exchange(read.jobs, state.jobs) == state.jobs ? read.idle_ticks + 1 : 0;
      if (state.over || away || read.idle_ticks > most_idle_ticks) overdue.push_back(std::move(read.state));
    }
    std::erase_if(direct_reads_, [](const Watched& read) { return !read.state; });
    if (!direct_reads_.empty()) timers_.after(tick_length, [this] { tick(); });
  }
  for (const auto& state : overdue) state->end();
}

}  // namespace koine
