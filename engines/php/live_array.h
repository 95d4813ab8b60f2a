#pragma once

#include "engines/php/empty_map.h"
#include "engines/php/exported.h"

namespace koine::php {

/// An array that other languages can edit. Arrays are values with no identity, so it is either a view of a place,
/// such as a variable or a property, or it has an array to itself. A PHP reference to the place would be simpler,
/// but would make the script's own copies of the enclosing array share it.
class LiveArray final : public Exported {
 public:
  /// `value` is an array, or a PHP reference to one.
  LiveArray(TopLevel* top_level, Owned value, HashTable* now);
  LiveArray(std::shared_ptr<Exported> holder, Value key, HashTable* now);

  /// From now on it has the array to itself.
  void detach(InPhp& php);
  void move_to(Value key) { key_ = std::move(key); }

  zval* slot_of(InPhp& php, const Value& key, bool for_writing) override;

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::size_t size() override;
  Value contents() override;
  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  Value portion(std::int64_t start, std::int64_t count) override;
  bool splice_if(const ListEdit& edit) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  Value pass(Pass mode) override;
  std::string display() override;
  Ref iterate() override;

 private:
  Owned own_value(InPhp& php) override;
  zval* array(InPhp& php, bool for_writing = false);
  Owned key_for(InPhp& php, const Value& key, Access access);
  Owned key_to_write(InPhp& php, const Value& key, Access access);
  /// An empty `item` removes the entry. Gives what was there, to be dropped last, since a destructor may edit this.
  Owned store(InPhp& php, const Owned& place, const Owned& item);
  Value items_in(InPhp& php, std::int64_t start, std::int64_t count);
  std::vector<Value> replace(InPhp& php, std::int64_t start, std::int64_t count, std::span<const Value> items);

  std::shared_ptr<Exported> holder_;
  Value key_;
};

/// In the current top level.
Ref live_array(InPhp& php, Owned value);

}  // namespace koine::php
