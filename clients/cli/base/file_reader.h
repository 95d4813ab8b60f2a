#pragma once

#include <cstddef>
#include <string>

#include "clients/cli/base/descriptor.h"

namespace koine::cli {

/// A file, or standard input for "-", a part at a time. Each call throws UsageError.
class FileReader {
 public:
  explicit FileReader(const std::string& name);

  /// Shorter than `size` only at the end. Throws Interrupted too.
  [[nodiscard]] std::string read_part(std::size_t size) const;
  [[nodiscard]] const std::string& shown_name() const { return shown_name_; }

 private:
  std::string shown_name_;
  Descriptor file_;
};

}  // namespace koine::cli
