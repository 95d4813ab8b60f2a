#pragma once

#include <vector>

#include "kobject/registry/cell.h"

namespace koine {

/// A list's items. An edit moves those on its shorter side. Unlike std::deque, it takes no memory while it is empty.
class CellRing {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  Cell& operator[](std::size_t index) { return cells_[wrap(head_ + index)]; }
  const Cell& operator[](std::size_t index) const { return cells_[wrap(head_ + index)]; }

  void reserve(std::size_t capacity);
  /// Inserts so many null cells.
  void open_gap(std::size_t index, std::size_t count);
  /// Expects that the cells in it are null.
  void close_gap(std::size_t index, std::size_t count);

 private:
  [[nodiscard]] std::size_t wrap(std::size_t at) const { return at < cells_.size() ? at : at - cells_.size(); }
  void reallocate(std::size_t capacity);

  std::vector<Cell> cells_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace koine
