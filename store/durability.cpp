#include "store/durability.h"

namespace koine {

std::optional<Error> Durability::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Durability::at_next_news(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(action));
}

void Durability::note_stored(Mark mark) {
  std::unique_lock lock(mutex_);
  stored_ = mark;
  failure_.reset();
  tell(std::move(lock));
}

void Durability::note_failure(const std::string& cause) {
  std::unique_lock lock(mutex_);
  failure_.emplace(Fault::unavailable, "the state cannot be stored (" + cause + "); the write may have happened");
  tell(std::move(lock));
}

void Durability::note_outage(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  failure_ = cause.empty() ? std::nullopt : std::optional(Error(Fault::unavailable, cause));
}

void Durability::tell(std::unique_lock<std::mutex> lock) {
  const auto due = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& action : due) action();
}

}  // namespace koine
