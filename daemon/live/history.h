#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "daemon/live/notice.h"

namespace koine {

/// One revision of one feed, ready to send.
struct Update {
  std::uint64_t feed;
  std::uint64_t number;
  /// It was read from a script's object.
  bool hooked;
  /// As `Revision::skipped`.
  bool skipped;
  Notice notice;

  /// Whether it could be sent again to any client, and so brought no script's object in.
  [[nodiscard]] bool is_plain() const { return !hooked && !skipped && notice.is_common(); }
};

using UpdateRef = std::shared_ptr<const Update>;

/// The latest updates of all feeds, within one budget of memory. Thread-safe.
class History {
 public:
  explicit History(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Gives its place, for `still_holds`. One that could not be sent again is not kept, and has none.
  std::optional<std::uint64_t> record(const UpdateRef& update);
  [[nodiscard]] bool still_holds(std::uint64_t place) const;
  /// The updates of a feed after `since` and up to `last`, if none of them is missing.
  [[nodiscard]] std::optional<std::vector<UpdateRef>> between(std::uint64_t feed, std::uint64_t since,
                                                              std::uint64_t last) const;

 private:
  const std::size_t most_bytes_;
  mutable std::mutex mutex_;
  /// By feed, and then by number.
  std::unordered_map<std::uint64_t, std::deque<UpdateRef>> updates_;
  /// The feed of each update, the oldest first.
  std::deque<std::uint64_t> order_;
  std::size_t bytes_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace koine
