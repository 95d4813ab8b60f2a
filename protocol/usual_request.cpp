#include "protocol/usual_request.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "kobject/copier.h"
#include "protocol/json_reader.h"
#include "protocol/plain_letters.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

/// Each step is false where the text is not as it expects. Values are made in their final places, which start null.
class UsualScanner {
 public:
  /// The text ends with a closing brace, at which every loop over digits or blanks stops.
  explicit UsualScanner(std::string_view text) : next_(text.data()), last_(&text.back()) {}

  bool read_request(RpcRequest& request) {
    bool has_version = false;
    bool has_method = false;
    bool has_params = false;
    const auto read_member = [&] {
      if (take_key(R"("jsonrpc")")) return !std::exchange(has_version, true) && take(R"("2.0")");
      if (take_key(R"("id")")) return !request.id && read_id(request.id.emplace());
      if (take_key(R"("method")")) return !std::exchange(has_method, true) && read_method(request.method);
      return take_key(R"("params")") && !std::exchange(has_params, true) && read_params(request.named);
    };
    // The last brace is left, so that there is always a next letter.
    if (!take("{")) return false;
    do {
      if (!read_member()) return false;
    } while (take(","));
    return next_ == last_ && has_version && has_method;
  }

 private:
  static constexpr std::size_t usual_size = 6;
  static constexpr std::size_t deepest = 32;
  /// In letters.
  static constexpr std::ptrdiff_t cost_of_a_reader = 64;

  char peek() {
    while (*next_ <= ' ' && (*next_ == ' ' || *next_ == '\n' || *next_ == '\r' || *next_ == '\t')) ++next_;
    return *next_;
  }

  template <std::size_t Size>
  [[gnu::always_inline]] bool take(const char (&token)[Size]) {
    constexpr std::ptrdiff_t length = Size - 1;
    if (peek() != token[0] || last_ - next_ < length || std::memcmp(next_, token, length) != 0) return false;
    next_ += length;
    return true;
  }

  /// With no colon it goes back, so that nothing else is taken either.
  template <std::size_t Size>
  [[gnu::always_inline]] bool take_key(const char (&key)[Size]) {
    const char* const start = next_;
    if (take(key) && take(":")) return true;
    next_ = start;
    return false;
  }

  template <std::size_t Size, class ReadPart>
  bool read_parts(const char (&closing)[Size], const ReadPart& read_part) {
    if (take(closing)) return true;
    do {
      if (!read_part()) return false;
    } while (take(","));
    return take(closing);
  }

  /// Moves nowhere unless it is a string of plain letters in ASCII, which needs no check that it is UTF-8.
  bool read_plain_text(std::string_view& text) {
    if (peek() != '"') return false;
    const char* const end = skip_plain_letters<signed char>(next_ + 1, last_);
    if (*end != '"') return false;
    text = {next_ + 1, end};
    next_ = end + 1;
    return true;
  }

  bool read_method(std::string& method) {
    std::string_view name;
    if (!read_plain_text(name)) return false;
    method.append(name);
    return true;
  }

  bool read_id(Value& id) { return read_value(id, 0) && !id.is(Value::Type::boolean); }

  bool read_params(std::vector<Param>& params) {
    const std::size_t room = std::min(deepest, copy_limits().nesting);
    params.reserve(usual_size);
    return take("{") && read_parts("}", [&] {
             std::string_view name;
             return read_plain_text(name) && take(":") && read_value(params.emplace_back(name).json, room);
           });
  }

  /// `room` is how many lists and maps may yet be opened.
  bool read_value(Value& value, std::size_t room) {
    const char first = peek();
    if (first == '"') return read_text(value);
    if (first == '-' || is_digit(first)) return read_number(value);
    if (take("[")) return room > 0 && read_items((value = Value::list()).as_list().items, room - 1);
    if (take("{")) return room > 0 && read_entries((value = Value::map()).as_map().entries, room - 1);
    if (take("null")) return true;
    value = first == 't';
    return take("true") || take("false");
  }

  bool read_items(std::vector<Value>& items, std::size_t room) {
    return read_parts("]", [&] {
      if (items.empty()) items.reserve(usual_size);
      return read_value(items.emplace_back(), room);
    });
  }

  bool read_entries(std::vector<Entry>& entries, std::size_t room) {
    return read_parts("}", [&] {
      if (entries.empty()) entries.reserve(usual_size);
      auto& [key, value] = entries.emplace_back();
      return peek() == '"' && read_text(key) && take(":") && read_value(value, room);
    });
  }

  bool read_text(Value& value) {
    if (std::string_view text; read_plain_text(text)) {
      std::construct_at(&value, text);
      return true;
    }
    const char* const start = next_++;
    const char* const limit = start + std::min(last_ - start, allowance_);
    while (next_ < limit && *(next_ = skip_plain_letters<unsigned char>(next_, limit)) != '"')
      next_ += *next_ == '\\' ? 2 : 1;
    if (next_ >= limit) return false;
    value = read_json({start, ++next_});
    allowance_ = std::max<std::ptrdiff_t>(0, allowance_ - (next_ - start) - cost_of_a_reader);
    return true;
  }

  bool read_number(Value& value) {
    const char* const digits = *next_ == '-' ? next_ + 1 : next_;
    const char* end = digits;
    while (is_digit(*end)) ++end;
    if (end == digits || (*digits == '0' && end != digits + 1) || (*end == '.' && !is_digit(end[1]))) return false;
    return *end == '.' || *end == 'e' || *end == 'E' ? read_as<double>(value) : read_as<std::int64_t>(value);
  }

  template <class Number>
  bool read_as(Value& value) {
    Number number = 0;
    const auto [end, problem] = std::from_chars(next_, last_, number);
    next_ = end;
    value = number;
    return problem == std::errc{};
  }

  const char* next_;
  const char* const last_;
  /// For strings that go to the general reader one by one. Past it, that is the quicker for the whole request.
  std::ptrdiff_t allowance_ = 1024;
};

}  // namespace

bool read_usual_request(std::string_view text, RpcRequest& request) {
  // The general reader wastes no room on long lists.
  constexpr std::size_t longest = std::size_t{32} << 10U;
  try {
    return text.size() <= longest && text.ends_with('}') && UsualScanner(text).read_request(request);
  } catch (const UnreadableMessage&) {
    return false;
  }
}

}  // namespace koine
