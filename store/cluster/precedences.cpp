#include "store/cluster/precedences.h"

#include <algorithm>

#include "kobject/activity_frame.h"

namespace koine {
namespace {

constexpr std::chrono::seconds longest_deference{2};
constexpr std::chrono::milliseconds between_looks_at_claims{5};

}  // namespace

void Precedences::add(std::uint64_t node, std::uint64_t holder, Clock::duration time) {
  const std::unique_lock lock(mutex_);
  drop_overdue(lock);
  Queue& queue = queues_[node];
  const auto known = std::ranges::find(queue.claims, holder, &Claim::holder);
  if (known == queue.claims.end())
    return queue.claims.push_back({.holder = holder, .ticket = ++tickets_, .time = time});
  ++known->count;
  known->time = time;
  if (known == queue.claims.begin()) queue.started = Clock::now();
}

void Precedences::release(std::uint64_t node, std::uint64_t holder) {
  const std::unique_lock lock(mutex_);
  const auto found = queues_.find(node);
  if (found == queues_.end()) return;
  Queue& queue = found->second;
  const auto known = std::ranges::find(queue.claims, holder, &Claim::holder);
  if (known == queue.claims.end() || --known->count > 0) return;
  if (known == queue.claims.begin()) queue.started = Clock::now();
  queue.claims.erase(known);
  if (queue.claims.empty()) queues_.erase(found);
  released_.notify_all();
}

void Precedences::await(std::span<const std::uint64_t> nodes, std::uint64_t holder) {
  std::unique_lock lock(mutex_);
  if (queues_.empty()) return;
  const auto is_taken = [&, last = tickets_](std::uint64_t node) {
    const auto found = queues_.find(node);
    return found != queues_.end() && found->second.claims.front().holder != holder &&
           found->second.claims.front().ticket <= last;
  };
  for (const auto until = Clock::now() + longest_deference; Clock::now() < until;
       released_.wait_for(lock, between_looks_at_claims)) {
    drop_overdue(lock);
    if (std::ranges::none_of(nodes, is_taken)) return;
    check_stop();
  }
}

void Precedences::drop_overdue(const std::unique_lock<std::mutex>&) {
  const auto now = Clock::now();
  for (auto& [node, queue] : queues_) {
    for (; !queue.claims.empty() && queue.started + queue.claims.front().time <= now; queue.claims.pop_front())
      queue.started += queue.claims.front().time;
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.claims.empty(); });
}

}  // namespace koine
