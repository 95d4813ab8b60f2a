#include "worker/keeper/usage_watch.h"

#include <sys/times.h>
#include <unistd.h>

#include <algorithm>

#include "worker/control/process_facts.h"
#include "worker/keeper/sandbox_watch.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration idle_pause = 50ms;
constexpr Clock::duration least_pause = 10ms;
constexpr Clock::duration longest_pause = 200ms;
constexpr int pause_per_cost = 20;

/// The child of a vfork shows its parent's memory until it starts its program.
bool borrows_memory(const Descendant& child, const std::vector<Descendant>& family) {
  const auto parent = std::ranges::find(family, child.parent, &Descendant::pid);
  return parent != family.end() && parent->mapped_bytes == child.mapped_bytes &&
         parent->resident_pages == child.resident_pages;
}

}  // namespace

UsageWatch::UsageWatch(const ProcessLimits& limits, int worker, Descendants& descendants, SandboxWatch* sandbox)
    : limits_(limits),
      worker_(worker),
      sandbox_(sandbox),
      inherited_bytes_(bytes_backed_by_no_file(worker)),
      descendants_(descendants),
      due_(Clock::now() + least_pause) {}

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
  family_ = sandbox_ != nullptr ? sandbox_->list_guests() : descendants_.list();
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
  if (sandbox_ == nullptr) return bytes;
  return std::max(bytes, sandbox_->anonymous_bytes(family_) - inherited_bytes_) + sandbox_->shared_bytes(family_);
}

std::int64_t UsageWatch::bytes_backed_by_no_file(int pid) const {
  // A sandbox's shared memory counts once, whether mapped or not.
  return control::process_bytes(pid, "status", {"RssAnon", "VmSwap", sandbox_ != nullptr ? "VmPTE" : "RssShmem"});
}

std::int64_t UsageWatch::cpu_seconds() const {
  if (sandbox_ != nullptr) return std::chrono::floor<std::chrono::seconds>(sandbox_->processor_time()).count();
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
    const auto used = processor_time_of(member.pid);
    if (!used) return true;
    total += *used;
  }
  return std::exchange(run_time_, total) != total || family_.empty();
}

}  // namespace koine
