#include "peer/channel.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "host/process/descriptors.h"
#include "kobject/error.h"
#include "kobject/log.h"

namespace koine::peer {
namespace {

using Length = std::uint32_t;
constexpr std::size_t read_bytes = std::size_t{1} << 16U;

int make_epoll() {
  return open_own([] { return epoll_create1(EPOLL_CLOEXEC); });
}

bool add(int epoll, int descriptor, std::uint32_t events) {
  epoll_event event{.events = events};
  return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

}  // namespace

Channel::Channel(int socket, std::size_t longest_message, Receiver receiver, Transfer* transfer)
    : socket_(open_own([socket] { return socket; })),
      direct_(make_epoll()),
      background_(make_epoll()),
      bell_(open_own([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); })),
      longest_message_(longest_message),
      receiver_(std::move(receiver)),
      transfer_(transfer) {
  // Exclusive waiters are tried in the order in which they were added.
  if (add(direct_, bell_, EPOLLIN | EPOLLET) && add(direct_, socket_, EPOLLIN | EPOLLEXCLUSIVE) &&
      add(background_, socket_, EPOLLIN | EPOLLEXCLUSIVE)) {
    return;
  }
  close_descriptors();
  throw Error(Fault::limit, "there are too few descriptors left for a link to another process");
}

Channel::~Channel() { close_descriptors(); }

void Channel::close_descriptors() {
  if (!std::exchange(has_descriptors_, false)) return;
  for (const int descriptor : {socket_, direct_, background_, bell_}) close_own(descriptor);
}

void Channel::frame(std::string& framed, std::string_view message) {
  const auto length = static_cast<Length>(message.size());
  framed.append(reinterpret_cast<const char*>(&length), sizeof length).append(message);
}

void Channel::send(std::string framed) {
  const std::lock_guard sending(sending_);
  if (closed_) return;
  if (awaits_room_) return void(output_.append(framed));
  output_ = std::move(framed);
  flush(sending);
}

std::size_t Channel::unsent() const {
  const std::lock_guard sending(sending_);
  return output_.size() - sent_;
}

void Channel::flush(const std::lock_guard<std::mutex>&) {
  while (sent_ < output_.size()) {
    const std::string_view rest = std::string_view(output_).substr(sent_);
    const ssize_t taken = transfer_ != nullptr ? transfer_->write(rest)
                                               : ::send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (taken < 0 && errno == EAGAIN) break;
    // What the other end sent before it went is still to be read, unless a script has closed this one.
    if (taken < 0 && errno == EBADF) closed_ = true;
    sent_ = taken < 0 ? output_.size() : sent_ + taken;
  }
  if (sent_ > output_.size() / 2) output_ = output_.substr(std::exchange(sent_, 0));
  if (std::exchange(awaits_room_, !output_.empty()) != !output_.empty()) listen_in_background(awaits_room_);
}

void Channel::listen_in_background(bool for_room) const {
  // An exclusive entry cannot be modified.
  epoll_ctl(background_, EPOLL_CTL_DEL, socket_, nullptr);
  add(background_, socket_, EPOLLIN | EPOLLEXCLUSIVE | (for_room ? EPOLLOUT : 0U));
}

void Channel::serve() {
  while (!closed_) {
    epoll_event event{};
    if (epoll_wait(background_, &event, 1, -1) < 0 && errno != EINTR) close();
    if ((event.events & EPOLLOUT) != 0) flush(std::lock_guard(sending_));
    take_input();
  }
  const std::lock_guard awaiting(awaiting_);
  const std::lock_guard reading(reading_);
  const std::lock_guard sending(sending_);
  close_descriptors();
  input_ = output_ = std::string();
  sent_ = 0;
}

void Channel::await_input() {
  const std::lock_guard awaiting(awaiting_);
  if (closed_) return;
  epoll_event event{};
  if (epoll_wait(direct_, &event, 1, -1) < 0 && errno != EINTR) close();
  take_input();
}

void Channel::ring() const {
  const std::lock_guard sending(sending_);
  if (!closed_) eventfd_write(bell_, 1);
}

void Channel::take_input() {
  const std::lock_guard reading(reading_);
  // It must leave nothing behind, since the kernel has told no other thread of it.
  std::array<char, read_bytes> bytes;
  for (ssize_t count = read_bytes; count == read_bytes && !closed_;) {
    count = transfer_ != nullptr ? transfer_->read(bytes) : recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) return close();
    input_.append(bytes.data(), count);
    try {
      pass_on_whole_messages();
    } catch (...) {
      refuse(current_error().report());
    }
  }
}

void Channel::pass_on_whole_messages() {
  std::string_view rest = input_;
  for (Length length = 0; rest.size() >= sizeof length; rest.remove_prefix(sizeof length + length)) {
    std::memcpy(&length, rest.data(), sizeof length);
    if (length > longest_message_) throw Error(Fault::limit, "the other process sent too long a message");
    if (rest.size() - sizeof length < length) break;
    receiver_(rest.substr(sizeof length, length));
  }
  if (rest.size() == input_.size()) return;
  input_.erase(0, input_.size() - rest.size());
  if (input_.capacity() > 4 * read_bytes) input_.shrink_to_fit();
}

void Channel::refuse(const std::string& cause) {
  if (refused_.exchange(true)) return;
  close();
  log(LogLevel::error, "a link to another process was closed: " + cause);
}

void Channel::close() {
  const std::lock_guard sending(sending_);
  if (closed_.exchange(true)) return;
  shutdown(socket_, SHUT_RDWR);
  eventfd_write(bell_, 1);
}

}  // namespace koine::peer
