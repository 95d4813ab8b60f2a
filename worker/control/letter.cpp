#include "worker/control/letter.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace koine::control {
namespace {

/// Of the bytes that follow it.
using Length = std::uint32_t;

constexpr std::size_t most_descriptors = 3;
constexpr std::size_t most_read_at_once = std::size_t{64} << 10U;

struct alignas(cmsghdr) Enclosure {
  std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> bytes{};
};

ssize_t send_part(int socket, std::string_view bytes, std::span<const int> descriptors) {
  // In a sandbox `sendmsg` needs the gateway, whose failure may be the very news.
  if (descriptors.empty()) return send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  iovec part{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  Enclosure enclosure;
  descriptors = descriptors.first(std::min(descriptors.size(), most_descriptors));
  message.msg_control = enclosure.bytes.data();
  message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t receive_part(int socket, std::size_t most, Letter& letter) {
  std::string bytes(most, '\0');
  iovec part{.iov_base = bytes.data(), .iov_len = bytes.size()};
  Enclosure enclosure;
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = enclosure.bytes.data(), .msg_controllen = sizeof enclosure};
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size <= 0) return size;
  letter.bytes.append(bytes, 0, static_cast<std::size_t>(size));
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
    for (const int number : numbers) letter.descriptors.emplace_back(number);
  }
  return size;
}

}  // namespace

void WaitInPlace::operator()(int socket, short events) const {
  pollfd wanted{.fd = socket, .events = events};
  poll(&wanted, 1, -1);
}

bool send_letter(int socket, std::string_view bytes, std::span<const int> descriptors, Wait wait) {
  const auto length = static_cast<Length>(bytes.size());
  const std::string whole = std::string(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
  for (std::string_view rest = whole; !rest.empty();) {
    if (const ssize_t sent = send_part(socket, rest, descriptors); sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
      descriptors = {};
    } else if (errno == EAGAIN) {
      wait(socket, POLLOUT);
    } else if (errno == EPIPE || errno == ECONNRESET) {
      return false;
    } else if (errno != EINTR) {
      throw_errno("send to another process");
    }
  }
  return true;
}

std::size_t Inbox::missing_bytes() const {
  Length length = 0;
  if (begun_.bytes.size() >= sizeof length) std::memcpy(&length, begun_.bytes.data(), sizeof length);
  return sizeof length + length - begun_.bytes.size();
}

std::optional<Letter> Inbox::take(int socket) {
  while (const std::size_t missing = missing_bytes()) {
    const ssize_t size = receive_part(socket, std::min(missing, most_read_at_once), begun_);
    if (size > 0 || (size < 0 && errno == EINTR)) continue;
    is_closed_ = size == 0 || errno != EAGAIN;
    return std::nullopt;
  }
  begun_.bytes.erase(0, sizeof(Length));
  return std::exchange(begun_, {});
}

std::optional<Letter> receive_letter(int socket, Wait wait) {
  for (Inbox inbox;; wait(socket, POLLIN)) {
    if (auto letter = inbox.take(socket); letter || inbox.is_closed()) return letter;
  }
}

}  // namespace koine::control
