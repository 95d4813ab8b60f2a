#pragma once

#include <map>
#include <mutex>
#include <set>

#include "tests/support/kits.h"

namespace koine::test {

/// A list, a map and a queue of the registry's, and of each language's, which all clients edit at once.
class Containers {
 public:
  explicit Containers(Client client);

  [[nodiscard]] const std::vector<std::string>& owners() const { return owners_; }
  /// The model of the queues, where any client may take any item. These two may be called on any thread.
  void offer(const std::vector<std::string>& items);
  /// False where the item was never offered, or has been taken before.
  bool take(const Json& item);

 private:
  std::vector<std::string> owners_{"registry"};
  std::mutex mutex_;
  std::set<Json> queued_;
};

/// One connection's edits. Nobody else touches its items and keys, so the lists and maps must hold just those that
/// its model does, whatever the others do meanwhile. Throws where one does not.
class Edits {
 public:
  Edits(Containers& containers, Client& client, Kits& kits, std::string name, std::mt19937& random)
      : containers_(containers), client_(client), kits_(kits), prefix_(std::move(name) + "/"), random_(random) {}

  void step();
  /// Takes out all that this connection has put in.
  void leave();

 private:
  std::vector<std::string> new_items();
  Json call(const std::string& function, const std::string& container, const std::vector<std::string>& items,
            const std::string& needed = "");
  void add(const std::string& container);
  void remove(const std::string& container);
  void exchange(const std::string& queue);
  void compare(const std::string& container);

  Containers& containers_;
  Client& client_;
  Kits& kits_;
  const std::string prefix_;
  std::mt19937& random_;
  std::size_t made_ = 0;
  std::map<std::string, std::vector<std::string>> model_;
  std::string last_call_;
};

}  // namespace koine::test
