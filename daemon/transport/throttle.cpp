#include "daemon/transport/throttle.h"

namespace koine {
namespace {

constexpr int most_debt = 20;
constexpr std::chrono::milliseconds turn_length{20};
/// So that the last has its turn well within the usual `auth-ms`, and one source takes few of the waiting places.
constexpr std::size_t most_waiting = 128;

}  // namespace

Throttle::Turn Throttle::ask(const std::string& source, std::function<void()> judge) {
  const auto found = records_.find(source);
  if (found == records_.end() || found->second.debt < most_debt) return Turn::now;
  if (found->second.waiting.size() >= most_waiting) return Turn::refused;
  found->second.waiting.push_back(std::move(judge));
  return Turn::later;
}

void Throttle::note_wrong(const std::string& source) {
  ++records_[source].debt;
  schedule_tick();
}

void Throttle::schedule_tick() {
  if (!next_tick_.is_set()) next_tick_.set(turn_length, [this] { tick(); });
}

void Throttle::tick() {
  std::erase_if(records_, [](const auto& entry) { return entry.second.debt == 0; });
  if (!records_.empty()) schedule_tick();
  for (auto& [source, record] : records_) {
    --record.debt;
    while (record.debt < most_debt && !record.waiting.empty()) {
      const auto judge = std::move(record.waiting.front());
      record.waiting.pop_front();
      judge();
    }
  }
}

}  // namespace koine
