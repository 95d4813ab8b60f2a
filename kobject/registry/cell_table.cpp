#include "kobject/registry/cell_table.h"

#include <algorithm>
#include <bit>

namespace koine {
namespace {

constexpr std::size_t most_unhashed_rows = 8;

/// Mixes the bits, since an integer is its own ValueHash.
std::uint32_t spread_hash(const Value& key) {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  const std::uint64_t hash = ValueHash{}(key);
  return static_cast<std::uint32_t>(((hash ^ (hash >> 32U)) * golden_ratio) >> 32U);
}

}  // namespace

CellTable::Row CellTable::find(const Value& key) const {
  const std::uint32_t hash = spread_hash(key);
  const bool is_hashed = !buckets_.empty();
  for (Row row = is_hashed ? buckets_[hash & (buckets_.size() - 1)] : first_; row != none;) {
    const Member& member = at(row);
    if (member.hash == hash && member.key.equals(key)) return row;
    row = is_hashed ? member.chain : member.next;
  }
  return none;
}

void CellTable::reserve(std::size_t size) {
  if (size != 0 && pages_.empty()) pages_.emplace_back().reserve(std::min<std::size_t>(size, page_rows));
  if (size > std::max(buckets_.size(), most_unhashed_rows)) rehash(size);
}

CellTable::Row CellTable::insert(Value key, Cell item, Row successor) {
  const std::uint32_t hash = spread_hash(key);
  return link({.key = Cell(Slot{.value = std::move(key)}), .item = std::move(item), .hash = hash}, successor);
}

void CellTable::erase(Row row) {
  Member& member = at(row);
  join(member.previous, member.next);
  if (!buckets_.empty()) {
    Row* link = &bucket_of(member.hash);
    while (*link != row) link = &at(*link).chain;
    *link = member.chain;
  }
  member = {.chain = std::exchange(unused_, row)};
  --size_;
}

bool CellTable::compact() {
  if (rows_ <= most_unhashed_rows || size_ >= rows_ / 4) return false;
  CellTable dense;
  dense.reserve(size_);
  for (Row row = first_; row != none; row = after(row)) {
    Member& member = at(row);
    dense.link({.key = std::move(member.key), .item = std::move(member.item), .hash = member.hash}, none);
  }
  *this = std::move(dense);
  return true;
}

CellTable::Row CellTable::link(Member member, Row successor) {
  reserve(std::size_t{size_} + 1);
  const Row row = take_row();
  if (!buckets_.empty()) member.chain = std::exchange(bucket_of(member.hash), row);
  at(row) = std::move(member);
  join(before(successor), row);
  join(row, successor);
  ++size_;
  return row;
}

CellTable::Row CellTable::take_row() {
  if (unused_ != none) return std::exchange(unused_, Row{at(unused_).chain});
  if (pages_.back().size() == page_rows) pages_.emplace_back().reserve(page_rows);
  pages_.back().emplace_back();
  return rows_++;
}

void CellTable::join(Row previous, Row next) {
  (previous == none ? first_ : at(previous).next) = next;
  (next == none ? last_ : at(next).previous) = previous;
}

void CellTable::rehash(std::size_t size) {
  buckets_.assign(std::bit_ceil(size), none);
  for (Row row = first_; row != none; row = after(row)) at(row).chain = std::exchange(bucket_of(at(row).hash), row);
}

}  // namespace koine
