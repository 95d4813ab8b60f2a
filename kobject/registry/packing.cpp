#include "kobject/registry/packing.h"

#include <array>
#include <cstring>
#include <utility>

namespace koine::packing {
namespace {

using Type = Value::Type;
using Length = std::uint32_t;

/// The first byte of a value.
enum Tag : std::uint8_t {
  null_tag,
  false_tag,
  true_tag,
  int32_tag,
  int64_tag,
  real_tag,
  instant_tag,
  // A Length follows each of these four, and then so many bytes.
  string_tag,
  bytes_tag,
  list_tag,
  map_tag,
  /// Plus the integer.
  small_integer_tag,
  /// Plus the number of bytes that follow.
  short_string_tag = 128,
};

constexpr std::array<std::size_t, string_tag> fixed_sizes{1, 1, 1, 5, 9, 9, 13};
constexpr std::size_t header_size = 1 + sizeof(Length);
constexpr std::size_t longest_short_string = 127;

template <class Number>
Number load(const char* from) {
  Number number{};
  std::memcpy(&number, from, sizeof number);
  return number;
}

template <class Number>
void store(char* out, Number number) {
  std::memcpy(out, &number, sizeof number);
}

std::uint8_t tag_of(std::int64_t integer) {
  if (integer >= 0 && integer < short_string_tag - small_integer_tag) {
    return static_cast<std::uint8_t>(small_integer_tag + integer);
  }
  return std::in_range<std::int32_t>(integer) ? int32_tag : int64_tag;
}

void write_with_length(char* out, std::uint8_t tag, std::string_view body) {
  store(out, tag);
  store(out + 1, static_cast<Length>(body.size()));
  body.copy(out + header_size, body.size());
}

}  // namespace

std::size_t scalar_size(const Value& value) {
  switch (value.type()) {
    case Type::null:
    case Type::boolean:
      return 1;
    case Type::integer: {
      const std::uint8_t tag = tag_of(value.as_integer());
      return tag < small_integer_tag ? fixed_sizes.at(tag) : 1;
    }
    case Type::real:
      return fixed_sizes[real_tag];
    case Type::instant:
      return fixed_sizes[instant_tag];
    case Type::string:
      return value.as_string().size() + (value.as_string().size() <= longest_short_string ? 1 : header_size);
    case Type::bytes:
      return header_size + value.as_bytes().size();
    default:
      return 0;
  }
}

void write_scalar(char* out, const Value& value) {
  switch (value.type()) {
    case Type::boolean:
      return store(out, value.as_boolean() ? true_tag : false_tag);
    case Type::integer: {
      const std::uint8_t tag = tag_of(value.as_integer());
      if (tag == int32_tag) store(out + 1, static_cast<std::int32_t>(value.as_integer()));
      if (tag == int64_tag) store(out + 1, value.as_integer());
      return store(out, tag);
    }
    case Type::real:
      store(out, real_tag);
      return store(out + 1, value.as_real());
    case Type::instant:
      store(out, instant_tag);
      store(out + 1, value.as_instant().seconds);
      return store(out + 1 + sizeof(std::int64_t), value.as_instant().nanoseconds);
    case Type::string: {
      const std::string& text = value.as_string();
      if (text.size() > longest_short_string) return write_with_length(out, string_tag, text);
      text.copy(out + 1, text.size());
      return store(out, static_cast<std::uint8_t>(short_string_tag + text.size()));
    }
    case Type::bytes:
      return write_with_length(out, bytes_tag, value.as_bytes());
    default:
      return store(out, null_tag);
  }
}

std::size_t data_size(const Value& value) {
  std::size_t size = header_size;
  const auto add = [&](std::size_t part) { size = size != 0 && part != 0 ? size + part : 0; };
  if (value.is(Type::list)) {
    for (const Value& item : value.as_list().items) add(data_size(item));
  } else if (value.is(Type::map)) {
    for (const auto& [key, item] : value.as_map().entries) {
      add(scalar_size(key));
      add(data_size(item));
    }
  } else {
    return scalar_size(value);
  }
  return size;
}

char* write_data(char* out, const Value& value) {
  if (!value.is(Type::list) && !value.is(Type::map)) {
    write_scalar(out, value);
    return out + View(out).bytes().size();
  }
  char* end = out + header_size;
  if (value.is(Type::list)) {
    for (const Value& item : value.as_list().items) end = write_data(end, item);
  } else {
    for (const auto& [key, item] : value.as_map().entries) end = write_data(write_data(end, key), item);
  }
  store(out, value.is(Type::list) ? list_tag : map_tag);
  store(out + 1, static_cast<Length>(end - out - header_size));
  return end;
}

void append_scalar(std::string& out, const Value& value) {
  const std::size_t start = out.size();
  out.resize(start + scalar_size(value));
  write_scalar(&out[start], value);
}

std::size_t begin_container(std::string& out, Kind kind) {
  out += static_cast<char>(kind == Kind::list ? list_tag : map_tag);
  return out.append(sizeof(Length), '\0').size();
}

void end_container(std::string& out, std::size_t begun) {
  store(&out[begun - sizeof(Length)], static_cast<Length>(out.size() - begun));
}

std::string_view View::bytes() const {
  if (tag() >= short_string_tag) return {start_, std::size_t{1} + tag() - short_string_tag};
  if (tag() >= small_integer_tag) return {start_, 1};
  return {start_, tag() < string_tag ? fixed_sizes.at(tag()) : header_size + load<Length>(start_ + 1)};
}

/// Of a string or bytes.
std::string_view View::body() const { return bytes().substr(tag() >= short_string_tag ? 1 : header_size); }

bool View::is_container() const { return tag() == list_tag || tag() == map_tag; }

bool View::is_string(std::string_view text) const {
  return (tag() >= short_string_tag || tag() == string_tag) && body() == text;
}

Value View::unpack() const {
  switch (tag()) {
    case null_tag:
      return {};
    case false_tag:
    case true_tag:
      return tag() == true_tag;
    case int32_tag:
      return load<std::int32_t>(start_ + 1);
    case int64_tag:
      return load<std::int64_t>(start_ + 1);
    case real_tag:
      return load<double>(start_ + 1);
    case instant_tag:
      return Instant{.seconds = load<std::int64_t>(start_ + 1),
                     .nanoseconds = load<std::uint32_t>(start_ + 1 + sizeof(std::int64_t))};
    case string_tag:
      return body();
    case bytes_tag:
      return Bytes{std::string(body())};
    case list_tag: {
      std::vector<Value> items;
      items.reserve(length());
      for (View item = first_part(), end = next(); item != end; item = item.next()) items.push_back(item.unpack());
      return Value::list(std::move(items));
    }
    case map_tag: {
      std::vector<Entry> entries;
      entries.reserve(length());
      for (View key = first_part(), end = next(); key != end; key = key.next().next()) {
        entries.emplace_back(key.unpack(), key.next().unpack());
      }
      return Value::map(std::move(entries));
    }
    default:
      return tag() >= short_string_tag ? Value(body()) : Value(tag() - small_integer_tag);
  }
}

[[gnu::flatten]] Weight View::weight() const {
  Weight weight;
  // A container's parts follow its header, so one pass meets them all.
  for (View part = *this, end = next(); part != end; part = part.is_container() ? part.first_part() : part.next()) {
    ++weight.values;
    if (part.is_container()) ++weight.containers;
    if (part.tag() >= short_string_tag || part.tag() == string_tag || part.tag() == bytes_tag)
      weight.payload += part.body().size();
  }
  return weight;
}

Kind View::kind() const { return tag() == list_tag ? Kind::list : Kind::map; }

[[gnu::flatten]] std::size_t View::length() const {
  std::size_t parts = 0;
  for (View part = first_part(), end = next(); part != end; part = part.next()) ++parts;
  return tag() == list_tag ? parts : parts / 2;
}

View View::first_part() const { return View(start_ + header_size); }

const Parcel* Parcel::in(const Value& value) {
  return value.is(Type::object) ? dynamic_cast<const Parcel*>(value.as_object().get()) : nullptr;
}

}  // namespace koine::packing
