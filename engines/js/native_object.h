#pragma once

#include "engines/js/memory.h"

namespace koine::js {

/// A JavaScript value as a KObject. May be destroyed on any thread: the next holder of the lock drops its roots.
class JsObject final : public KObject {
 public:
  JsObject(const Export& roots, std::string type_name, Traits traits);
  ~JsObject() override;

  /// Null for another language's object.
  static const JsObject* from(const KObject& object);
  [[nodiscard]] Handle value(InJs& js) const { return roots_.value.Get(js.isolate()); }

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool has(const Value& key, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::vector<std::string> members() override;

  std::size_t size() override;
  Value contents() override;
  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  Value portion(std::int64_t start, std::int64_t count) override;
  bool splice_if(const ListEdit& edit) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  Value pass(Pass mode) override;

  Value call(const Call& call) override;
  Value construct(const Call& call) override;
  std::optional<Value> operate(const Operation& operation) override;
  std::string display() override;

  Ref iterate() override;
  Ref iterate_async() override;
  std::optional<Value> next(Pass pass) override;
  void close() override;

  void when_settled(Pass pass, std::function<void(Outcome)> done) override;
  bool needs_this_thread() override;

  Buffer buffer() override;

  void hook(const std::string& key) override;
  void unhook(const std::string& key) override;

 private:
  /// Calls a method of the adapter, with this object's value first.
  template <class... Handles>
  Handle ask(InJs& js, const char* method, Handles... arguments) const {
    return js.invoke(roots_.adapter->Get(js.isolate()), method, value(js), arguments...);
  }

  const Export& roots_;
};

/// See RecentFunctions.
void keep_for_next_read(InJs& js, const Ref& function);

/// The strings in an array that the glue made.
std::vector<std::string> strings_from_js(InJs& js, Handle array);

}  // namespace koine::js
