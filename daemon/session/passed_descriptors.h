#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "host/process/descriptors.h"

namespace koine {

/// The descriptors that a client sent with a message. They are the daemon's own, and are closed with this.
class PassedDescriptors {
 public:
  /// A process's standard streams.
  static constexpr std::size_t most = 3;

  PassedDescriptors() = default;
  PassedDescriptors(PassedDescriptors&& other) noexcept : numbers_(std::exchange(other.numbers_, {})) {}
  PassedDescriptors& operator=(PassedDescriptors other) noexcept {
    numbers_.swap(other.numbers_);
    return *this;
  }
  ~PassedDescriptors() {
    for (const int number : numbers_) close_own(number);
  }

  void adopt(int descriptor) {
    if (const int own = open_own([descriptor] { return descriptor; }); own >= 0) numbers_.push_back(own);
  }

  [[nodiscard]] const std::vector<int>& numbers() const { return numbers_; }
  [[nodiscard]] bool empty() const { return numbers_.empty(); }

 private:
  std::vector<int> numbers_;
};

}  // namespace koine
