#pragma once

#include "engines/php/exported.h"

namespace koine::php {

struct Subclass;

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
  Value pass(Pass mode) override;
  std::string display() override;
  Ref iterate() override;
  std::optional<Value> next(Pass pass) override;
  void close() override;
  void hook(const std::string& key) override;
  void unhook(const std::string& key) override;

  /// Of the PHP half of another language's instance. Guarded by PHP's lock.
  std::shared_ptr<const Subclass> subclass;

 private:
  /// Null for a resource or a closure, which have no members.
  zend_object* instance();
  bool has_subscript();
  /// As `member`, where the object has another half, whose code may also use what is protected.
  std::optional<Value> member_of_half(InPhp& php, const Value& key, Pass pass);
  std::optional<Value> base_member(InPhp& php, const Value& key, Pass pass);
  /// Gives [done, value].
  Value resume_generator(InPhp& php, const Operation& operation);
  std::optional<Value> ask_glue(InPhp& php, const Operation& operation);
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

/// As `Operator::lineage`. The interfaces that can be caught come last.
Value lineage_of(InPhp& php, zend_class_entry& type);

bool is_date(const zval* value);

/// The glue answers a search with null, or with an array of the one thing found.
std::optional<Value> found_by_glue(InPhp& php, const Owned& answer, Pass pass);

}  // namespace koine::php
