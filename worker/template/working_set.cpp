#include "worker/template/working_set.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "worker/control/descriptor.h"
#include "worker/control/process_facts.h"

namespace koine {
namespace {

using Stretch = WorkingSet::Stretch;

// Bits of an entry in /proc/PID/pagemap.
constexpr std::uint64_t page_is_present = std::uint64_t{1} << 63U;
constexpr std::uint64_t page_is_of_file = std::uint64_t{1} << 61U;
constexpr std::uint64_t page_is_unshared = std::uint64_t{1} << 56U;

/// A larger one is a reservation with little in it, which would take too long to look through.
constexpr std::uintptr_t largest_mapping = std::uintptr_t{1} << 30U;

std::uintptr_t page_bytes() { return static_cast<std::uintptr_t>(getpagesize()); }

std::vector<Stretch> private_mappings_of(int pid) {
  std::vector<Stretch> mappings;
  for (const control::Mapping& mapping : control::list_mappings(pid)) {
    if (!mapping.is_readable || !mapping.is_private || mapping.end - mapping.start > largest_mapping) continue;
    mappings.push_back({.begin = mapping.start / page_bytes(), .end = mapping.end / page_bytes()});
  }
  return mappings;
}

void append_page(std::vector<Stretch>& stretches, std::uintptr_t page) {
  if (stretches.empty() || stretches.back().end != page) stretches.push_back({.begin = page, .end = page});
  ++stretches.back().end;
}

}  // namespace

WorkingSet::WorkingSet(int child) {
  const std::string path = "/proc/" + std::to_string(child) + "/pagemap";
  const control::Descriptor page_map(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<std::uint64_t, 2048> entries{};
  constexpr std::size_t entry_bytes = sizeof(std::uint64_t);
  for (auto [page, end] : private_mappings_of(child)) {
    while (page < end) {
      const std::size_t wanted = std::min(entries.size(), end - page) * entry_bytes;
      const ssize_t given = pread(page_map.get(), entries.data(), wanted, static_cast<off_t>(page * entry_bytes));
      if (given <= 0) break;
      for (const std::uint64_t entry : std::span(entries).first(static_cast<std::size_t>(given) / entry_bytes)) {
        if ((entry & page_is_present) != 0 && (entry & (page_is_of_file | page_is_unshared)) != 0) {
          append_page((entry & page_is_of_file) != 0 ? read_ : written_, page);
        }
        ++page;
      }
    }
  }
}

void WorkingSet::fault_in(FunctionRef<bool()> is_wanted) const {
  constexpr std::size_t stretches_between_looks = 16;
  std::size_t done = 0;
  for (const auto& [stretches, advice] : {std::pair{&written_, MADV_POPULATE_WRITE}, {&read_, MADV_POPULATE_READ}}) {
    for (const auto& [begin, end] : *stretches) {
      if (done++ % stretches_between_looks == 0 && is_wanted()) return;
      // It fails, and does no harm, where this fork has mapped no such memory.
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      madvise(reinterpret_cast<void*>(begin * page_bytes()), (end - begin) * page_bytes(), advice);
    }
  }
}

}  // namespace koine
