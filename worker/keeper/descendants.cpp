#include "worker/keeper/descendants.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <string>

#include "worker/control/process_facts.h"

namespace koine {
namespace {

std::optional<Descendant> read_stat(int pid) {
  const std::string text = control::read_process_file(pid, "stat");
  const auto name_end = text.rfind(')');
  if (name_end == std::string::npos || name_end + 3 >= text.size()) return std::nullopt;
  // By their numbers in proc_pid_stat(5). The fourth is the first after the name and the state.
  std::array<std::int64_t, 25> fields{};
  char* rest = const_cast<char*>(text.c_str()) + name_end + 3;
  for (std::size_t index = 4; index < fields.size(); ++index) fields.at(index) = std::strtoll(rest, &rest, 10);
  constexpr std::int64_t forked_without_exec = 0x40;
  return Descendant{.pid = pid,
                    .parent = static_cast<int>(fields[4]),
                    .group = static_cast<int>(fields[5]),
                    .is_fork = (fields[9] & forked_without_exec) != 0,
                    .cpu_ticks = fields[14] + fields[15] + fields[16] + fields[17],
                    .threads = fields[20],
                    .mapped_bytes = fields[23],
                    .resident_pages = fields[24]};
}

}  // namespace

std::optional<std::chrono::nanoseconds> processor_time_of(int pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::vector<Descendant> Descendants::list() {
  const int self = getpid();
  const auto listed = control::list_processes("/proc");
  std::unordered_map<int, std::uint64_t> strangers;
  std::unordered_map<int, Descendant> others;
  for (const auto& [pid, inode] : listed) {
    const auto known = strangers_.find(pid);
    if (pid == self || pid == 1 || (known != strangers_.end() && known->second == inode)) {
      strangers.emplace(pid, inode);
    } else if (const auto found = read_stat(pid)) {
      others.emplace(pid, *found);
    }
  }

  std::vector<Descendant> descendants;
  for (const auto& [pid, inode] : listed) {
    if (!others.contains(pid)) continue;
    int ancestor = pid;
    for (std::size_t steps = others.size(); steps > 0 && others.contains(ancestor); --steps) {
      ancestor = others.at(ancestor).parent;
    }
    // An ancestor that has just gone tells nothing. Kernel threads have the parent 0, and so has one being reaped.
    if (ancestor == self) {
      descendants.push_back(others.at(pid));
    } else if (strangers.contains(ancestor) || (ancestor == 0 && others.at(pid).mapped_bytes == 0)) {
      strangers.emplace(pid, inode);
    }
  }
  strangers_ = std::move(strangers);
  return descendants;
}

void Descendants::kill_all() {
  const int own_group = getpgrp();
  for (const Descendant& descendant : list()) {
    // No fork gets past a signal to a whole group. The keeper leads a session, so these groups hold no stranger.
    if (descendant.group > 1 && descendant.group != own_group) kill(-descendant.group, SIGKILL);
    kill(descendant.pid, SIGKILL);
  }
}

}  // namespace koine
