#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/activity.h"

namespace koine {

/// The latest part of what a job has printed and displayed. A position counts the bytes of text before it.
class Transcript {
 public:
  /// The text is UTF-8.
  void add(Stream stream, std::string_view text);
  void add(const Value& bundle);
  /// Drops the oldest until it weighs no more than that.
  void trim(std::size_t most_bytes);

  /// About the memory that it takes.
  [[nodiscard]] std::size_t weight() const { return weight_; }
  [[nodiscard]] std::size_t end() const { return end_; }
  /// `chunks`, `next`, and `dropped` where something after `since` is gone.
  [[nodiscard]] std::vector<Entry> read(std::size_t since) const;

 private:
  struct Chunk {
    [[nodiscard]] std::size_t weight() const;

    std::size_t position;
    Stream stream;
    std::string text{};
    /// Null but for a display.
    Value bundle{};
  };

  std::deque<Chunk> chunks_;
  std::size_t end_ = 0;
  std::size_t weight_ = 0;
};

}  // namespace koine
