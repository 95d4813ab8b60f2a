#pragma once

#include <string_view>
#include <utility>

namespace koine::control {

/// Closes a descriptor when it goes.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()), is_own_(other.is_own_) {}
  Descriptor& operator=(Descriptor other) noexcept;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  /// As `open_own` does: it gets another number, and no forked child keeps it.
  void make_own();

 private:
  int number_ = -1;
  bool is_own_ = false;
};

struct DescriptorPair {
  /// Of a pipe, the end to read, which does not block.
  Descriptor near;
  Descriptor far;
};

// These throw `Fault::limit` where the system has no more. No program that is started inherits them.
DescriptorPair make_sockets();
DescriptorPair make_pipe();

/// Throws `Fault::limit`: "cannot ACTION", with the text of errno.
[[noreturn]] void throw_errno(std::string_view action);

}  // namespace koine::control
