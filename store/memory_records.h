#pragma once

#include <mutex>

#include "store/records.h"

namespace koine {

/// Records that end with the process.
class MemoryRecords final : public Records {
 public:
  ByName list(const std::string& kind) override {
    const std::lock_guard lock(mutex_);
    return kinds_[kind];
  }
  void put(const std::string& kind, const std::string& name, const Value& data) override {
    const std::lock_guard lock(mutex_);
    kinds_[kind][name] = data;
  }
  void erase(const std::string& kind, const std::string& name) override {
    const std::lock_guard lock(mutex_);
    kinds_[kind].erase(name);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, ByName> kinds_;
};

}  // namespace koine
