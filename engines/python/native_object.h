#pragma once

#include "engines/python/memory.h"
#include "engines/python/traits.h"

namespace koine::python {

/// A Python object as the other languages see it. May be destroyed on any thread.
class PythonObject final : public KObject {
 public:
  PythonObject(InPython& python, PyObject* object);

  /// Borrowed.
  [[nodiscard]] PyObject* object() const { return object_.get(); }

  /// What Python gets when it comes home: itself, unless it is a coroutine that has been started meanwhile.
  PyRef at_home(InPython& python);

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
  PyRef import_key(InPython& python, const Value& key) const;
  PyRef call_as(InPython& python, PyObject* callee, const Call& call);
  void start(InPython& python);

  Root object_;
  /// The future that runs this awaitable, since a coroutine can be started only once. Guarded by the GIL.
  std::optional<Root> future_;
  /// How many positional arguments it is known to take. Guarded by the GIL.
  std::size_t known_capacity_ = 0;
  /// Held since making its KObject costs more than calling it. Guarded by the GIL.
  Ref last_method_;
  /// It is known to be a function or method that a script wrote. Guarded by the GIL.
  bool is_of_script_ = false;
};

/// The one KObject of `object`, which is no proxy. A method has one for each receiver, and a twin (see proxy.h) has
/// the foreign object's.
Ref wrap(InPython& python, PyObject* object);

/// Null for another language's or another process's.
PythonObject* as_own(KObject& object);

/// Drops the record of the KObject of `object`, if that has died.
void forget_wrapper(InPython& python, PyObject* object);

}  // namespace koine::python
