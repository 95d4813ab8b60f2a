#pragma once

#include "engines/php/exported.h"

namespace koine::php {

/// A top level's names as one object. A name is first a variable, with or without its `$`, and then a function, a
/// class or a constant.
class Names final : public Exported {
 public:
  explicit Names(TopLevel* top_level) : Exported(top_level, "scope", {}) {}

  zval* slot_of(InPhp& php, const Value& key, bool for_writing) override;
  std::optional<Value> find(InPhp& php, const Value& key, Pass pass);

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;

 private:
  Owned own_value(InPhp&) override { return {}; }
};

/// The function or class that the current top level's scripts declared under exactly this name, or the closure in the
/// variable.
std::optional<Value> find_definition(InPhp& php, std::string_view name);

}  // namespace koine::php
