#include "daemon/isolation/loaded_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "worker/control/descriptor.h"

namespace koine {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Time = LoadedFiles::Time;

Time time_of(const auto& stamp) { return std::chrono::seconds(stamp.tv_sec) + Time(stamp.tv_nsec); }

Time now() { return std::chrono::system_clock::now().time_since_epoch(); }

/// How much later than its stamp a change may have been, on a file system that keeps no fractions of a second.
Time rounding_of(Time stamp) { return stamp % 1s == Time::zero() ? 2s : 0s; }

/// Tools keep their caches under such names, and no library has one.
bool is_cache(std::string_view name) {
  return name.starts_with('.') || (name.starts_with("__") && name.ends_with("__"));
}

std::string path_of(const fs::path& folder, const std::string& entry) {
  return folder / entry.substr(0, entry.find('/'));
}

/// With its last slash.
std::string_view folder_part(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

/// The relative paths of the `folders` under the `roots`, and of those on the way.
std::set<fs::path> routes_between(const std::set<fs::path>& roots, const std::set<fs::path>& folders) {
  std::set<fs::path> routes;
  for (const fs::path& root : roots) {
    for (const fs::path& folder : folders) {
      fs::path route;
      for (const fs::path& step : folder.lexically_relative(root)) {
        if (step == ".." || step == ".") break;
        routes.insert(route /= step);
      }
    }
  }
  return routes;
}

}  // namespace

LoadedFiles::LoadedFiles(std::vector<std::string> paths, std::span<const std::string> endings, Time began)
    : began_(began), endings_(endings.begin(), endings.end()) {
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  std::set<fs::path> roots;
  std::set<fs::path> folders;
  for (const std::string& path : paths) {
    if (const Stamp stamp = stamp_of(path); stamp.is_folder) {
      roots.insert(path);
    } else {
      add_file(path, stamp);
    }
  }
  std::ranges::stable_sort(files_, {}, [](const File& file) { return folder_part(file.path); });
  for (const File& file : files_) {
    if (has_code_ending(file.path) && file.stamp != Stamp()) folders.insert(fs::path(file.path).parent_path());
  }
  // The name a/b.rb was looked for under each root, so a/ matters in all of them.
  for (const fs::path& route : routes_between(roots, folders)) {
    for (const fs::path& root : roots) {
      if (stamp_of(root / route).is_folder) folders.insert(root / route);
    }
  }
  folders.merge(roots);
  for (const fs::path& folder : folders) add_folder(folder);
}

std::optional<std::string> LoadedFiles::find_change() const {
  if (changed_during_load_) return changed_during_load_;
  if (auto changed = find_changed_file()) return changed;
  for (const Folder& folder : folders_) {
    if (auto news = find_news(folder)) return news;
  }
  return std::nullopt;
}

/// Most of a look at a file is the walk to its folder, so neighbours share one.
std::optional<std::string> LoadedFiles::find_changed_file() const {
  for (auto file = files_.begin(); file != files_.end();) {
    const std::string folder(folder_part(file->path));
    const auto end =
        std::find_if(file, files_.end(), [&](const File& next) { return folder_part(next.path) != folder; });
    const control::Descriptor opened(end - file > 2 ? open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC) : -1);
    for (; file != end; ++file) {
      const bool seems_same = opened.get() >= 0 && stamp_in(opened.get(), &file->path[folder.size()]) == file->stamp;
      if (!seems_same && stamp_of(file->path) != file->stamp) return file->path;
    }
  }
  return std::nullopt;
}

std::optional<std::string> LoadedFiles::find_news(const Folder& folder) const {
  const Stamp stamp = stamp_of(folder.path);
  if (stamp == folder.stamp && folder.is_settled) return std::nullopt;
  if (stamp.device != folder.stamp.device || stamp.inode != folder.stamp.inode) return folder.path;
  std::vector<std::string> differences;
  std::ranges::set_symmetric_difference(listing_of(folder.path), folder.listing, std::back_inserter(differences));
  for (const std::string& entry : differences) {
    if (could_be_loaded(folder.path, entry)) return path_of(folder.path, entry);
  }
  return std::nullopt;
}

