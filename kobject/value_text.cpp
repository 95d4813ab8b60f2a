#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "kobject/kobject.h"
#include "kobject/text.h"
#include "kobject/value.h"

namespace koine {
namespace {

/// Shared parts can make the text of a small value endless.
constexpr std::size_t longest_text = std::size_t{1} << 20U;

void append_hex(std::string& out, unsigned char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += digits[byte >> 4U];
  out += digits[byte & 15U];
}

void append_quoted(std::string& out, std::string_view text, bool binary) {
  out += '"';
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      out += "\\n";
    } else if (byte < 0x20 || (binary && byte >= 0x7f)) {
      out += "\\x";
      append_hex(out, byte);
    } else {
      if (letter == '"' || letter == '\\') out += '\\';
      out += letter;
    }
  }
  out += '"';
}

void append(std::string& out, const Value& value);

template <typename Items, typename AppendItem>
void append_each(std::string& out, const Items& items, AppendItem append_item) {
  for (const auto& item : items) {
    if (&item != items.data()) out += ", ";
    if (out.size() > longest_text) {
      out += "...";
      return;
    }
    append_item(item);
  }
}

void append(std::string& out, const Value& value) {
  using Type = Value::Type;
  if (value.is_back_reference()) {
    out += value.is(Type::list) ? "[...]" : "{...}";
    return;
  }
  switch (value.type()) {
    case Type::null:
      out += "null";
      break;
    case Type::boolean:
      out += value.as_boolean() ? "true" : "false";
      break;
    case Type::integer:
      out += std::to_string(value.as_integer());
      break;
    case Type::big_integer: {
      const BigInteger& number = value.as_big_integer();
      out += number.negative ? "-0x" : "0x";
      for (std::size_t at = number.magnitude.size(); at-- > 0;) append_hex(out, number.magnitude[at]);
      break;
    }
    case Type::real:
      out += real_text(value.as_real());
      break;
    case Type::string:
      append_quoted(out, scrub_utf8(value.as_string()), false);
      break;
    case Type::bytes:
      out += 'b';
      append_quoted(out, value.as_bytes(), true);
      break;
    case Type::instant:
      out += instant_text(value.as_instant()).value_or("<an instant out of range>");
      break;
    case Type::list:
      out += '[';
      append_each(out, value.as_list().items, [&](const Value& item) { append(out, item); });
      out += ']';
      break;
    case Type::map:
      out += '{';
      append_each(out, value.as_map().entries, [&](const Entry& entry) {
        append(out, entry.first);
        out += ": ";
        append(out, entry.second);
      });
      out += '}';
      break;
    case Type::object:
      out.append("<").append(value.as_object()->language()).append(" ").append(value.as_object()->type_name()) += '>';
      break;
  }
}

}  // namespace

std::string real_text(double real) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real < 0 ? "-Infinity" : "Infinity";
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), real).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::optional<std::string> instant_text(Instant instant) {
  const std::time_t seconds = instant.seconds;
  std::tm parts{};
  if (gmtime_r(&seconds, &parts) == nullptr) return std::nullopt;
  const long year = parts.tm_year + 1900L;
  if (std::abs(year) > 999'999) return std::nullopt;
  std::array<char, 64> buffer{};
  const int length = std::snprintf(
      buffer.data(), buffer.size(),
      year >= 0 && year <= 9999 ? "%04ld-%02d-%02dT%02d:%02d:%02d.%09u" : "%+07ld-%02d-%02dT%02d:%02d:%02d.%09u", year,
      parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, instant.nanoseconds);
  std::string text(buffer.data(), static_cast<std::size_t>(length));
  while (text.ends_with("000")) text.resize(text.size() - 3);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

std::string to_text(const Value& value) {
  std::string text;
  append(text, value);
  return text;
}

}  // namespace koine
