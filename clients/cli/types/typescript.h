#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clients/cli/rpc/values.h"

/// Pieces of TypeScript. Whatever text goes in, none of it comes out as code.
namespace koine::cli::typescript {

enum class Use : std::uint8_t { argument, result };

/// The type of what the JavaScript client sends or gets for a JSON Schema. What it cannot express allows anything.
std::string type_of(const Json& schema, Use use);

std::string array_of(const Json& item_schema, Use use);

/// One member of an object type.
std::string property(const std::string& name, bool is_required, const std::string& type);

std::string literal(const Json& value);

/// A name for a tuple's item, as near to this one as may be.
std::string label(const std::string& name);

/// The lines of a documentation comment; none for no text.
std::vector<std::string> comment(const std::string& text);

}  // namespace koine::cli::typescript
