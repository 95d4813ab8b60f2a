#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace koine {

/// How the files that a template loaded were, so that one can tell whether a new template would load the same.
/// Fixed once made, so thread-safe.
class LoadedFiles {
 public:
  using Time = std::chrono::nanoseconds;

  /// The `paths` are files and folders, which need not exist, and were read after `began`. In those folders and the
  /// files' own, a new name counts if it could be loaded: a file with one of the `endings` or with a loaded file's, a
  /// link, or a folder that holds such a file.
  LoadedFiles(std::vector<std::string> paths, std::span<const std::string> endings, Time began);

  /// A path that has changed since `began`, if any has.
  [[nodiscard]] std::optional<std::string> find_change() const;

 private:
  /// What a path leads to. All zero where that is nothing.
  struct Stamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    /// No tool can set this time back, as `touch` and `tar` do with that of the content.
    Time changed{};
    bool is_folder = false;

    bool operator==(const Stamp&) const = default;
  };

  struct File {
    std::string path;
    Stamp stamp;
  };

  struct Folder {
    std::string path;
    Stamp stamp;
    std::vector<std::string> listing;
    /// Whether a later change must give it another stamp.
    bool is_settled;
  };

  static Stamp stamp_of(const std::string& path);
  /// `folder` is a descriptor, as `fstatat` takes it.
  static Stamp stamp_in(int folder, const char* path);
  [[nodiscard]] std::optional<std::string> find_changed_file() const;
  [[nodiscard]] bool has_code_ending(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> listing_of(const std::string& folder) const;
  [[nodiscard]] bool could_be_loaded(const std::string& folder, const std::string& entry) const;
  [[nodiscard]] std::optional<std::string> find_news(const Folder& folder) const;
  [[nodiscard]] bool is_during_load(Time time) const;
  [[nodiscard]] bool was_made_during_load(const std::string& path) const;
  void add_file(const std::string& path, const Stamp& stamp);
  void add_folder(const std::string& path);

  const Time began_;
  std::set<std::string> endings_;
  /// Those of one folder are together.
  std::vector<File> files_;
  std::vector<Folder> folders_;
  /// The template may have read this before or after its change.
  std::optional<std::string> changed_during_load_;
};

}  // namespace koine
