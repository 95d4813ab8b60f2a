#include "daemon/transport/loan_watch.h"

namespace koine {
namespace {

constexpr std::chrono::milliseconds tick_length{4};
constexpr int most_idle_ticks = 12;
constexpr std::size_t most_loans = 128;

}  // namespace

bool LoanWatch::watch(std::shared_ptr<LoanState> state) {
  const std::lock_guard lock(mutex_);
  if (loans_.size() >= most_loans) return false;
  if (loans_.empty()) timers_.after(tick_length, [this] { tick(); });
  loans_.push_back({.state = std::move(state)});
  return true;
}

void LoanWatch::tick() {
  std::vector<std::shared_ptr<LoanState>> overdue;
  {
    const std::lock_guard lock(mutex_);
    for (Watched& loan : loans_) {
      const LoanState& state = *loan.state;
      const bool away = std::exchange(loan.visits, state.visits) == state.visits && !state.listening;
      loan.idle_ticks = std::exchange(loan.jobs, state.jobs) == state.jobs ? loan.idle_ticks + 1 : 0;
      if (state.over || away || loan.idle_ticks > most_idle_ticks) overdue.push_back(std::move(loan.state));
    }
    std::erase_if(loans_, [](const Watched& loan) { return !loan.state; });
    if (!loans_.empty()) timers_.after(tick_length, [this] { tick(); });
  }
  for (const auto& state : overdue) state->reclaim();
}

}  // namespace koine
