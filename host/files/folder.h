#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "kobject/value.h"

namespace koine {

/// The files of this process, as clients name them from one folder. Only regular files are read and written, so nothing
/// waits for another program. Where the system refuses, the Error's `type` is the name of its errno. Thread-safe.
class Folder {
 public:
  /// It stays where the process works now, whatever scripts do later.
  Folder();

  /// Throws `Fault::limit` where that would be more than `most` bytes.
  [[nodiscard]] Bytes read(const std::string& path, std::int64_t offset, std::optional<std::int64_t> length,
                           std::size_t most) const;
  /// With no offset it replaces the file, which a failure leaves as it was. A path that ends in a slash makes a folder.
  void write(const std::string& path, std::string_view data, std::optional<std::int64_t> offset,
             std::optional<std::int64_t> mode) const;
  /// Renames it, in place of what is at `to`.
  void move(const std::string& path, const std::string& to) const;
  /// Moves a file so that `to` ends as after a `write` of its bytes.
  void install(const std::string& path, const std::string& to, std::optional<std::int64_t> mode) const;
  /// A file, a link or an empty folder. Whether it was there.
  [[nodiscard]] bool remove(const std::string& path) const;
  /// Rows of `name`, `kind` and `size`, and with `details` also `mode` and a link's `target`.
  [[nodiscard]] Value list(const std::string& path, bool details) const;

 private:
  std::filesystem::path base_;
};

}  // namespace koine
