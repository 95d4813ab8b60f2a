#pragma once

#include <string>

#include "kobject/error.h"
#include "kobject/value.h"

namespace koine {

/// Gives the tags that stand for something in the daemon their meaning. Each throws where it has none.
class TagResolver {
 public:
  virtual ~TagResolver() = default;
  virtual Value handle(const std::string& id) = 0;
  virtual Value callback(const Value& id) = 0;
  virtual Value earlier_result(const Value& request_id) = 0;
};

/// The value that JSON from `read_json` spells. Parts with no tag in them are shared with `json`.
/// Throws `Fault::invalid` for a bad tag, `Fault::conversion` for a repeated key, and `Fault::limit` past the nesting
/// limit.
Value decode(const Value& json, TagResolver& resolver);
/// The same where no tag can stand for something in the daemon: one that does throws this error.
Value decode_plain(const Value& json, Fault fault, const char* refusal);

}  // namespace koine
