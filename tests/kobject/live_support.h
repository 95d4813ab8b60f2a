#pragma once

#include <doctest/doctest.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "kobject/announce.h"
#include "kobject/observe/observation.h"
#include "kobject/registry.h"

namespace koine::testing {

inline Value list_of(std::vector<Value> items = {}) { return Value::list(std::move(items)); }
inline Value map_of(std::vector<Entry> entries = {}) { return Value::map(std::move(entries)); }

/// The fault that `body` throws, or none.
inline std::optional<Fault> fault_from(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.fault();
  }
  return std::nullopt;
}

/// An instance as an engine would offer it: assignments to its hooked keys are announced.
class Instance final : public KObject {
 public:
  explicit Instance(std::map<std::string, Value> fields = {}, bool frozen = false)
      : KObject("test", "Instance", {}), fields_(std::move(fields)), frozen_(frozen) {}

  std::optional<Value> get(const Value& key, Access, Pass) override {
    const std::lock_guard lock(mutex_);
    const auto found = fields_.find(key.as_string());
    return found != fields_.end() ? std::optional(found->second) : std::nullopt;
  }

  void set(const Value& key, const Value& value, Access) override {
    const bool announces = hooked().contains(key.as_string());
    if (announces) will_change(*this, key.as_string());
    store(key.as_string(), value);
    if (announces) did_change(*this, key.as_string());
  }

  void store(const std::string& key, const Value& value) {
    const std::lock_guard lock(mutex_);
    fields_[key] = value;
  }

  void hook(const std::string& key) override {
    if (frozen_) throw Error(Fault::invalid, "it is frozen");
    const std::lock_guard lock(mutex_);
    CHECK(hooked_.insert(key).second);
  }

  void unhook(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    CHECK(hooked_.erase(key) == 1);
  }

  std::set<std::string> hooked() {
    const std::lock_guard lock(mutex_);
    return hooked_;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Value> fields_;
  std::set<std::string> hooked_;
  bool frozen_;
};

/// A registry that is edited by dotted paths, and whose observers end with it.
struct LiveState {
  Registry registry;
  std::vector<std::shared_ptr<Observation>> observations;
  /// A line for each change heard through `record`.
  std::vector<std::string> heard;

  LiveState() = default;
  LiveState(const LiveState&) = delete;
  LiveState& operator=(const LiveState&) = delete;
  ~LiveState() {
    for (const auto& observation : observations) observation->cancel();
  }

  void set(const Value& path, const Value& value) { registry.set(parse_path(path), value); }
  [[nodiscard]] Value get(const Value& path) const { return value_at(registry.root(), parse_path(path), Pass::copy); }
  [[nodiscard]] Ref node(const Value& path) const {
    return value_at(registry.root(), parse_path(path), Pass::live).as_object();
  }

  std::shared_ptr<Observation> observe(const Ref& root, const Value& path, Observation::Observer observer,
                                       ObserveOptions options = {}) {
    return observations.emplace_back(Observation::start(root, parse_path(path), options, std::move(observer)));
  }

  std::shared_ptr<Observation> record(const Ref& root, const Value& path, ObserveOptions options = {}) {
    const auto text = [](const Value& value) {
      return to_text(value.is(Value::Type::object) ? value.as_object()->pass(Pass::copy) : value);
    };
    const auto observer = [this, text](const Change& change) {
      const std::vector<std::string> kinds{"set ", "insert ", "remove "};
      heard.push_back((change.prior ? "prior " : "") + kinds.at(static_cast<std::size_t>(change.kind)) +
                      path_text(change.path) + " " + text(change.old) + " " + text(change.now));
    };
    return observe(root, path, observer, options);
  }

  /// What was heard since the last call.
  std::string news() {
    std::string lines;
    for (const std::string& line : std::exchange(heard, {})) lines += (lines.empty() ? "" : "; ") + line;
    return lines;
  }
};

inline Value step(const char* op, const char* path, const Value& value = {}) {
  const bool takes_source = std::string_view(op) == "move" || std::string_view(op) == "copy";
  return map_of({{"op", op}, {"path", path}, {takes_source ? "from" : "value", value}});
}

}  // namespace koine::testing
