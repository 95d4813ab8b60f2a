#include "protocol/decode.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <unordered_set>

#include "kobject/copier.h"
#include "kobject/registry/packing.h"
#include "protocol/json_reader.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

using Type = Value::Type;

void check_distinct_keys(const std::vector<Entry>& entries) {
  constexpr std::size_t worth_a_table = 12;
  const auto hash = [](const Value* key) { return ValueHash{}(*key); };
  const auto same = [](const Value* left, const Value* right) { return *left == *right; };
  std::unordered_set<const Value*, decltype(hash), decltype(same)> seen;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const bool repeated = entries.size() < worth_a_table
                              ? std::ranges::find(entries.begin(), entry, entry->first, &Entry::first) != entry
                              : !seen.insert(&entry->first).second;
    if (repeated) throw Error(Fault::conversion, "a map has the key " + to_text(entry->first) + " twice");
  }
}

std::optional<Value> read_special_float(std::string_view text) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return infinity;
  if (text == "-Infinity") return -infinity;
  return std::nullopt;
}

bool is_own_value(const Value& json) { return !json.is(Type::list) && !json.is(Type::map) && !json.is(Type::object); }

/// Each step gives nothing where the JSON is its own value, so that untagged data is never copied.
class Decoder {
 public:
  explicit Decoder(TagResolver& resolver) : resolver_(resolver) {}

  Value decode(const Value& json, std::size_t depth) { return change(json, depth).value_or(json); }

 private:
  std::optional<Value> change(const Value& json, std::size_t depth) {
    if (json.is(Type::list)) return change_list(json.as_list(), deeper(depth));
    if (!json.is(Type::map)) {
      check_refused(json);
      return std::nullopt;
    }
    if (const Value* tag = json.as_map().find("$k")) return read_tagged(*tag, json.as_map(), depth);
    return change_object(json.as_map(), deeper(depth));
  }

  static std::size_t deeper(std::size_t depth) {
    if (depth >= copy_limits().nesting)
      throw Error::past_limit("nesting of a value", copy_limits().nesting, "max-nesting");
    return depth + 1;
  }

  std::optional<Value> change_list(const List& list, std::size_t depth) {
    std::optional<Value> copy;
    for (std::size_t at = 0; at < list.items.size(); ++at) {
      if (is_own_value(list.items[at])) continue;
      if (auto changed = change(list.items[at], depth)) {
        if (!copy) copy = Value::list(list.items);
        copy->as_list().items[at] = std::move(*changed);
      }
    }
    return copy;
  }

  std::optional<Value> change_object(const Map& map, std::size_t depth) {
    check_distinct_keys(map.entries);
    std::optional<Value> copy;
    for (std::size_t at = 0; at < map.entries.size(); ++at) {
      if (auto changed = change(map.entries[at].second, depth)) {
        if (!copy) copy = Value::map(map.entries);
        copy->as_map().entries[at].second = std::move(*changed);
      }
    }
    return copy;
  }

  Value read_tagged(const Value& tag, const Map& json, std::size_t depth) {
    const auto malformed = [&](std::string_view need) {
      return Error(Fault::invalid, "a value tagged " + to_text(tag) + " needs " + std::string(need));
    };
    const auto member = [&](std::string_view name) -> const Value& {
      const Value* found = json.find(name);
      if (found == nullptr) throw malformed("the member '" + std::string(name) + "'");
      check_refused(*found);
      return *found;
    };
    const auto scalar = [&](auto read, std::string_view need) -> Value {
      const Value& text = member("value");
      auto value = text.is(Type::string) ? read(text.as_string()) : std::nullopt;
      if (!value) throw malformed("a 'value' that is " + std::string(need));
      return std::move(*value);
    };

    if (tag == "int") return scalar(read_integer, "a string of decimal digits");
    if (tag == "float") return scalar(read_special_float, R"("NaN", "Infinity" or "-Infinity")");
    if (tag == "bytes") return scalar(read_base64, "padded base64");
    if (tag == "time") return scalar(read_instant, "a real date and time, as in 2031-05-09T10:00:00.250Z");
    if (tag == "symbol") {
      if (!member("value").is(Type::string)) throw malformed("a 'value' that is a string");
      return member("value").in_form(Form::symbol);
    }
    if (tag == "tuple") {
      if (!member("value").is(Type::list)) throw malformed("a 'value' that is a list");
      return decode(member("value"), depth).in_form(Form::tuple);
    }
    if (tag == "callback") return resolver_.callback(member("id"));
    if (tag == "result") return resolver_.earlier_result(member("of"));
    if (tag == "ref") {
      if (!member("id").is(Type::string)) throw malformed("an 'id' that is a string");
      return resolver_.handle(member("id").as_string());
    }
    if (tag != "map") throw Error(Fault::invalid, "the tag " + to_text(tag) + " is unknown");

    const auto is_pair = [](const Value& pair) { return pair.is(Type::list) && pair.as_list().items.size() == 2; };
    const Value& pairs = member("value");
    if (!pairs.is(Type::list) || !std::ranges::all_of(pairs.as_list().items, is_pair)) {
      throw malformed("a 'value' that is a list of [key, value] pairs");
    }
    return read_pairs(pairs.as_list(), deeper(depth));
  }

  Value read_pairs(const List& pairs, std::size_t depth) {
    std::vector<Entry> entries;
    entries.reserve(pairs.items.size());
    for (const Value& pair : pairs.items) {
      entries.emplace_back(decode(pair.as_list().items[0], depth), decode(pair.as_list().items[1], depth));
    }
    check_distinct_keys(entries);
    return Value::map(std::move(entries));
  }

  TagResolver& resolver_;
};

}  // namespace

Value decode(const Value& json, TagResolver& resolver) {
  if (const auto* parcel = packing::Parcel::in(json)) return parcel->view().unpack();
  return Decoder(resolver).decode(json, 0);
}

Value decode_plain(const Value& json, Fault fault, const char* refusal) {
  struct Refuser final : TagResolver {
    Refuser(Fault fault, const char* refusal) : fault(fault), refusal(refusal) {}
    Value handle(const std::string&) override { throw Error(fault, refusal); }
    Value callback(const Value&) override { return handle(""); }
    Value earlier_result(const Value&) override { return handle(""); }
    Fault fault;
    const char* refusal;
  } tags(fault, refusal);
  return decode(json, tags);
}

}  // namespace koine
