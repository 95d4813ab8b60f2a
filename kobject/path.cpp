#include "kobject/path.h"

#include <algorithm>
#include <charconv>

#include "kobject/copier.h"

namespace koine {
namespace {

using Type = Value::Type;

std::optional<Value> step_into_copy(const Value& holder, const Value& key) {
  const auto index = index_in(key);
  if (holder.is(Type::list)) {
    const auto& items = holder.as_list().items;
    if (index && std::cmp_less(*index, items.size())) return items[static_cast<std::size_t>(*index)];
  } else if (holder.is(Type::map)) {
    const auto& entries = holder.as_map().entries;
    auto found = std::ranges::find(entries, key, &Entry::first);
    if (found == entries.end() && index) found = std::ranges::find(entries, Value(*index), &Entry::first);
    if (found != entries.end()) return found->second;
  }
  return std::nullopt;
}

/// Leaves the number of steps that were found in `reached`.
std::optional<Value> walk(const Value& root, std::span<const Value> path, Pass pass, std::size_t& reached) {
  if (path.empty()) return pass_on(root, pass);
  std::optional<Value> here = root;
  for (reached = 0; reached < path.size(); ++reached) {
    const Pass step_pass = reached + 1 == path.size() ? pass : Pass::live;
    if (here->is(Type::object)) {
      here = Ref(here->as_object())->get(path[reached], Access::either, step_pass);
    } else {
      here = step_into_copy(*here, path[reached]);
      if (here) here = pass_on(*here, step_pass);
    }
    if (!here) break;
  }
  return here;
}

}  // namespace

Path parse_path(const Value& path) {
  if (path.is_null()) return {};
  if (path.is(Type::list)) return path.as_list().items;
  if (!path.is(Type::string)) {
    throw Error(Fault::invalid,
                "a path is a dotted string or a list of keys, not " + std::string(describe(path.type())));
  }
  const std::string_view text = path.as_string();
  Path steps;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find('.', start), text.size());
    if (end == start) {
      throw Error(Fault::invalid,
                  "the path " + to_text(path) + " has an empty step; for such a key, give a list of keys");
    }
    steps.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return steps;
}

std::string path_text(std::span<const Value> path) {
  std::string text;
  for (const Value& key : path) {
    if (&key != path.data()) text += '.';
    text += key.is(Type::string) ? key.as_string() : to_text(key);
  }
  return text;
}

std::optional<std::int64_t> index_in(const Value& key) {
  if (key.is(Type::integer)) return key.as_integer() >= 0 ? std::optional(key.as_integer()) : std::nullopt;
  if (!key.is(Type::string)) return std::nullopt;
  const std::string& digits = key.as_string();
  if (digits.empty() || digits[0] == '-' || (digits[0] == '0' && digits.size() > 1)) return std::nullopt;
  std::int64_t index = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.data(), end, index);
  return problem == std::errc{} && stop == end ? std::optional(index) : std::nullopt;
}

std::optional<Value> find_at(const Value& root, std::span<const Value> path, Pass pass) {
  std::size_t reached = 0;
  return walk(root, path, pass, reached);
}

Value value_at(const Value& root, std::span<const Value> path, Pass pass) {
  std::size_t reached = 0;
  auto found = walk(root, path, pass, reached);
  if (!found) throw Error(Fault::not_found, "there is nothing at " + path_text(path.first(reached + 1)));
  return std::move(*found);
}

}  // namespace koine
