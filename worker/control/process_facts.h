#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace koine::control {

/// The text of /proc/PID/FILE. Empty where the process has gone.
std::string read_process_file(int pid, std::string_view file);

/// The sum of the lines "NAME: N kB" of that file, in bytes.
std::int64_t process_bytes(int pid, std::string_view file, std::initializer_list<std::string_view> names);

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool is_readable = false;
  bool is_private = false;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint64_t inode = 0;
  /// A file's path, a label in brackets, or nothing.
  std::string name{};
};

/// In the order of their addresses. Empty where the process has gone.
std::vector<Mapping> list_mappings(int pid);

struct ListedProcess {
  int pid;
  /// Tells it from an earlier process of that id.
  std::uint64_t inode;
};

/// Those in /proc, or the threads in a process's `task`.
std::vector<ListedProcess> list_processes(const std::string& folder);

}  // namespace koine::control
