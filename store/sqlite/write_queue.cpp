#include "store/sqlite/write_queue.h"

#include <algorithm>
#include <iterator>

#include "store/edits.h"

namespace koine::stored {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{4} << 20U;

}  // namespace

void WriteQueue::check_room() const {
  const std::lock_guard lock(mutex_);
  if (!refusal_ && !closed_) return;
  throw Error(Fault::unavailable, "the state cannot be stored (" + refusal_.value_or("the daemon is stopping") +
                                      "), so the write was refused");
}

void WriteQueue::add_commit(std::uint64_t number, std::string_view edits) {
  {
    const std::lock_guard lock(mutex_);
    put_commit(queued_.commits, number, edits);
    queued_.last_commit = number;
    queued_.mark = durability_.note_write();
  }
  filled_.notify_one();
}

void WriteQueue::add_record(RecordEdit edit) {
  {
    const std::lock_guard lock(mutex_);
    queued_.records.push_back(std::move(edit));
    queued_.mark = durability_.note_write();
  }
  filled_.notify_one();
}

void WriteQueue::pace() {
  std::unique_lock lock(mutex_);
  emptied_.wait(lock, [&] { return queued_.commits.size() <= most_queued_bytes || refusal_ || closed_; });
}

void WriteQueue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  filled_.notify_one();
  emptied_.notify_all();
}

void WriteQueue::wait(std::optional<Time> until) {
  std::unique_lock lock(mutex_);
  const auto has_work = [&] { return closed_ || (!queued_.empty() && !refusal_); };
  if (until) {
    filled_.wait_until(lock, *until, has_work);
  } else {
    filled_.wait(lock, has_work);
  }
}

bool WriteQueue::take(Group& group) {
  const std::lock_guard lock(mutex_);
  if (group.commits.empty()) std::swap(group.commits, queued_.commits);
  group.commits += std::exchange(queued_.commits, {});
  std::ranges::move(queued_.records, std::back_inserter(group.records));
  queued_.records.clear();
  group.last_commit = queued_.last_commit;
  group.mark = queued_.mark;
  emptied_.notify_all();
  return !closed_;
}

void WriteQueue::refuse(std::optional<std::string> cause) {
  const std::lock_guard lock(mutex_);
  refusal_ = std::move(cause);
  emptied_.notify_all();
}

}  // namespace koine::stored
