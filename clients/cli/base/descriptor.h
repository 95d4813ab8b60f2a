#pragma once

#include <unistd.h>

#include <utility>

namespace koine::cli {

class Descriptor {
 public:
  static Descriptor adopt(int number) { return Descriptor(number); }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

 private:
  explicit Descriptor(int number) : number_(number) {}

  int number_;
};

}  // namespace koine::cli
