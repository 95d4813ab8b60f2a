#pragma once

#include <cstdint>
#include <span>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

// Ruby's own Arrays and Hashes, read in part and edited for other languages. Ruby switches threads only around calls
// of its methods, so each edit converts first, and then looks again and writes with no call between.

namespace koine::ruby {

/// As the methods of KObject that they are named after.
Value array_portion(InRuby& ruby, VALUE array, std::int64_t start, std::int64_t count);
Value hash_portion(InRuby& ruby, VALUE hash, std::int64_t start, std::int64_t count);
std::vector<Value> array_splice(InRuby& ruby, VALUE array, std::int64_t start, std::int64_t count,
                                std::span<const Value> items);
bool array_splice_if(InRuby& ruby, VALUE array, const ListEdit& edit);
/// Goes round a subclass's own `[]=` and `delete`.
bool hash_edit_if(InRuby& ruby, VALUE hash, std::span<const KeyEdit> edits);

}  // namespace koine::ruby
