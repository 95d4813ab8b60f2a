#include "daemon/transport/socket_rounds.h"

#include <algorithm>
#include <span>

#include "daemon/transport/socket_link.h"

namespace koine {
namespace {

void flush_backlogs(const SocketSet::Links& links) {
  for (const auto& link : links) logging_failure_of_io([&] { link->flush_backlog(); });
}

}  // namespace

SocketRounds::SocketRounds(const IoLoop& loop) : loop_(loop), watcher_(loop, sockets_.descriptor()) {
  watcher_.wait(DescriptorWatcher::Event::input, [this] { read_ready(); });
}

void SocketRounds::read_ready() {
  SocketSet::Links ready;
  sockets_.find_ready(ready, {});
  for (const auto& link : ready) logging_failure_of_io([&] { link->read_input(); });
  for (const auto& link : ready) logging_failure_of_io([&] { link->flush_and_watch(); });
  watcher_.wait(DescriptorWatcher::Event::input, [this] { read_ready(); });
}

void SocketRounds::add_due(std::shared_ptr<SocketLink> link) {
  const std::lock_guard lock(mutex_);
  due_.push_back(std::move(link));
}

SocketSet::Links SocketRounds::take_due() {
  const std::lock_guard lock(mutex_);
  is_posted_ = false;
  return std::exchange(due_, {});
}

void SocketRounds::flush_soon() {
  const std::lock_guard lock(mutex_);
  if (!due_.empty() && !std::exchange(is_posted_, true)) loop_.post([this] { flush_backlogs(take_due()); });
}

void SocketRounds::flush_here(FunctionRef<bool()> is_idle) {
  constexpr std::size_t links_between_looks = 32;
  SocketSet::Links due = take_due();
  for (std::span left(due); !left.empty() && is_idle();) {
    const auto next = left.first(std::min(left.size(), links_between_looks));
    for (const auto& link : next) link->prefetch();
    for (auto& link : next) {
      if (link->flush_for_io_thread()) link.reset();
    }
    left = left.subspan(next.size());
  }
  std::erase(due, nullptr);
  if (!due.empty()) loop_.post([left = std::move(due)] { flush_backlogs(left); });
}

}  // namespace koine
