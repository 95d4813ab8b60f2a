#include "daemon/isolation/loaded_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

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
bool is_cache(std::string_view name) { return name.starts_with('.') || (name.starts_with("__") && name.ends_with("__")); }

}  // namespace

LoadedFiles::LoadedFiles(std::vector<std::string> paths, std::span<const std::string> endings, Time began)
    : began_(began), endings_(endings.begin(), endings.end()) {
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  std::set<std::string> folders;
  std::vector<std::string> missing;
  for (const std::string& path : paths) {
    if (const Stamp stamp = stamp_of(path); stamp.is_folder) {
      folders.insert(path);
    } else if (stamp == Stamp()) {
      missing.push_back(path);
    } else {
      add_file(path, stamp);
    }
  }
  for (const std::string& path : missing) {
    files_.push_back({.path = path, .stamp = {}});
    const bool was_loaded_and_removed =
        has_code_ending(path) && is_during_load(stamp_of(fs::path(path).parent_path()).changed);
    if (was_loaded_and_removed) changed_during_load_ = path;
  }
  for (const File& file : files_) {
    if (has_code_ending(file.path) && file.stamp != Stamp()) folders.insert(fs::path(file.path).parent_path());
  }
  for (const std::string& folder : folders) add_folder(folder);
}

std::optional<std::string> LoadedFiles::find_change() const {
  if (changed_during_load_) return changed_during_load_;
  for (const File& file : files_) {
    if (stamp_of(file.path) != file.stamp) return file.path;
  }
  for (const Folder& folder : folders_) {
    const Stamp stamp = stamp_of(folder.path);
    if (stamp == folder.stamp && folder.is_settled) continue;
    const bool is_replaced = stamp.device != folder.stamp.device || stamp.inode != folder.stamp.inode;
    if (is_replaced || listing_of(folder.path) != folder.listing) return folder.path;
  }
  return std::nullopt;
}

void LoadedFiles::add_file(const std::string& path, const Stamp& stamp) {
  files_.push_back({.path = path, .stamp = stamp});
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
    const fs::path member = fs::path(path) / entry.substr(0, entry.find('/'));
    if (was_made_during_load(member)) changed_during_load_ = member;
  }
}

LoadedFiles::Stamp LoadedFiles::stamp_of(const std::string& path) {
  struct stat found{};
  if (stat(path.c_str(), &found) != 0) return {};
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
