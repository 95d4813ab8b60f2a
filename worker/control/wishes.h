#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace koine {

struct ProcessLimits {
  std::optional<std::int64_t> memory_bytes{};
  std::optional<std::int64_t> cpu_seconds{};
  std::optional<std::int64_t> processes{};
  std::optional<std::int64_t> open_files{};
  /// Of a sandbox's own folder.
  std::optional<std::int64_t> disk_bytes{};

  /// The process sees to `open_files` itself.
  [[nodiscard]] bool need_keeper() const { return memory_bytes || cpu_seconds || processes || disk_bytes; }
};

/// What the process of an isolated workspace is to be like.
struct ProcessWishes {
  std::string template_name = "default";
  /// Empty for the daemon's own.
  std::filesystem::path folder{};
  /// Whether `variables` are its whole environment, and not changes to the template's.
  bool replaces_environment = false;
  /// One with no value is removed. No name is empty or holds '='.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables{};
  std::optional<unsigned> umask{};
  /// What becomes its descriptors 0, 1 and 2, as far as they go. They stay the caller's to close.
  std::vector<int> streams{};
  /// Whether scripts print straight to them, and not by way of the daemon.
  bool has_callers_output = false;
  ProcessLimits limits{};
};

}  // namespace koine
