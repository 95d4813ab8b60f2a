#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace koine {

struct Descendant {
  int pid = 0;
  int parent = 0;
  int group = 0;
  /// Whether it still runs the program of the process that forked it.
  bool is_fork = false;
  /// With those of the children that it has waited for.
  std::int64_t cpu_ticks = 0;
  std::int64_t threads = 0;
  std::int64_t mapped_bytes = 0;
  std::int64_t resident_pages = 0;
};

/// Without its children's. Empty where it has gone, or is a thread that leads no process.
std::optional<std::chrono::nanoseconds> processor_time_of(int pid);

/// Finds this process's descendants in /proc. As it is a subreaper, none can leave, and no other process can join.
class Descendants {
 public:
  /// With those that have ended and were not yet waited for.
  std::vector<Descendant> list();
  /// One that forks meanwhile may leave a child for the next time.
  void kill_all();

 private:
  /// The other processes that the last listing had, each with its inode.
  std::unordered_map<int, std::uint64_t> strangers_;
};

}  // namespace koine
