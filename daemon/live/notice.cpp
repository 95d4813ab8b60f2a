#include "daemon/live/notice.h"

#include <algorithm>

#include "daemon/session/handle_table.h"
#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/text.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

using Type = Value::Type;

constexpr std::string_view ending = "}}";

/// Copies a value with null for each part that cannot be sent.
class Blanker {
 public:
  explicit Blanker(bool keeps_objects) : keeps_objects_(keeps_objects) {}

  Value copy(const Value& value) {
    // Shared parts are told apart here, so the copy may be far larger than the value.
    bytes_ += sizeof(Value) + (value.is(Type::string) ? value.as_string().size() : 0);
    if (bytes_ > copy_limits().result_bytes) {
      throw Error::past_limit("size of the notification", copy_limits().result_bytes, "max-result-bytes");
    }
    if (is_blanked(value)) return {};
    if (value.is(Type::list)) {
      Value list = Value::list();
      for (const Value& item : value.as_list().items) list.as_list().items.push_back(copy(item));
      return list;
    }
    if (!value.is(Type::map)) return value;
    Value map = Value::map();
    for (const auto& [key, item] : value.as_map().entries) {
      if (is_blanked(key)) return {};
      map.as_map().entries.emplace_back(copy(key), copy(item));
    }
    return map;
  }

 private:
  [[nodiscard]] bool is_blanked(const Value& value) const {
    if (value.is(Type::string)) return has_lone_surrogate(value.as_string());
    if (value.is(Type::instant)) return !instant_text(value.as_instant());
    return value.is_back_reference() || (value.is(Type::object) && !keeps_objects_);
  }

  bool keeps_objects_;
  std::size_t bytes_ = 0;
};

/// Returns whether it met an object, which makes the text useless.
bool write_data(std::string& text, const Value& value) {
  bool met_object = false;
  write_value(text, value, [&](const Ref&) {
    met_object = true;
    return std::string();
  });
  return met_object;
}

std::string pointer_to(const Path& path) {
  std::string pointer;
  for (const Value& key : path) {
    pointer += '/';
    for (const char letter : key.is(Type::string) ? key.as_string() : to_text(key)) {
      if (letter == '~' || letter == '/') {
        pointer += letter == '~' ? "~0" : "~1";
      } else {
        pointer += letter;
      }
    }
  }
  return pointer;
}

Value describe_step(const PatchStep& step) {
  std::vector<Entry> members;
  members.reserve(4);
  members.emplace_back("op", step.old ? (step.value ? "replace" : "remove") : "add");
  members.emplace_back("path", pointer_to(step.path));
  if (step.value) members.emplace_back("value", *step.value);
  if (step.old) members.emplace_back("old", *step.old);
  return Value::map(std::move(members));
}

std::string lead_of(std::string_view first, std::string_view text, std::string_view second) {
  std::string lead = ",";
  write_string(lead, first);
  lead += ':';
  write_string(lead, text);
  lead += ',';
  write_string(lead, second);
  return lead += ':';
}

}  // namespace

Notice Notice::change(std::string_view cursor, std::span<const PatchStep> steps) {
  std::vector<Value> patch(steps.size());
  std::ranges::transform(steps, patch.begin(), describe_step);
  return {lead_of("cursor", cursor, "patch"), Value::list(std::move(patch))};
}

Notice Notice::event(std::string_view name, const Value& payload) {
  return {lead_of("name", scrub_utf8(name), "payload"), payload};
}

Notice::Notice(std::string lead, const Value& last) : text_(std::move(lead)) {
  const std::size_t lead_size = text_.size();
  const auto write = [&](const Value& value) {
    text_.resize(lead_size);
    if (write_data(text_, value)) own_ = value;
  };
  try {
    try {
      write(last);
    } catch (const Error& error) {
      if (error.fault() != Fault::conversion) throw;
      log(LogLevel::warn, std::string("clients are sent null for part of a value: ") + error.what());
      write(Blanker(true).copy(last));
    }
  } catch (const Error&) {
    // `append_to` meets the same limit, and tells whoever was to get it.
    own_ = last;
  }
  if (own_) {
    text_ = text_.substr(0, lead_size);
  } else {
    text_ += ending;
  }
}

void Notice::append_to(std::string& message, HandleTable* handles) const {
  message += text_;
  if (!own_) return;
  if (handles != nullptr) {
    handles->write(message, *own_);
  } else {
    write_data(message, Blanker(false).copy(*own_));
  }
  message += ending;
}

bool holds_objects(const Value& copy) {
  if (copy.is(Type::list)) return std::ranges::any_of(copy.as_list().items, holds_objects);
  if (!copy.is(Type::map)) return copy.is(Type::object);
  return std::ranges::any_of(copy.as_map().entries, [](const Entry& entry) {
    return holds_objects(entry.first) || holds_objects(entry.second);
  });
}

}  // namespace koine
