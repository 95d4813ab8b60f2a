#include "worker/sandbox/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "worker/sandbox/checks.h"

// The new root is the working folder while it is built, so its paths are relative ones here.
namespace koine::sandbox {
namespace {

namespace fs = std::filesystem;
using control::Descriptor;

constexpr mode_t passable = S_IXUSR;

/// What covers a hidden file or folder. The own disk in turn covers these.
fs::path cover_for(bool is_folder) { return fs::path(control::own_disk).relative_path() / (is_folder ? "d" : "f"); }

void make_folders(const fs::path& folder) {
  if (folder.empty() || mkdir(folder.c_str(), passable) == 0 || errno == EEXIST) return;
  if (errno == ENOENT) make_folders(folder.parent_path());
  must(mkdir(folder.c_str(), passable), "make a folder");
}

void make_mount_point(const fs::path& place, bool is_folder) {
  make_folders(is_folder ? place : place.parent_path());
  if (!is_folder) must(mknod(place.c_str(), S_IFREG, 0), "make a file");
}

void make_link(const fs::path& place, const fs::path& text) {
  make_folders(place.parent_path());
  must(symlink(text.c_str(), place.c_str()), "make a link");
}

bool holds_folder(const Descriptor& tree) {
  struct stat found{};
  return fstat(tree.get(), &found) == 0 && S_ISDIR(found.st_mode);
}

void make_text(const fs::path& place, const std::string& text) {
  make_folders(place.parent_path());
  const auto file = must_open(open(place.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR), "make a file");
  must(write(file.get(), text.data(), text.size()), "make a file");
}

void make_fixed_parts() {
  make_folders("proc");
  make_folders(fs::path(control::shared_memory_disk).relative_path());
  for (const bool is_folder : {false, true}) make_mount_point(cover_for(is_folder), is_folder);
  make_link("dev/fd", "/proc/self/fd");
  make_link("dev/stdin", "/proc/self/fd/0");
  make_link("dev/stdout", "/proc/self/fd/1");
  make_link("dev/stderr", "/proc/self/fd/2");
}

void cover(const fs::path& place) { attach(copy_tree(cover_for(fs::is_directory(place)), Access::read), place); }

/// Its own processes, and the few facts of the machine that libraries size themselves by.
void mount_processes() {
  constexpr std::array shown{"cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "uptime", "version"};
  const Descriptor processes = make_file_system("proc", {{"hidepid", "ptraceable"}});
  make_read_only(processes);
  attach(processes, "proc");
  for (const fs::directory_entry& entry : fs::directory_iterator("proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) == 0 && !entry.is_symlink() && std::ranges::count(shown, name) == 0) cover(entry);
  }
}

}  // namespace

void enter_view(const Layout& layout, const fs::path& own_folder) {
  make_mounts_private();
  std::map<fs::path, Descriptor> trees;
  for (const auto& [path, access] : layout.mounts) {
    if (access != Access::none) trees.emplace(path, copy_tree(path, access));
  }

  const Descriptor root = make_file_system("tmpfs", {{"mode", "0100"}});
  // Any folder would do, and this one is sure to exist.
  attach(root, "/proc");
  must(fchdir(root.get()), "enter its root folder");
  const mode_t mask = umask(0);
  make_fixed_parts();
  for (const auto& [path, tree] : trees) {
    if (layout.around(path) == nullptr) make_mount_point(path.relative_path(), holds_folder(tree));
  }
  for (const auto& [path, text] : layout.links) {
    if (layout.around(path) == nullptr) make_link(path.relative_path(), text);
  }
  for (const auto& [path, text] : layout.texts) make_text(path.relative_path(), text);
  make_read_only(root);

  for (const auto& [path, access] : layout.mounts) {
    access == Access::none ? cover(path.relative_path()) : attach(trees.at(path), path.relative_path());
  }
  mount_processes();
  attach(make_file_system("tmpfs", {{"mode", "0700"}}), fs::path(control::shared_memory_disk).relative_path());
  attach(make_file_system("tmpfs", {{"mode", "0100"}}), fs::path(control::own_disk).relative_path());
  make_working_folder_the_root();
  must(mkdir(own_folder.c_str(), S_IRWXU), "make its own folder");
  must(chdir(own_folder.c_str()), "enter its own folder");
  umask(mask);
}

}  // namespace koine::sandbox
