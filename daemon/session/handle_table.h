#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "kobject/value.h"

namespace koine {

struct Services;

/// The objects that one workspace has sent to clients. Thread-safe, and it never enters an engine.
class HandleTable {
 public:
  explicit HandleTable(Services& services) : services_(services) {}

  /// Appends the value as JSON, with a new handle for each object in it. If that throws, none of them is kept.
  void write(std::string& out, const Value& value);
  /// Throws `Fault::not_found`.
  [[nodiscard]] Ref find(const std::string& id) const;
  /// An unknown id is no mistake: releasing twice, or after a restart, is harmless.
  void release(const std::string& id);
  /// Holds a value whose objects may become handles later, until `let_go` or `close`.
  void keep(std::shared_ptr<const Value> value);
  void let_go(const std::shared_ptr<const Value>& value);
  /// Releases all, and refuses new ones.
  void close();
  [[nodiscard]] std::size_t size() const;

 private:
  struct Handle {
    /// Its id is the daemon's instance, a hyphen and this.
    std::uint64_t number;
    /// Null once it is released.
    Ref object;
  };

  std::uint64_t mint(const Ref& object);
  /// 0, which no handle has, for an id that this run of the daemon cannot have sent.
  [[nodiscard]] std::uint64_t number_in(const std::string& id) const;
  void release_number(std::uint64_t number);

  Services& services_;
  mutable std::mutex mutex_;
  /// In the order of their numbers. The released ones are swept out once they are the greater part.
  std::vector<Handle> handles_;
  /// Changes only under the lock.
  std::atomic<std::size_t> held_ = 0;
  std::unordered_set<std::shared_ptr<const Value>> kept_;
  bool closed_ = false;
};

}  // namespace koine
