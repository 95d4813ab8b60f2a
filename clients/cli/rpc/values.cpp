#include "clients/cli/rpc/values.h"

#include <algorithm>
#include <array>
#include <vector>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

constexpr std::size_t deepest_nesting = 2000;

/// The position just past the JSON string that starts at `quote`.
std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

bool is_unsafe_integer(std::string_view token) {
  constexpr std::string_view largest_safe = "9007199254740991";
  if (token.starts_with('-')) token.remove_prefix(1);
  if (token.starts_with('0') || token.find_first_not_of("0123456789") != std::string_view::npos) return false;
  return token.size() == largest_safe.size() ? token > largest_safe : token.size() > largest_safe.size();
}

/// The parser would round these to floats, so they get their wire form first.
std::string with_large_integers_tagged(std::string_view text) {
  std::string tagged;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        text[at] == '"' ? end_of_string(text, at) : std::max(text.find_first_not_of("0123456789+-.eE", at), at + 1);
    const std::string_view token = text.substr(at, end - at);
    if (is_unsafe_integer(token)) {
      tagged += serialize({{"$k", "int"}, {"value", token}});
    } else {
      tagged += token;
    }
    at += token.size();
  }
  return tagged;
}

/// Builds a value as the parser's own builder does, but never searches an object for a key, which would make a
/// large one quadratic. Where a key is repeated, both go on to the daemon.
class Builder final : public Json::json_sax_t {
 public:
  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*literal*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool key(string_t& key) override { return add(std::move(key)); }
  bool end_array() override { return add(close()); }

  bool end_object() override {
    Json::array_t keys_and_values = close();
    Json::object_t members;
    members.reserve(keys_and_values.size() / 2);
    for (auto key = keys_and_values.begin(); key != keys_and_values.end(); key += 2) {
      members.emplace_back(std::move(key->get_ref<std::string&>()), std::move(key[1]));
    }
    return add(std::move(members));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    problem_ = message.substr(message.find("] ") + 2);
    return false;
  }

  Json take() { return std::move(open_.front().front()); }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  bool add(Json value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  bool open() {
    open_.emplace_back();
    if (open_.size() > deepest_nesting) problem_ = "it nests too deeply";
    return problem_.empty();
  }

  Json::array_t close() {
    Json::array_t items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  /// The items of each container that has not ended, under one that holds the result.
  std::vector<Json::array_t> open_ = std::vector<Json::array_t>(1);
  std::string problem_;
};

constexpr std::string_view base64_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The daemon's encoder is OpenSSL's, which the lean program does not load.
std::string in_base64(std::string_view bytes) {
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t at = 0; at < group.size(); ++at) bits |= static_cast<unsigned char>(group[at]) << (16 - (8 * at));
    for (std::size_t at = 0; at < 4; ++at)
      text += at <= group.size() ? base64_alphabet[(bits >> (18 - (6 * at))) & 63U] : '=';
  }
  return text;
}

std::string tag_of(const Json& value) { return value.is_object() ? value.value("$k", "") : ""; }

void write_inline(const Json& value, std::string& text) {
  const std::string tag = tag_of(value);
  if (tag == "int" || tag == "float") {
    text += value.at("value").get_ref<const std::string&>();
  } else if (tag == "time") {
    text += serialize(value.at("value"));
  } else if (tag == "ref") {
    text += '<' + value.value("language", "") + ' ' + value.value("type", "") + '>';
  } else if (value.is_structured()) {
    text += value.is_array() ? '[' : '{';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) text += ',';
      if (value.is_object()) text += serialize(item.key()) + ':';
      write_inline(*item, text);
    }
    text += value.is_array() ? ']' : '}';
  } else {
    text += serialize(value);
  }
}

}  // namespace

Json typed_value(const std::string& text) {
  Builder builder;
  if (Json::sax_parse(with_large_integers_tagged(text), &builder)) return builder.take();
  const auto start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos || text.find_first_of("[{\"", start) != start) return text;
  throw UsageError("a value starts as JSON and is not: " + builder.problem() + " (--string takes it as text)");
}

Json typed_path(const std::string& text) { return text.starts_with('[') ? typed_value(text) : Json(text); }

Json tagged_bytes(std::string_view bytes) { return {{"$k", "bytes"}, {"value", in_base64(bytes)}}; }

Json text_or_bytes(std::string_view text) { return is_utf8(text) ? Json(text) : tagged_bytes(text); }

std::string bytes_in(const Json& value) {
  if (value.is_string()) return value;
  std::array<unsigned, 256> worth{};
  for (unsigned digit = 0; digit < base64_alphabet.size(); ++digit) {
    worth.at(static_cast<unsigned char>(base64_alphabet[digit])) = digit;
  }
  std::string bytes;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char letter : value.at("value").get_ref<const std::string&>()) {
    if (letter == '=') break;
    bits = bits << 6U | worth.at(static_cast<unsigned char>(letter));
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count - 8));
    count %= 8;
  }
  return bytes;
}

Json parse_message(std::string_view text) {
  Builder builder;
  return Json::sax_parse(text, &builder) ? builder.take() : Json();
}

std::string serialize(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    throw UsageError("an argument or a file's name is not UTF-8");
  }
}

std::string display(const Json& value) {
  if (value.is_string()) return value;
  if (tag_of(value) == "time") return value.at("value");
  std::string text;
  write_inline(value, text);
  return text;
}

const Json& member(const Json& object, const char* key) {
  static const Json missing;
  return object.contains(key) ? object.at(key) : missing;
}

bool is_handle(const Json& value) { return tag_of(value) == "ref"; }

bool same_value(const Json& left, const Json& right) {
  if (left.is_array() && right.is_array()) return std::ranges::equal(left, right, same_value);
  if (!left.is_object() || !right.is_object()) return left == right;
  return left.size() == right.size() &&
         std::ranges::all_of(left.get_ref<const Json::object_t&>(), [&](const auto& entry) {
           return right.contains(entry.first) && same_value(entry.second, right.at(entry.first));
         });
}

}  // namespace koine::cli
