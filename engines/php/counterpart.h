#pragma once

#include <string>
#include <vector>

#include "engines/php/crossing.h"

namespace koine::php {

/// Another language's class that extends one of PHP's, as `Operator::derive` describes it.
struct Subclass {
  /// Throws where the description is malformed.
  explicit Subclass(const Value& description);

  /// Empty where the subclass's half of that instance has no such member.
  [[nodiscard]] std::optional<Value> member(InPhp& php, const Ref& half, const Value& key) const;

  std::string name;
  std::vector<std::string> methods;
  std::vector<std::string> properties;
  Ref has;
  Ref read;
  Ref write;
};

/// Declares the PHP class that stands for the subclass, in the current top level.
zend_class_entry* declare_counterpart(InPhp& php, zend_class_entry& base, const Subclass& subclass);

bool is_counterpart(const zend_class_entry* type);

/// Leaves the properties that the subclass overrides to it, in a new instance of its counterpart.
void give_up_properties(zend_object* object, const Subclass& subclass);

}  // namespace koine::php
