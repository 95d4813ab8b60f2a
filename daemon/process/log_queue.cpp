#include "daemon/process/log_queue.h"

#include <sys/uio.h>

#include <algorithm>
#include <thread>

#include "host/process/process.h"

namespace koine {
namespace {

constexpr std::size_t most_bytes = std::size_t{1} << 20U;
constexpr std::chrono::milliseconds longest_write{10};
constexpr std::chrono::milliseconds longest_stall{200};
constexpr std::chrono::seconds longest_drain{1};

/// Removes what could be written at once. O_NONBLOCK would also reach the children that share the descriptor.
void write_without_waiting(int descriptor, std::string& text) {
  const iovec whole{.iov_base = text.data(), .iov_len = text.size()};
  text.erase(0, std::max<ssize_t>(0, pwritev2(descriptor, &whole, 1, -1, RWF_NOWAIT)));
}

}  // namespace

LogQueue::LogQueue(int descriptor, std::function<std::string(std::size_t)> gap)
    : descriptor_(descriptor), gap_(std::move(gap)) {
  std::thread([this] { write_lines(); }).detach();
}

void LogQueue::add(std::string line) {
  std::unique_lock lock(mutex_);
  if (lines_.empty()) write_without_waiting(descriptor_, line);
  if (line.empty()) return;
  if (!written_.wait_for(lock, longest_stall, [this] { return bytes_ < most_bytes || stalled_; })) stalled_ = true;
  if (bytes_ >= most_bytes) {
    ++lines_.back().dropped_after;
    return;
  }
  bytes_ += line.size();
  lines_.push_back({.text = std::move(line)});
  if (lines_.size() > 1) return;
  added_.notify_one();
  written_.wait_for(lock, longest_write, [this, before = lines_written_] { return lines_written_ > before; });
}

void LogQueue::drain() {
  std::unique_lock lock(mutex_);
  written_.wait_for(lock, longest_drain, [this] { return lines_.empty(); });
}

void LogQueue::write_lines() {
  std::unique_lock lock(mutex_);
  for (;;) {
    added_.wait(lock, [this] { return !lines_.empty(); });
    Line& line = lines_.front();
    lock.unlock();
    write_fully(descriptor_, line.text);
    lock.lock();
    bytes_ -= line.text.size();
    if (line.dropped_after > 0) {
      line = {.text = gap_(line.dropped_after)};
      bytes_ += line.text.size();
    } else {
      lines_.pop_front();
    }
    ++lines_written_;
    stalled_ = false;
    written_.notify_all();
  }
}

}  // namespace koine