bool LoadedFiles::could_be_loaded(const std::string& folder, const std::string& entry) const {
  if (entry.find('/') != std::string::npos || has_code_ending(entry)) return true;
  // A package shows a source file soon, and a folder of results may be vast.
  int looks_left = 200;
  std::error_code failure;
  for (fs::recursive_directory_iterator inner(path_of(folder, entry), failure);
       inner != fs::recursive_directory_iterator() && looks_left-- > 0; inner.increment(failure)) {
    if (has_code_ending(inner->path())) return true;
  }
  return false;
}

void LoadedFiles::add_file(const std::string& path, const Stamp& stamp) {
  files_.push_back({.path = path, .stamp = stamp});
  if (stamp == Stamp()) return;
  if (is_during_load(stamp.changed)) changed_during_load_ = path;
  // The version in a name such as libc.so.6 is no ending.
  const std::string ending = fs::path(path).extension();
  if (ending.find_first_not_of(".0123456789") != std::string::npos) endings_.insert(ending);
}

void LoadedFiles::add_folder(const std::string& path) {
  constexpr Time longest_tick = 20ms;
  const Stamp stamp = stamp_of(path);
  const bool is_settled = stamp.changed + rounding_of(stamp.changed) + longest_tick < now();
  folders_.push_back({.path = path, .stamp = stamp, .listing = listing_of(path), .is_settled = is_settled});
  if (was_made_during_load(path)) changed_during_load_ = path;
  if (!is_during_load(stamp.changed)) return;
  for (const std::string& entry : folders_.back().listing) {
    const std::string member = path_of(path, entry);
    if (was_made_during_load(member) && could_be_loaded(path, entry)) changed_during_load_ = member;
  }
}

LoadedFiles::Stamp LoadedFiles::stamp_of(const std::string& path) { return stamp_in(AT_FDCWD, path.c_str()); }

LoadedFiles::Stamp LoadedFiles::stamp_in(int folder, const char* path) {
  struct stat found{};
  if (fstatat(folder, path, &found, 0) != 0) return {};
  return {.device = found.st_dev,
          .inode = found.st_ino,
          .size = found.st_size,
          .changed = time_of(found.st_ctim),
          .is_folder = S_ISDIR(found.st_mode)};
}

bool LoadedFiles::has_code_ending(const std::string& path) const {
  return endings_.contains(fs::path(path).extension());
}

/// Each as NAME, and a link as NAME/TARGET.
std::vector<std::string> LoadedFiles::listing_of(const std::string& folder) const {
  std::vector<std::string> listing;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); entry != fs::directory_iterator(); entry.increment(failure)) {
    std::string name = entry->path().filename();
    if (is_cache(name) || !(has_code_ending(name) || entry->is_directory(failure))) continue;
    if (entry->is_symlink(failure)) name.append("/").append(fs::read_symlink(*entry, failure));
    listing.push_back(std::move(name));
  }
  std::ranges::sort(listing);
  return listing;
}

/// A time in the future is another machine's, and would make every template stale until then.
bool LoadedFiles::is_during_load(Time time) const { return time + rounding_of(time) > began_ && time < now() + 1s; }

/// Of a link, the link itself. A folder's own time of change moves whenever a cache is written there.
bool LoadedFiles::was_made_during_load(const std::string& path) const {
  struct statx found{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_CTIME | STATX_BTIME, &found) != 0) {
    return false;
  }
  if (!S_ISDIR(found.stx_mode)) return is_during_load(time_of(found.stx_ctime));
  return (found.stx_mask & STATX_BTIME) != 0 && is_during_load(time_of(found.stx_btime));
}

}  // namespace koine
