#include "engines/common/convert.h"

#include <iterator>
#include <unordered_map>

namespace koine {

Value contents_as_container(const KObject& container, const Value& contents) {
  if (container.kind() == Kind::list) return contents;
  std::vector<Entry> entries;
  for (const Value& pair : contents.as_list().items) {
    entries.emplace_back(pair.as_list().items[0], pair.as_list().items[1]);
  }
  return Value::map(std::move(entries));
}

std::vector<std::optional<std::size_t>> former_indices(const ListEdit& edit) {
  std::unordered_map<Value, std::vector<std::size_t>, ValueHash> leaving;
  for (auto index = edit.start + edit.count; index-- > edit.start;) leaving[edit.expected[index]].push_back(index);
  std::vector<std::optional<std::size_t>> indices(edit.items.size());
  for (std::size_t at = 0; at < indices.size(); ++at) {
    const auto found = leaving.find(edit.items[at]);
    if (found == leaving.end() || found->second.empty()) continue;
    indices[at] = found->second.back();
    found->second.pop_back();
  }
  return indices;
}

void CallArguments::add_to_many(Value argument) {
  if (many_.empty()) std::ranges::move(few_.values(), std::back_inserter(many_));
  many_.push_back(std::move(argument));
}

}  // namespace koine
