#include "worker/control/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "host/process/descriptors.h"
#include "kobject/error.h"

namespace koine::control {

Descriptor& Descriptor::operator=(Descriptor other) noexcept {
  std::swap(number_, other.number_);
  std::swap(is_own_, other.is_own_);
  return *this;
}

Descriptor::~Descriptor() {
  if (is_own_) {
    close_own(number_);
  } else if (number_ >= 0) {
    close(number_);
  }
}

void Descriptor::make_own() {
  number_ = open_own([this] { return number_; });
  is_own_ = true;
}

DescriptorPair make_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("make a socket");
  return {.near = Descriptor(ends[0]), .far = Descriptor(ends[1])};
}

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {.near = Descriptor(ends[0]), .far = Descriptor(ends[1])};
}

void throw_errno(std::string_view action) {
  const char* const cause = std::strerror(errno);
  throw Error(Fault::limit, "cannot " + std::string(action) + ": " + cause);
}

}  // namespace koine::control
