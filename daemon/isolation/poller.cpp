#include "daemon/isolation/poller.h"

#include <poll.h>
#include <sys/epoll.h>

#include <thread>

#include "kobject/activity_frame.h"
#include "worker/control/descriptor.h"

namespace koine {

using namespace std::chrono_literals;

void Poller::watch(int descriptor, std::function<bool()> read) {
  add({.descriptor = descriptor, .read = std::move(read)});
}

void Poller::once(int descriptor, std::function<void()> action) {
  add({.descriptor = descriptor, .read = [] { return false; }, .afterwards = std::move(action)});
}

bool Poller::await(int socket, short events, Clock::time_point until) {
  const auto ready = std::make_shared<Signal>();
  // A full socket is rare, and several threads may wait for the same one.
  if (events == POLLOUT) return ready->wait(Clock::now() + 1ms) || Clock::now() < until;
  const auto notify = [ready] {
    ready->notify();
    return false;
  };
  const std::uint64_t id = add({.descriptor = socket, .read = notify});
  try {
    const bool is_ready = ready->wait(until);
    remove(id);
    return is_ready;
  } catch (...) {
    remove(id);
    throw;
  }
}

std::uint64_t Poller::add(Watch watch) {
  const std::lock_guard lock(mutex_);
  if (epoll_ < 0) {
    control::Descriptor epoll(epoll_create1(EPOLL_CLOEXEC));
    if (epoll.get() < 0) control::throw_errno("watch other processes");
    epoll.make_own();
    std::thread([this] { run(); }).detach();
    epoll_ = epoll.release();
  }
  epoll_event wanted{.events = EPOLLIN, .data = {.u64 = ++issued_}};
  if (epoll_ctl(epoll_, EPOLL_CTL_ADD, watch.descriptor, &wanted) != 0) control::throw_errno("watch another process");
  watches_.emplace(issued_, std::make_shared<Watch>(std::move(watch)));
  return issued_;
}

void Poller::remove(std::uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto removed = watches_.extract(id);
  if (removed) epoll_ctl(epoll_, EPOLL_CTL_DEL, removed.mapped()->descriptor, nullptr);
  lock.unlock();
}

void Poller::run() {
  std::unique_lock lock(mutex_);
  const int epoll = epoll_;
  lock.unlock();
  for (;;) {
    epoll_event event{};
    if (epoll_wait(epoll, &event, 1, -1) != 1) continue;
    const std::uint64_t id = event.data.u64;
    lock.lock();
    const auto found = watches_.find(id);
    const auto watch = found == watches_.end() ? nullptr : found->second;
    lock.unlock();
    if (!watch || watch->read()) continue;
    remove(id);
    if (watch->afterwards) watch->afterwards();
  }
}

}  // namespace koine
