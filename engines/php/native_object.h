#pragma once

#include "engines/php/exported.h"

namespace koine::php {

/// A PHP object or resource.
class NativeObject final : public Exported {
 public:
  NativeObject(TopLevel* top_level, const Owned& value);
  ~NativeObject() override;

  zval* slot_of(InPhp& php, const Value& key, bool for_writing) override;

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::size_t size() override;
  Value contents() override;
  Value call(const Call& call) override;
  std::optional<Value> operate(const Operation& operation) override;
  std::string display() override;
  Ref iterate() override;
  std::optional<Value> next(Pass pass) override;
  void close() override;
  void hook(const std::string& key) override;
  void unhook(const std::string& key) override;

 private:
  /// Null for a resource or a closure, which have no members.
  zend_object* instance();
  bool has_subscript();
  std::optional<Value> member(InPhp& php, const Value& key, Pass pass);
  std::optional<Value> item(InPhp& php, const Value& key, Pass pass);
  bool goes_to_subscript(InPhp& php, const Value& key, Access access);

  const bool has_members_;
};

/// The one NativeObject of an object or resource.
Ref wrap(InPhp& php, zval* value);

/// These two keep their identity within the current top level.
Ref wrap(InPhp& php, zend_function& function);
Ref wrap(InPhp& php, zend_class_entry& type);

/// The glue answers a search with null, or with an array of the one thing found.
std::optional<Value> found_by_glue(InPhp& php, const Owned& answer, Pass pass);

}  // namespace koine::php
