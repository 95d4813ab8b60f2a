#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kobject/kobject.h"

namespace koine {

class Observation;

/// One observation's interest in a key of an ordinary object, which is hooked for as long as any has one.
/// Making and destroying it may enter the object's engine, so hold no lock.
class Hook {
 public:
  Hook(Ref object, std::string key, std::shared_ptr<Observation> observation);
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook();

  /// Why the object cannot be hooked. What is announced by hand is heard all the same.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }

  /// Each once, and the oldest first.
  static std::vector<std::shared_ptr<Observation>> observations(const KObject& object, const std::string& key);

 private:
  struct Site;
  struct Table;

  static Table& table();
  void reconcile();
  void leave();

  Ref object_;
  std::string key_;
  std::shared_ptr<Observation> observation_;
  std::shared_ptr<Site> site_;
  std::optional<Error> refusal_;
};

}  // namespace koine
