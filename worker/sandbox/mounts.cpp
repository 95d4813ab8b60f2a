#include "worker/sandbox/mounts.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/sandbox/checks.h"

namespace koine::sandbox {
namespace {

void restrict_tree(const control::Descriptor& tree, std::uint64_t attributes) {
  mount_attr change{.attr_set = attributes};
  must(syscall(SYS_mount_setattr, tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change),
       "restrict a mount");
}

/// Step by step, since systemd denies openat2 to a dynamic user.
control::Descriptor open_past_no_link(const std::filesystem::path& path, std::string_view action) {
  control::Descriptor reached(AT_FDCWD);
  for (const std::filesystem::path& step : path) {
    reached = must_open(openat(reached.get(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), action);
  }
  return reached;
}

}  // namespace

control::Descriptor make_file_system(const char* type, MountOptions options) {
  const std::string action = std::string("mount a new ") + type;
  const auto setup = must_open(syscall(SYS_fsopen, type, FSOPEN_CLOEXEC), action);
  for (const auto& [name, value] : options) {
    must(syscall(SYS_fsconfig, setup.get(), FSCONFIG_SET_STRING, name, value, 0), action);
  }
  must(syscall(SYS_fsconfig, setup.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), action);
  return must_open(syscall(SYS_fsmount, setup.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV), action);
}

control::Descriptor copy_tree(const std::filesystem::path& path, Access access) {
  const std::string action = "mount " + path.string();
  const control::Descriptor source = open_past_no_link(path, action);
  constexpr unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
  auto tree = must_open(syscall(SYS_open_tree, source.get(), "", flags), action);
  restrict_tree(tree, MOUNT_ATTR_NOSUID | (access == Access::device ? 0 : MOUNT_ATTR_NODEV) |
                          (access == Access::write ? 0 : MOUNT_ATTR_RDONLY));
  return tree;
}

void make_read_only(const control::Descriptor& tree) { restrict_tree(tree, MOUNT_ATTR_RDONLY); }

void attach(const control::Descriptor& tree, const std::filesystem::path& place) {
  const std::string action = "mount on " + place.string();
  must(syscall(SYS_move_mount, tree.get(), "", AT_FDCWD, place.c_str(), MOVE_MOUNT_F_EMPTY_PATH), action);
}

void make_mounts_private() {
  must(syscall(SYS_mount, nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make its mounts private");
}

void make_working_folder_the_root() {
  // MNT_DETACH, whose header clashes with the kernel's.
  constexpr int detach = 2;
  must(syscall(SYS_pivot_root, ".", "."), "change its root folder");
  must(syscall(SYS_umount2, ".", detach), "drop the machine's mounts");
}

}  // namespace koine::sandbox
