#pragma once

#include <filesystem>

namespace koine {

/// Where `file` is to go in the private folder under the temporary directory, makes and checks that. Throws Error.
void prepare_folder_of(const std::filesystem::path& file);

/// A listening Unix socket's file, which only its owner may use. The file goes when this does.
class SocketFile {
 public:
  /// Replaces a stale socket. Throws Error for a live one, and for any other kind of file.
  explicit SocketFile(const std::filesystem::path& path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  /// Whoever accepts on it closes it.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  /// Absolute, because a script may change the working directory.
  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace koine
