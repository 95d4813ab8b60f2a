#include "worker/serving/file_mappings.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "worker/control/descriptor.h"
#include "worker/control/process_facts.h"

namespace koine {
namespace {

struct FileMapping {
  std::uint64_t start = 0;
  std::uint64_t inode = 0;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  auto operator<=>(const FileMapping&) const = default;
};

/// In the order of their addresses. Empty where they cannot be read, since every program maps itself.
using Mappings = std::vector<FileMapping>;

/// Linux's `procmap_query`, which the toolchain's headers lack.
struct MappingQuery {
  static constexpr std::uint64_t covering_or_next = 0x10;
  static constexpr std::uint64_t file_backed = 0x20;

  std::uint64_t size = sizeof(MappingQuery);
  std::uint64_t flags = covering_or_next | file_backed;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::array<std::uint64_t, 3> rights_page_size_and_offset{};
  std::uint64_t inode = 0;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint32_t name_size = 0;
  std::uint32_t build_id_size = 0;
  char* name = nullptr;
  char* build_id = nullptr;

  bool ask(const control::Descriptor& maps) { return ioctl(maps.get(), _IOWR('f', 17, MappingQuery), this) == 0; }
};

auto& templates_mappings = *new Mappings;

/// Such as an io_uring's, which has an inode but no path.
bool is_nameless(const control::Descriptor& maps, std::uint64_t address) {
  std::array<char, 64> name{};
  return MappingQuery{.address = address, .name_size = name.size(), .name = name.data()}.ask(maps) && name[0] != '/';
}

/// From Linux 6.11 on. The text takes several times as long, for the paths in it.
Mappings query_mappings() {
  const control::Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  Mappings mappings;
  for (MappingQuery query; query.ask(maps); query.address = query.end) {
    const FileMapping found{.start = query.start, .inode = query.inode, .major = query.major, .minor = query.minor};
    if (std::ranges::binary_search(templates_mappings, found) || !is_nameless(maps, found.start))
      mappings.push_back(found);
  }
  return errno == ENOENT ? mappings : Mappings();
}

Mappings read_mappings() {
  Mappings mappings;
  for (const control::Mapping& found : control::list_mappings(getpid())) {
    if (found.name.starts_with('/'))
      mappings.push_back({.start = found.start, .inode = found.inode, .major = found.major, .minor = found.minor});
  }
  return mappings;
}

Mappings file_mappings() {
  Mappings mappings = query_mappings();
  return mappings.empty() ? read_mappings() : mappings;
}

}  // namespace

void note_templates_mappings() { templates_mappings = file_mappings(); }

bool has_mapped_a_file() {
  const Mappings mappings = file_mappings();
  return mappings.empty() || !std::ranges::includes(templates_mappings, mappings);
}

}  // namespace koine
