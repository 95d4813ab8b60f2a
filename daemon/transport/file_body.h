#pragma once

#include <cstdint>
#include <string>

namespace koine {

/// A stretch of an open file, which is read a piece at a time. For one thread at a time.
class FileBody {
 public:
  /// It owns the descriptor, which is one of the daemon's own.
  explicit FileBody(int descriptor) : descriptor_(descriptor) {}
  FileBody(const FileBody&) = delete;
  FileBody& operator=(const FileBody&) = delete;
  ~FileBody();

  void select(std::uint64_t first, std::uint64_t count) {
    next_ = first;
    left_ = count;
  }
  [[nodiscard]] std::uint64_t left() const { return left_; }

  /// Waits for the disk. Empty where the file has shrunk or cannot be read.
  std::string read_piece();

 private:
  const int descriptor_;
  std::uint64_t next_ = 0;
  std::uint64_t left_ = 0;
};

}  // namespace koine
