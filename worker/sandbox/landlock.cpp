#include "worker/sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/sandbox/checks.h"

namespace koine::sandbox {
namespace {

// What came after the headers that Koine is built with.
constexpr std::uint64_t right_to_truncate = 1ULL << 14U;
constexpr std::uint64_t right_to_connect = 1ULL << 16U;
constexpr std::uint64_t right_to_connect_tcp = 1ULL << 1U;
constexpr std::uint64_t abstract_sockets_and_signals = 3;

struct Ruleset {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t rights_to_read =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t rights_on_files =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | right_to_truncate;
constexpr std::uint64_t rights_to_write =
    ((right_to_truncate << 1U) - 1) & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);

Ruleset choose_ruleset(bool has_gateway) {
  const int version =
      must(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), "use Landlock");
  if (version < 3) throw Error(Fault::invalid, "the sandbox needs version 3 of Landlock, which came with Linux 6.2");
  if (version < 4 && has_gateway) {
    throw Error(Fault::invalid, "a sandbox's network needs version 4 of Landlock, which came with Linux 6.7");
  }
  return {.files = ((right_to_truncate << 1U) - 1) | (version >= 9 ? right_to_connect : 0),
          .network = has_gateway ? right_to_connect_tcp : 0,
          .scopes = version >= 6 ? abstract_sockets_and_signals : 0};
}

}  // namespace

void lock_to(const Layout& layout, const std::filesystem::path& own_folder, bool has_gateway) {
  const Ruleset handled = choose_ruleset(has_gateway);
  const auto rules = must_open(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0), "use Landlock");
  const auto allow = [&](const std::filesystem::path& path, std::uint64_t rights) {
    const auto file = must_open(open(path.c_str(), O_PATH | O_CLOEXEC), "open " + path.string());
    struct stat found{};
    fstat(file.get(), &found);
    const landlock_path_beneath_attr rule{.allowed_access = S_ISDIR(found.st_mode) ? rights : rights & rights_on_files,
                                          .parent_fd = file.get()};
    must(syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0), "use Landlock");
  };
  for (const auto& [path, access] : layout.mounts) {
    // A shared mapping of /dev/zero would be memory that the keeper has not heard of.
    if (access != Access::none)
      allow(path, access == Access::read || path == "/dev/zero" ? rights_to_read : rights_to_write);
  }
  allow("/proc", rights_to_read);
  for (const auto& [path, text] : layout.texts) allow(path, rights_to_read);
  allow(control::shared_memory_disk, rights_to_write);
  allow(own_folder, rights_to_write);
  must(syscall(SYS_landlock_restrict_self, rules.get(), 0), "use Landlock");
}

}  // namespace koine::sandbox
