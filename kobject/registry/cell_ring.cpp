#include "kobject/registry/cell_ring.h"

#include <algorithm>

namespace koine {

void CellRing::reserve(std::size_t capacity) {
  if (capacity > cells_.size()) reallocate(capacity);
}

void CellRing::open_gap(std::size_t index, std::size_t count) {
  if (count == 0) return;
  if (size_ + count > cells_.size()) reallocate(std::max(size_ + count, size_ + (size_ / 2)));
  if (index < size_ - index) {
    head_ = wrap(head_ + cells_.size() - count);
    for (std::size_t at = 0; at < index; ++at) (*this)[at] = std::move((*this)[at + count]);
  } else {
    for (std::size_t at = size_; at-- > index;) (*this)[at + count] = std::move((*this)[at]);
  }
  size_ += count;
}

void CellRing::close_gap(std::size_t index, std::size_t count) {
  if (count == 0) return;
  size_ -= count;
  if (index < size_ - index) {
    for (std::size_t at = index; at-- > 0;) (*this)[at + count] = std::move((*this)[at]);
    head_ = wrap(head_ + count);
  } else {
    for (std::size_t at = index; at < size_; ++at) (*this)[at] = std::move((*this)[at + count]);
  }
  if (size_ < cells_.size() / 4) reallocate(2 * size_);
}

void CellRing::reallocate(std::size_t capacity) {
  std::vector<Cell> cells(capacity);
  for (std::size_t at = 0; at < size_; ++at) cells[at] = std::move((*this)[at]);
  cells_ = std::move(cells);
  head_ = 0;
}

}  // namespace koine
