#include "worker/keeper/usage_watch.h"

#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "worker/control/process_facts.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration idle_pause = 50ms;
constexpr Clock::duration least_pause = 10ms;
constexpr Clock::duration longest_pause = 200ms;
constexpr int pause_per_cost = 20;

std::int64_t bytes_backed_by_no_file(int pid) {
  return control::process_bytes(pid, "status", {"RssAnon", "RssShmem", "VmSwap"});
}

/// The child of a vfork shows its parent's memory until it starts its program.
bool borrows_memory(const Descendant& child, const std::vector<Descendant>& family) {
  const auto parent = std::ranges::find(family, child.parent, &Descendant::pid);
  return parent != family.end() && parent->mapped_bytes == child.mapped_bytes &&
         parent->resident_pages == child.resident_pages;
}

}  // namespace

UsageWatch::UsageWatch(const ProcessLimits& limits, int worker, Descendants& descendants)
    : limits_(limits), worker_(worker), inherited_bytes_(bytes_backed_by_no_file(worker)), descendants_(descendants) {}

std::optional<std::string> UsageWatch::look() {
  const auto began = Clock::now();
  due_ = began + idle_pause;
  if (!has_any_run()) return std::nullopt;
  // What moves from one process to another during a measurement counts twice, so a second must agree.
  auto passed = measure() ? measure() : std::nullopt;
  due_ = began + std::clamp((Clock::now() - began) * pause_per_cost, least_pause, longest_pause);
  return passed;
}

std::optional<std::string> UsageWatch::measure() {
  family_ = descendants_.list();
  if (limits_.memory_bytes && memory_bytes() > *limits_.memory_bytes) return "memory";
  if (limits_.cpu_seconds && cpu_seconds() >= *limits_.cpu_seconds) return "cpu";
  return std::nullopt;
}

std::int64_t UsageWatch::memory_bytes() const {
  std::int64_t bytes = 0;
  for (const Descendant& member : family_) {
    if (!member.is_fork) {
      bytes += bytes_backed_by_no_file(member.pid);
    } else if (member.pid == worker_) {
      bytes += std::max<std::int64_t>(bytes_backed_by_no_file(worker_) - inherited_bytes_, 0);
    } else if (!borrows_memory(member, family_)) {
      bytes += control::process_bytes(member.pid, "smaps_rollup", {"Private_Dirty", "SwapPss"});
    }
  }
  return bytes;
}

std::int64_t UsageWatch::cpu_seconds() const {
  tms reaped{};
  times(&reaped);
  std::int64_t ticks = reaped.tms_cutime + reaped.tms_cstime;
  for (const Descendant& member : family_) ticks += member.cpu_ticks;
  return ticks / sysconf(_SC_CLK_TCK);
}

/// Processes that have not run have neither forked nor grown, and this is far cheaper to find out.
bool UsageWatch::has_any_run() {
  std::chrono::nanoseconds total{};
  for (const Descendant& member : family_) {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(member.pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return true;
    total += std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }
  return std::exchange(run_time_, total) != total || family_.empty();
}

}  // namespace koine
