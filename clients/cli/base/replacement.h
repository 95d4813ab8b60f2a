#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "clients/cli/base/descriptor.h"

namespace koine::cli {

/// Takes the place of a file only once it is whole. Each call throws Failure.
class Replacement {
 public:
  explicit Replacement(std::string target);
  Replacement(const Replacement&) = delete;
  ~Replacement();

  void append(std::string_view bytes) const;
  /// Until then only its owner may read it.
  void set_mode(mode_t mode) const;
  void complete() const;
  /// The same, and waits until it is on the disk.
  void complete_durably() const;

 private:
  void check(bool succeeded) const;

  std::string target_;
  /// Empty, or with a slash at its end.
  std::string folder_;
  std::string name_;
  Descriptor file_;
};

}  // namespace koine::cli
