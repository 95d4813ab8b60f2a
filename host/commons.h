#pragma once

#include <functional>
#include <span>
#include <string>

#include "host/backend_call.h"
#include "kobject/events.h"
#include "kobject/registry.h"

namespace koine {

/// What all workspaces have in common, as a host sees it: the registry and events. Thread-safe.
class Commons {
 public:
  virtual ~Commons() = default;

  /// `shared`.
  virtual Ref registry() = 0;
  /// These do as the methods of Registry and Events with their names.
  virtual void patch(std::span<const Value> path, const Value& steps) = 0;
  virtual std::function<void()> listen(const std::string& name, Events::Listener listener) = 0;
  virtual void emit(const std::string& name, const Value& payload) = 0;

  /// Refused, unless a daemon stands behind them.
  virtual Value run(const BackendCall&) {
    throw Error(Fault::denied, "this script may not issue tokens, answer HTTP or claim a job");
  }
};

/// Carries events between the nodes of a cluster. Its methods stand in for those of Events.
class EventRelay {
 public:
  virtual ~EventRelay() = default;

  virtual std::function<void()> listen(const std::string& name, Events::Listener listener) = 0;
  virtual void emit(const std::string& name, const Value& payload) = 0;
};

/// Commons that are kept in this process.
class LocalCommons final : public Commons {
 public:
  Ref registry() override { return tree.root(); }
  void patch(std::span<const Value> path, const Value& steps) override { tree.patch(path, steps); }
  std::function<void()> listen(const std::string& name, Events::Listener listener) override {
    return relay != nullptr ? relay->listen(name, std::move(listener)) : events.listen(name, std::move(listener));
  }
  void emit(const std::string& name, const Value& payload) override {
    relay != nullptr ? relay->emit(name, payload) : events.emit(name, payload);
  }
  Value run(const BackendCall& call) override { return backend ? backend(call) : Commons::run(call); }

  Registry tree;
  /// In a cluster, a listener that is added straight to these runs on the log's thread, and must not wait.
  Events events;
  /// Both are set before any script runs.
  EventRelay* relay = nullptr;
  std::function<Value(const BackendCall&)> backend;
};

}  // namespace koine
