#include "clients/cli/types/typescript.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "clients/cli/base/text.h"

namespace koine::cli::typescript {
namespace {

using Types = std::vector<std::string>;

std::string anything(Use use) { return use == Use::argument ? "unknown" : "any"; }

std::string union_of(const Types& members) {
  Types distinct;
  for (const std::string& type : members) {
    if (std::ranges::count(distinct, type) == 0) distinct.push_back(type);
  }
  return distinct.empty() ? "never" : join(distinct, " | ");
}

/// A constant may be passed where the daemon gets a copy.
std::string list_prefix(Use use) { return use == Use::argument ? "readonly " : ""; }

std::string grouped(const std::string& type) { return type.find(' ') == std::string::npos ? type : '(' + type + ')'; }

std::string list_type(const Json& schema, Use use) {
  const Json& fixed = member(schema, "prefixItems");
  const Json& rest = member(schema, "items");
  if (!fixed.is_array()) return list_prefix(use) + array_of(rest, use);
  const Json& least = member(schema, "minItems");
  Types items;
  for (const Json& item : fixed) {
    const bool is_optional = least.is_number() && least <= items.size();
    items.push_back(is_optional ? grouped(type_of(item, use)) + '?' : type_of(item, use));
  }
  if (rest != false && member(schema, "maxItems") != fixed.size()) items.push_back("..." + array_of(rest, use));
  return list_prefix(use) + '[' + join(items, ", ") + ']';
}

std::string map_type(const Json& schema, Use use) {
  const Json& properties = member(schema, "properties");
  const Json& others = member(schema, "additionalProperties");
  if (!properties.is_object() || properties.empty() || properties.contains("$k")) {
    // Only an index signature of `any` takes a value whose type is an interface.
    return "Record<string, " + (others.is_object() && !others.empty() ? type_of(others, use) : "any") + '>';
  }
  const Json& required = member(schema, "required");
  Types members;
  for (const auto& [name, inner] : properties.get_ref<const Json::object_t&>()) {
    members.push_back(property(name, std::count(required.begin(), required.end(), name) != 0, type_of(inner, use)));
  }
  if (others.is_object() || others == true) members.emplace_back("[key: string]: any");
  return "{ " + join(members, "; ") + " }";
}

std::string named_type(const Json& name, const Json& schema, Use use) {
  if (name == "array") return list_type(schema, use);
  if (name == "object") return map_type(schema, use);
  // A result is a bigint only past 2^53, and no arithmetic is allowed on the union.
  if (name == "integer") return use == Use::argument ? "number | bigint" : "number";
  if (name == "string" && member(schema, "contentEncoding") == "base64") return "Uint8Array";
  if (name == "string" && member(schema, "format") == "date-time") return "Date";
  // A path or a UUID comes back as a proxy.
  if (name == "string" && schema.contains("format") && use == Use::result) return "any";
  const bool is_the_same = name == "string" || name == "number" || name == "boolean" || name == "null";
  return is_the_same ? name.get<std::string>() : anything(use);
}

bool is_letter_or_digit(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

}  // namespace

std::string type_of(const Json& schema, Use use) {
  Types members;
  const Json values = schema.contains("const") ? Json::array({schema.at("const")}) : member(schema, "enum");
  const Json& choices = member(schema, schema.contains("oneOf") ? "oneOf" : "anyOf");
  const Json& names = member(schema, "type");
  if (values.is_array() && std::all_of(values.begin(), values.end(), std::mem_fn(&Json::is_primitive))) {
    for (const Json& value : values) members.push_back(literal(value));
  } else if (choices.is_array()) {
    for (const Json& choice : choices) members.push_back(type_of(choice, use));
  } else if (names.is_array()) {
    for (const Json& name : names) members.push_back(named_type(name, schema, use));
  } else {
    return named_type(names, schema, use);
  }
  return union_of(members);
}

std::string array_of(const Json& item_schema, Use use) { return grouped(type_of(item_schema, use)) + "[]"; }

std::string property(const std::string& name, bool is_required, const std::string& type) {
  return (label(name) == name ? name : literal(name)) + (is_required ? ": " : "?: ") + type;
}

std::string literal(const Json& value) { return value.dump(-1, ' ', /*ensure_ascii=*/true); }

std::string label(const std::string& name) {
  constexpr std::string_view reserved =
      " break case catch class const continue debugger default delete do else enum export extends false finally for"
      " function if import in instanceof new null return super switch this throw true try typeof var void while with ";
  if (reserved.find(' ' + name + ' ') != std::string_view::npos) return name + '_';
  std::string plain = name;
  std::ranges::replace_if(plain, std::not_fn(is_letter_or_digit), '_');
  return plain.empty() || std::isdigit(static_cast<unsigned char>(plain.front())) != 0 ? '_' + plain : plain;
}

std::vector<std::string> comment(const std::string& text) {
  if (text.empty()) return {};
  std::vector<std::string> lines{"/**", " * "};
  for (const char letter : text) {
    if (letter == '\n') {
      lines.emplace_back(" * ");
    } else if (letter != '\r' && letter != '\0') {
      if (letter == '/' && lines.back().ends_with('*')) lines.back() += '\\';
      lines.back() += letter;
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  lines.emplace_back(" */");
  return lines;
}

}  // namespace koine::cli::typescript
