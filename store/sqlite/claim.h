#pragma once

#include <cstdint>
#include <filesystem>

namespace koine::stored {

/// "Koin".
inline constexpr std::int64_t application_id = 0x4B6F696E;
inline constexpr std::int64_t format_version = 1;

/// Throws unless this program reads that version of the format.
void check_version(std::int64_t version);

/// The sole use of a state file, for as long as this lives. It judges the file by its header alone, since SQLite would
/// write even to another program's database, to recover it.
class Claim {
 public:
  /// Makes an empty file where there is none. Throws the cause where it is in use, or is no state file.
  explicit Claim(const std::filesystem::path& file);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Whether a write-ahead log was left beside it.
  [[nodiscard]] bool has_log() const { return has_log_; }

 private:
  void judge(const std::filesystem::path& file, bool is_new);

  int descriptor_;
  bool has_log_ = false;
};

}  // namespace koine::stored
