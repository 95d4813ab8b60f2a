#include "worker/keeper/shared_memory.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "worker/control/process_facts.h"
#include "worker/control/sandbox_plan.h"

namespace koine {
namespace {

/// The kernel's own figure for a file in memory.
constexpr std::int64_t bytes_per_file = 1024;
/// More than any machine has, and far from an overflow.
constexpr std::uint64_t largest_size = std::uint64_t{1} << 46U;

void resize_disk(const control::Descriptor& disk, std::int64_t wanted) {
  constexpr std::int64_t spare_files = 256;
  const std::int64_t bytes = std::min<std::int64_t>(wanted, largest_size);
  const control::Descriptor setup(
      static_cast<int>(syscall(SYS_fspick, disk.get(), "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH)));
  const auto set = [&](const char* name, std::int64_t value) {
    return syscall(SYS_fsconfig, setup.get(), FSCONFIG_SET_STRING, name, std::to_string(value).c_str(), 0) == 0;
  };
  // Empty files take no blocks, but memory all the same.
  if (setup.get() < 0 || !set("size", bytes) || !set("nr_inodes", bytes / (4 * bytes_per_file) + spare_files) ||
      syscall(SYS_fsconfig, setup.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0) != 0) {
    control::throw_errno("limit the sandbox's own folder");
  }
}

/// Adds each with the size that this process shows of it, unless a greater one is known.
void add_shared_mappings(int pid, std::map<std::uint64_t, std::uint64_t>& sizes) {
  for (const control::Mapping& mapping : control::list_mappings(pid)) {
    if (mapping.name != "/dev/zero (deleted)" && !mapping.name.starts_with("[anon_shmem:")) continue;
    std::uint64_t& size = sizes[mapping.inode];
    size = std::min(std::max(size, mapping.end - mapping.start), largest_size);
  }
}

}  // namespace

void SharedMemory::set_limits(int worker, const ProcessLimits& limits) {
  const auto limit = [&](const char* place, std::optional<std::int64_t> own_limit) {
    const auto most = own_limit ? own_limit : limits.memory_bytes;
    if (!most) return;
    control::Descriptor disk(open(("/proc/" + std::to_string(worker) + "/root" + place).c_str(), O_PATH | O_CLOEXEC));
    if (disk.get() < 0) control::throw_errno("find the sandbox's own folder");
    resize_disk(disk, *most);
    if (!own_limit) counted_disks_.push_back(std::move(disk));
  };
  limit(control::own_disk, limits.disk_bytes);
  limit(control::shared_memory_disk, std::nullopt);
}

void SharedMemory::note_mapping(int thread, std::uint64_t size) {
  has_had_mappings_ = true;
  std::map<std::uint64_t, std::uint64_t> found;
  add_shared_mappings(thread, found);
  for (const auto& [inode, shown] : found) mappings_.try_emplace(inode, std::min(std::max(shown, size), largest_size));
}

std::int64_t SharedMemory::bytes(std::span<const Descendant> guests) {
  std::int64_t total = 0;
  for (const control::Descriptor& disk : counted_disks_) {
    struct statfs use{};
    fstatfs(disk.get(), &use);
    total += static_cast<std::int64_t>((use.f_blocks - use.f_bfree) * use.f_bsize +
                                       (use.f_files - use.f_ffree) * bytes_per_file);
  }
  if (!has_had_mappings_) return total;
  std::map<std::uint64_t, std::uint64_t> left;
  for (const Descendant& guest : guests) add_shared_mappings(guest.pid, left);
  for (auto& [inode, size] : left) {
    size = std::max(size, mappings_[inode]);
    total = std::min<std::int64_t>(total + static_cast<std::int64_t>(size), largest_size);
  }
  mappings_ = std::move(left);
  return total;
}

}  // namespace koine
