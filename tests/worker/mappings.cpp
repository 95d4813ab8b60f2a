#include <doctest/doctest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "worker/control/descriptor.h"
#include "worker/control/process_facts.h"

namespace koine::control {

TEST_CASE("a process's mappings are listed in order, with their rights and files") {
  const auto page = static_cast<std::size_t>(getpagesize());
  const Descriptor file(memfd_create("two words", MFD_CLOEXEC));
  struct stat facts{};
  REQUIRE(fstat(file.get(), &facts) == 0);
  void* const shared = mmap(nullptr, 3 * page, PROT_READ, MAP_SHARED, file.get(), 0);
  void* const reserved = mmap(nullptr, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  const std::vector<Mapping> mappings = list_mappings(getpid());
  const auto holding = [&](void* address) {
    return *std::ranges::upper_bound(mappings, reinterpret_cast<std::uint64_t>(address), {}, &Mapping::end);
  };
  REQUIRE(std::ranges::is_sorted(mappings, {}, &Mapping::end));
  REQUIRE(std::ranges::count(mappings, "[stack]", &Mapping::name) == 1);

  const Mapping of_file = holding(shared);
  CHECK(of_file.name == "/memfd:two words (deleted)");
  CHECK(of_file.end - of_file.start == 3 * page);
  CHECK((of_file.is_readable && !of_file.is_private));
  CHECK(makedev(of_file.major, of_file.minor) == facts.st_dev);
  CHECK(of_file.inode == facts.st_ino);

  const Mapping nameless = holding(reserved);
  CHECK(nameless.name.empty());
  CHECK((!nameless.is_readable && nameless.is_private));
  munmap(shared, 3 * page);
  munmap(reserved, page);
}

TEST_CASE("a process that has gone has no mappings") { CHECK(list_mappings(-1).empty()); }

}  // namespace koine::control
