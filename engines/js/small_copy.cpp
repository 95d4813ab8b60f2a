#include "engines/js/small_copy.h"

#include <algorithm>
#include <array>

#include "engines/js/convert.h"
#include "engines/js/hidden_class.h"

namespace koine::js {
namespace {

/// V8's API reads a member several times slower than the tape's JavaScript does.
constexpr std::size_t most_small_items = 24;
constexpr std::size_t most_small_containers = 8;
constexpr int longest_small_text = 1024;
/// No small copy can pass a limit that is as high as this.
constexpr std::size_t fewest_allowed_bytes = std::size_t{1} << 20U;

/// What the glue has said of one hidden class.
struct SmallLayout {
  std::int64_t hidden_class = 0;
  bool is_small_record = false;
  std::vector<std::pair<v8::Global<v8::Value>, Value>> keys{};
};

const SmallLayout& small_layout_of(InJs& js, Handle object, std::int64_t hidden_class) {
  static auto& recent = *new std::array<SmallLayout, 256>;
  SmallLayout& layout = recent[static_cast<std::size_t>(hidden_class) % recent.size()];
  if (layout.hidden_class == hidden_class) return layout;
  const Handle keys = js.glue("recordKeysOf", object);
  SmallLayout found{.hidden_class = hidden_class,
                    .is_small_record = keys->IsArray() && keys.As<v8::Array>()->Length() <= most_small_items};
  for (std::uint32_t index = 0; found.is_small_record && index < keys.As<v8::Array>()->Length(); ++index) {
    const Handle key = js.item(keys, index);
    found.keys.emplace_back(v8::Global<v8::Value>(js.isolate(), key), js.text(key));
  }
  return layout = std::move(found);
}

class SmallCopy {
 public:
  explicit SmallCopy(InJs& js) : js_(js) {}

  bool copy(Handle value, Value& result) {
    if (!value->IsObject()) {
      if (value->IsString() && value.As<v8::String>()->Length() > longest_small_text) return false;
      result = from_js(js_, value, Pass::live);
      return true;
    }
    const auto seen = std::span(seen_).first(seen_count_);
    if (seen_count_ == seen_.size() || std::ranges::find(seen, value) != seen.end()) return false;
    seen_[seen_count_++] = value;
    if (const std::int64_t number = classes_.number_of(value); number != 0)
      return copy_record(value.As<v8::Object>(), small_layout_of(js_, value, number), result);
    return classes_.is_plain_array(js_, value) && copy_array(value.As<v8::Array>(), result);
  }

 private:
  bool take_room(std::size_t items) {
    if (items > room_) return false;
    room_ -= items;
    return true;
  }

  bool copy_record(v8::Local<v8::Object> object, const SmallLayout& layout, Value& result) {
    if (!layout.is_small_record || !take_room(layout.keys.size())) return false;
    std::vector<Entry>& entries = (result = Value::map()).as_map().entries;
    entries.reserve(layout.keys.size());
    // All are read first, since an inner record's layout may take this one's place.
    std::array<Handle, most_small_items> members;
    for (const auto& [key, name] : layout.keys) {
      members[entries.size()] = check(object->Get(js_.context(), key.Get(js_.isolate())));
      entries.emplace_back(std::piecewise_construct, std::tie(name), std::tuple());
    }
    for (std::size_t index = 0; index < entries.size(); ++index) {
      if (!copy(members[index], entries[index].second)) return false;
    }
    return true;
  }

  bool copy_array(v8::Local<v8::Array> array, Value& result) {
    if (!take_room(array->Length())) return false;
    std::vector<Value>& items = (result = Value::list(std::vector<Value>(array->Length()))).as_list().items;
    for (std::uint32_t index = 0; index < items.size(); ++index) {
      if (!copy(js_.item(array, index), items[index])) return false;
    }
    return true;
  }

  InJs& js_;
  HiddenClasses& classes_ = HiddenClasses::instance(js_);
  std::size_t room_ = most_small_items;
  std::array<Handle, most_small_containers> seen_;
  std::size_t seen_count_ = 0;
};

}  // namespace

bool copy_if_small(InJs& js, std::span<Handle> values, std::span<Value> results) {
  if (copy_limits().nesting < most_small_containers || copy_limits().result_bytes < fewest_allowed_bytes) return false;
  SmallCopy copy(js);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!copy.copy(values[index], results[index])) return false;
  }
  return true;
}

}  // namespace koine::js
