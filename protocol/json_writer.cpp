#include "protocol/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "kobject/copier.h"
#include "kobject/registry/packing.h"
#include "kobject/text.h"
#include "protocol/plain_letters.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

using Type = Value::Type;

constexpr std::int64_t largest_safe_integer = (std::int64_t{1} << 53) - 1;

void append_integer(std::string& out, std::int64_t integer) {
  std::array<char, 24> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), integer).ptr - digits.data());
}

void append_escaped(std::string& out, std::string_view text) {
  const char* const end = std::to_address(text.end());
  for (const char* next = text.data();;) {
    const char* const special = skip_plain_letters<unsigned char>(next, end);
    out.append(next, static_cast<std::size_t>(special - next));
    if (special == end) return;
    const auto byte = static_cast<unsigned char>(*special);
    if (byte == '\n') {
      out += "\\n";
    } else if (byte < 0x20) {
      constexpr std::string_view hex = "0123456789abcdef";
      (out.append("\\u00") += hex[byte >> 4U]) += hex[byte & 15U];
    } else {
      (out += '\\') += *special;
    }
    next = special + 1;
  }
}

template <typename Items, typename WriteItem>
void write_each(std::string& out, std::string_view brackets, const Items& items, WriteItem write_item) {
  out += brackets.front();
  for (const auto& item : items) {
    if (&item != items.data()) out += ',';
    write_item(item);
  }
  out += brackets.back();
}

class ValueWriter {
 public:
  ValueWriter(std::string& out, const MintHandle& mint) : out_(out), mint_(mint) {}

  void write(const Value& value) {
    switch (value.type()) {
      case Type::integer:
        if (value.as_integer() < -largest_safe_integer || value.as_integer() > largest_safe_integer) {
          write_tagged("int", std::to_string(value.as_integer()));
        } else {
          append_integer(out_, value.as_integer());
        }
        break;
      case Type::big_integer:
        write_tagged("int", integer_text(value.as_big_integer()));
        break;
      case Type::real:
        if (std::isfinite(value.as_real())) {
          out_ += real_text(value.as_real());
        } else {
          write_tagged("float", real_text(value.as_real()));
        }
        break;
      case Type::string:
        write_text(value.as_string());
        break;
      case Type::bytes:
        check_room(value.as_bytes().size() / 3 * 4);
        out_ += R"({"$k":"bytes","value":")";
        append_base64(out_, value.as_bytes());
        out_ += "\"}";
        break;
      case Type::instant:
        write_instant(value.as_instant());
        break;
      case Type::list:
      case Type::map:
        write_container(value);
        break;
      case Type::object:
        write_handle(value.as_object());
        break;
      case Type::null:
      case Type::boolean:
        write_plain(out_, value);
        break;
    }
    check_room(0);
  }

 private:
  void check_room(std::size_t coming) const {
    if (out_.size() + coming > limit_) throw Error::past_limit("size of the result", limit_, "max-result-bytes");
  }

  void write_tagged(std::string_view tag, std::string_view text) {
    out_.append(R"({"$k":")").append(tag).append(R"(","value":")").append(text).append("\"}");
  }

  void write_text(const std::string& text) {
    check_room(text.size());
    if (has_lone_surrogate(text))
      throw Error(Fault::conversion, "a string holds a lone surrogate, which JSON text cannot carry");
    write_string(out_, text);
  }

  void write_instant(Instant instant) {
    const auto text = instant_text(instant);
    if (!text) throw Error(Fault::conversion, "an instant's year has more than six digits");
    write_tagged("time", *text);
  }

  void write_container(const Value& value) {
    if (value.is_back_reference()) throw Error(Fault::conversion, "a copied list or map contains itself");
    // A shared part may stand deeper here than where it was first copied.
    if (++depth_ > 4 * copy_limits().nesting)
      throw Error::past_limit("nesting of the result", copy_limits().nesting, "max-nesting");
    if (value.is(Type::list)) {
      write_each(out_, "[]", value.as_list().items, [this](const Value& item) { write(item); });
    } else if (is_json_object(value.as_map())) {
      write_each(out_, "{}", value.as_map().entries, [this](const Entry& entry) {
        write(entry.first);
        out_ += ':';
        write(entry.second);
      });
    } else {
      out_ += R"({"$k":"map","value":)";
      std::unordered_set<std::string> keys;
      write_each(out_, "[]", value.as_map().entries, [&](const Entry& entry) {
        const std::size_t start = (out_ += '[').size();
        write(entry.first);
        if (!keys.insert(out_.substr(start)).second)
          throw Error(Fault::conversion, "two keys of a map both become " + to_text(entry.first).substr(0, 200));
        out_ += ',';
        write(entry.second);
        out_ += ']';
      });
      out_ += '}';
    }
    --depth_;
  }

  void write_handle(const Ref& object) {
    write_plain(out_, Value::map({{"$k", "ref"},
                                  {"id", mint_(object)},
                                  {"kind", name_of(object->kind())},
                                  {"language", object->language()},
                                  {"type", object->type_name()}}));
  }

  std::string& out_;
  const MintHandle& mint_;
  std::size_t depth_ = 0;
  std::size_t limit_ = copy_limits().result_bytes;
};

}  // namespace

void write_value(std::string& out, const Value& value, const MintHandle& mint) { ValueWriter(out, mint).write(value); }

void write_plain(std::string& out, const Value& json) {
  switch (json.type()) {
    case Type::boolean:
      out += json.as_boolean() ? "true" : "false";
      break;
    case Type::integer:
      append_integer(out, json.as_integer());
      break;
    case Type::big_integer:
      out += integer_text(json.as_big_integer());
      break;
    case Type::real:
      out += real_text(json.as_real());
      break;
    case Type::string:
      write_string(out, scrub_utf8(json.as_string()));
      break;
    case Type::list:
      write_each(out, "[]", json.as_list().items, [&](const Value& item) { write_plain(out, item); });
      break;
    case Type::map:
      write_each(out, "{}", json.as_map().entries, [&](const Entry& entry) {
        write_plain(out, entry.first);
        out += ':';
        write_plain(out, entry.second);
      });
      break;
    default:
      if (const auto* parcel = packing::Parcel::in(json)) return write_plain(out, parcel->view().unpack());
      out += "null";
  }
}

void write_string(std::string& out, std::string_view text) {
  out += '"';
  append_escaped(out, text);
  out += '"';
}

bool is_json_object(const Map& map) {
  return std::ranges::all_of(
      map.entries, [](const Entry& entry) { return entry.first.is(Type::string) && entry.first.as_string() != "$k"; });
}

}  // namespace koine
