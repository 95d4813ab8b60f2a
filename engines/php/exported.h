#pragma once

#include <unordered_map>

#include "engines/php/crossing.h"
#include "engines/php/top_level.h"

namespace koine::php {

class LiveArray;

/// Something of PHP's, as other languages see it. It fails with `Fault::not_found` once its top level is lost.
/// May be destroyed on any thread: the next holder of the lock drops its value.
class Exported : public KObject {
 public:
  ~Exported() override;

  [[nodiscard]] TopLevel* top_level() const { return top_level_.get(); }

  /// What it is to the current top level's scripts. Empty where PHP has no such value, so that it needs a proxy.
  Owned come_home(InPhp& php);

  /// Where the value under `key` is stored, or null. For writing, nothing else shares the storage.
  virtual zval* slot_of(InPhp& php, const Value& key, bool for_writing);

 protected:
  Exported(TopLevel* top_level, std::string type_name, Traits traits, Owned value = {});

  template <typename Body>
  auto in_php(const Body& body) {
    return enter(top_level(), body);
  }

  /// For `come_home`, with its own top level current.
  virtual Owned own_value(InPhp& php);
  [[nodiscard]] zval* held() { return &held_; }

  /// What is stored under `key`. An array that is read live becomes a view of that place.
  Value hand_out(InPhp& php, const Value& key, zval* value, Pass pass);
  /// What is under `key` is about to be replaced, so a view of it keeps the old array for itself.
  void detach_view(InPhp& php, const Value& key);
  /// The items of a list from `first` on have moved by `distance`.
  void shift_views(std::int64_t first, std::int64_t distance);

 private:
  TopLevelRef top_level_;
  zval held_;
  std::unordered_map<Value, std::weak_ptr<LiveArray>, ValueHash> views_;
  std::size_t views_after_pruning_ = 0;
};

/// The strings of an array that the glue has returned.
std::vector<std::string> strings_of(const Owned& array);

}  // namespace koine::php
