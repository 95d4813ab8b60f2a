#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kobject/observe/mirror.h"

namespace koine {

class HandleTable;

/// The end of a notification, from the parameter after `subscription`: written once for all who get it.
/// What JSON cannot carry becomes null, with a warning in the log. Immutable, and it enters no engine.
class Notice {
 public:
  static Notice change(std::string_view cursor, std::span<const PatchStep> steps);
  /// `payload` is a copy, as `Pass::wire` makes it.
  static Notice event(std::string_view name, const Value& payload);

  /// Whether the text is the same for every client. It is not where it holds handles, or is too large to send.
  [[nodiscard]] bool is_common() const { return !own_; }
  /// Its size in memory.
  [[nodiscard]] std::size_t bytes() const { return sizeof(Notice) + text_.capacity(); }

  /// With no table, objects are written as null. Throws past the limit on results or handles.
  void append_to(std::string& message, HandleTable* handles) const;

 private:
  Notice(std::string lead, const Value& last);

  /// Where there is an `own_`, only what comes before it.
  std::string text_;
  std::optional<Value> own_;
};

bool holds_objects(const Value& copy);

}  // namespace koine
