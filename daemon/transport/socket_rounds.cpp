#include "daemon/transport/socket_rounds.h"

#include "daemon/transport/socket_link.h"

namespace koine {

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

void SocketRounds::flush_soon(std::shared_ptr<SocketLink> link) {
  const std::lock_guard lock(mutex_);
  due_.push_back(std::move(link));
  if (due_.size() == 1) loop_.post([this] { flush_due(); });
}

void SocketRounds::flush_due() {
  std::unique_lock lock(mutex_);
  const SocketSet::Links due = std::exchange(due_, {});
  lock.unlock();
  for (const auto& link : due) logging_failure_of_io([&] { link->flush_backlog(); });
}

}  // namespace koine
