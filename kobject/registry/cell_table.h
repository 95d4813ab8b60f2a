#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "kobject/registry/cell.h"

namespace koine {

/// A map's entries: a hash table that keeps an order. An entry keeps its row until it is erased or `compact` is called.
class CellTable {
 public:
  using Row = std::uint32_t;
  /// No row, and so what stands before the first and after the last.
  static constexpr Row none = std::numeric_limits<Row>::max();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Row find(const Value& key) const;
  [[nodiscard]] Row after(Row row) const { return row == none ? first_ : at(row).next; }
  [[nodiscard]] Row before(Row row) const { return row == none ? last_ : at(row).previous; }
  [[nodiscard]] const Cell& key(Row row) const { return at(row).key; }
  [[nodiscard]] const Cell& item(Row row) const { return at(row).item; }
  [[nodiscard]] Cell& item(Row row) { return at(row).item; }

  void reserve(std::size_t size);
  /// Expects a key that is not there yet.
  Row insert(Value key, Cell item, Row successor);
  void erase(Row row);
  /// Where most rows are unused, gives their memory back and returns true.
  bool compact();

 private:
  struct Member {
    Cell key{};
    Cell item{};
    std::uint32_t hash = 0;
    /// The next in its bucket, or among the unused rows.
    Row chain = none;
    Row previous = none;
    Row next = none;
  };

  static constexpr Row page_rows = 1024;

  [[nodiscard]] const Member& at(Row row) const { return pages_[row / page_rows][row % page_rows]; }
  [[nodiscard]] Member& at(Row row) { return pages_[row / page_rows][row % page_rows]; }
  [[nodiscard]] Row& bucket_of(std::uint32_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }
  Row link(Member member, Row successor);
  Row take_row();
  void join(Row previous, Row next);
  void rehash(std::size_t size);

  /// In pages, so that growth never needs room for two copies.
  std::vector<std::vector<Member>> pages_;
  /// Their number is a power of two. A small table has none, and is searched in order.
  std::vector<Row> buckets_;
  Row first_ = none;
  Row last_ = none;
  Row unused_ = none;
  std::uint32_t size_ = 0;
  std::uint32_t rows_ = 0;
};

}  // namespace koine
