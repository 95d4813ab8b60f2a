#include "daemon/transport/socket_set.h"

#include <sys/epoll.h>

#include <array>
#include <span>
#include <system_error>

#include "host/process/descriptors.h"

namespace koine {

SocketSet::SocketSet() : poller_(open_own([] { return epoll_create1(EPOLL_CLOEXEC); })) {
  if (poller_ < 0) throw std::system_error(errno, std::generic_category(), "epoll_create1");
}

bool SocketSet::add(int socket, std::shared_ptr<SocketLink> link) {
  const std::lock_guard lock(mutex_);
  epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
  if (epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &event) != 0) return false;
  links_.emplace(socket, std::move(link));
  return true;
}

void SocketSet::remove(int socket) {
  const std::lock_guard lock(mutex_);
  epoll_ctl(poller_, EPOLL_CTL_DEL, socket, nullptr);
  links_.erase(socket);
}

void SocketSet::find_ready(Links& ready, std::chrono::milliseconds patience) {
  constexpr int most_at_once = 64;
  ready.clear();
  std::array<epoll_event, most_at_once> events;
  const int count = epoll_wait(poller_, events.data(), most_at_once, static_cast<int>(patience.count()));
  if (count <= 0) return;
  const std::lock_guard lock(mutex_);
  for (const epoll_event& event : std::span(events).first(count)) {
    if (const auto found = links_.find(event.data.fd); found != links_.end()) ready.push_back(found->second);
  }
}

SocketSet::Links SocketSet::all() const {
  const std::lock_guard lock(mutex_);
  Links links;
  links.reserve(links_.size());
  for (const auto& [socket, link] : links_) links.push_back(link);
  return links;
}

std::size_t SocketSet::size() const {
  const std::lock_guard lock(mutex_);
  return links_.size();
}

}  // namespace koine
