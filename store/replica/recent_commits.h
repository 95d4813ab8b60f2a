#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kobject/observe/mirror.h"

namespace koine {

/// An edit as every replica made it.
struct CommonEdit {
  /// From the root to a list, or to a key of a map.
  Path place;
  /// Of a list: where it starts.
  std::optional<std::int64_t> index;
  /// The slots that went and came, as `put_common` writes them.
  std::string gone{};
  std::string come{};
};

/// The latest commits, within a budget of memory, so that a cursor resumes on a node where nobody observed its path.
/// A commit goes by the stamp of its entry in the log. Guarded by the tree's lock.
class RecentCommits {
 public:
  explicit RecentCommits(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }
  void add(const InTree& lock, std::uint64_t stamp, std::vector<CommonEdit> edits);
  /// What led up to this commit is not known.
  void start_at(const InTree& lock, std::uint64_t stamp);

  /// What a Mirror of `path` heard after one commit and up to another, if all of that is kept. It takes the lock.
  std::optional<std::vector<Revision>> between(Node& root, const Path& path, std::uint64_t since,
                                               std::uint64_t last) const;

 private:
  struct Commit {
    std::uint64_t stamp;
    std::vector<CommonEdit> edits;
    std::size_t bytes;
  };

  const std::size_t most_bytes_;
  /// The commit before the first that is kept.
  std::uint64_t floor_ = 0;
  std::deque<std::shared_ptr<const Commit>> commits_;
  std::size_t bytes_ = 0;
};

}  // namespace koine
