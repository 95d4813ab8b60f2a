#include "protocol/json_reader.h"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <charconv>
#include <iterator>
#include <limits>
#include <optional>

#include "kobject/copier.h"
#include "kobject/registry/packing.h"
#include "kobject/text.h"
#include "protocol/scalars.h"

namespace koine {
namespace {

using Problem = boost::system::error_code;
using Text = boost::json::string_view;

struct Refused final : KObject {
  explicit Refused(Error reason) : KObject("koine", "refused", {}), reason(std::move(reason)) {}
  Error reason;
};

Value read_number(std::string_view text) {
  std::int64_t integer = 0;
  const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (problem == std::errc{} && stop == text.data() + text.size()) return integer;
  try {
    if (text.find_first_of(".eE") == std::string_view::npos) return *read_integer(text);
    double real = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), real).ec == std::errc{}) return real;
    throw Error(Fault::conversion,
                "the number " + std::string(text.substr(0, 40)) + " is outside the range of a float");
  } catch (const Error& reason) {
    return refused(reason);
  }
}

bool is_usual_id(const Value& id) { return id.is(Value::Type::integer) || id.is(Value::Type::string); }

/// Packs one list or map as it is read.
class ParcelWriter {
 public:
  /// Thrown at what `decode` must see, or cannot be packed: a tag, a repeated key, a huge number, or too much depth.
  struct Unfit : std::exception {};

  [[nodiscard]] bool is_open() const { return !open_.empty(); }

  void begin(Kind kind) {
    if (open_.size() >= copy_limits().nesting) throw Unfit();
    open_.push_back(packing::begin_container(bytes_, kind));
  }
  void add(const Value& scalar) {
    if (packing::scalar_size(scalar) == 0) throw Unfit();
    packing::append_scalar(bytes_, scalar);
  }
  void add_key(std::string key) {
    if (key == "$k") throw Unfit();
    keys_.push_back(bytes_.size());
    add(std::move(key));
  }
  void end(std::size_t key_count) {
    const auto own_keys = keys_.end() - static_cast<std::ptrdiff_t>(key_count);
    const auto key_at = [this](std::size_t start) { return packing::View(&bytes_[start]).bytes(); };
    std::ranges::sort(own_keys, keys_.end(), {}, key_at);
    if (std::ranges::adjacent_find(own_keys, keys_.end(), {}, key_at) != keys_.end()) throw Unfit();
    keys_.erase(own_keys, keys_.end());
    if (bytes_.size() > std::numeric_limits<std::uint32_t>::max()) throw Unfit();
    packing::end_container(bytes_, open_.back());
    open_.pop_back();
  }
  Value finish() { return std::make_shared<packing::Parcel>(std::exchange(bytes_, {})); }

 private:
  std::string bytes_;
  std::vector<std::size_t> open_;
  /// Where the keys of the open maps start.
  std::vector<std::size_t> keys_;
};

/// Boost.JSON's handler. Finished values wait on a stack until their container ends.
struct Builder {
  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_string_size = -1;
  static constexpr std::size_t max_key_size = -1;

  std::vector<Value> stack;
  std::string part;
  std::size_t depth = 0;
  /// The outermost object's own keys and values are the first so many on the stack.
  std::size_t envelope_size = 0;
  bool is_object = false;
  /// Set where the message's `params.value` is to be packed.
  ParcelWriter* parcel = nullptr;
  std::size_t parcels_made = 0;

  [[nodiscard]] bool is_packing() const { return parcel != nullptr && parcel->is_open(); }
  [[nodiscard]] bool is_at_value_param() const {
    return is_object && depth == 2 && stack[envelope_size - 1] == "params" && (stack.size() - envelope_size) % 2 == 1 &&
           stack.back() == "value";
  }
  bool begin(Kind kind) {
    if (parcel != nullptr && (parcel->is_open() || is_at_value_param())) parcel->begin(kind);
    ++depth;
    return true;
  }
  bool end_packed(std::size_t key_count) {
    parcel->end(key_count);
    --depth;
    if (parcel->is_open()) return true;
    ++parcels_made;
    return push(parcel->finish());
  }

  template <class Given>
  bool push(Given&& value) {
    if (is_packing()) {
      parcel->add(std::forward<Given>(value));
      return true;
    }
    stack.emplace_back(std::forward<Given>(value));
    if (depth == 1) envelope_size = stack.size();
    return true;
  }
  bool push_text(Text last) { return part.empty() ? push(std::string_view(last)) : push(finish(last)); }
  bool keep(Text text) {
    part.append(text);
    return true;
  }
  std::string finish(Text last) {
    return part.empty() ? std::string(last) : std::move(std::exchange(part, {}).append(last));
  }

  bool on_object_begin(Problem&) {
    if (depth == 0) is_object = true;
    return begin(Kind::map);
  }
  bool on_object_end(std::size_t size, Problem&) {
    if (is_packing()) return end_packed(size);
    std::vector<Entry> entries;
    entries.reserve(size);
    const std::size_t first = stack.size() - (2 * size);
    for (std::size_t at = first; at < stack.size(); at += 2)
      entries.emplace_back(std::move(stack[at]), std::move(stack[at + 1]));
    stack.resize(first);
    --depth;
    return push(Value::map(std::move(entries)));
  }
  bool on_array_begin(Problem&) { return begin(Kind::list); }
  bool on_array_end(std::size_t size, Problem&) {
    if (is_packing()) return end_packed(0);
    const auto first = stack.end() - static_cast<std::ptrdiff_t>(size);
    std::vector<Value> items(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
    stack.erase(first, stack.end());
    --depth;
    return push(Value::list(std::move(items)));
  }
  bool on_key_part(Text text, std::size_t, Problem&) { return keep(text); }
  bool on_key(Text text, std::size_t, Problem&) {
    if (!is_packing()) return push_text(text);
    parcel->add_key(finish(text));
    return true;
  }
  bool on_string_part(Text text, std::size_t, Problem&) { return keep(text); }
  bool on_string(Text text, std::size_t, Problem&) { return push_text(text); }
  bool on_number_part(Text text, Problem&) { return keep(text); }
  // With its precision off the parser computes no number, so each is read from its text.
  bool on_int64(std::int64_t, Text text, Problem&) { return push(read_number(finish(text))); }
  bool on_uint64(std::uint64_t, Text text, Problem&) { return push(read_number(finish(text))); }
  bool on_double(double, Text text, Problem&) { return push(read_number(finish(text))); }
  bool on_bool(bool boolean, Problem&) { return push(boolean); }
  bool on_null(Problem&) { return push(Value()); }
  static bool on_document_begin(Problem&) { return true; }
  static bool on_document_end(Problem&) { return true; }
  static bool on_comment_part(Text, Problem&) { return true; }
  static bool on_comment(Text, Problem&) { return true; }

  [[nodiscard]] Value id_so_far() const {
    for (std::size_t at = 0; is_object && at + 1 < envelope_size; at += 2) {
      const Value& id = stack[at + 1];
      if (stack[at] == "id" && is_usual_id(id)) return id;
    }
    return {};
  }
};

boost::json::parse_options parser_options(bool replace_lone_surrogates) {
  boost::json::parse_options options;
  // A tagged map spends three levels of JSON on one of data, and the envelope needs a few. `decode` holds the exact
  // limit.
  options.max_depth = (3 * copy_limits().nesting) + 8;
  options.numbers = boost::json::number_precision::none;
  options.allow_invalid_utf16 = replace_lone_surrogates;
  return options;
}

Value parse(std::string_view text, bool replace_lone_surrogates) {
  boost::json::basic_parser<Builder> parser(parser_options(replace_lone_surrogates));
  parser.handler().stack.reserve(16);

  Problem problem;
  const std::size_t used = parser.write_some(false, text.data(), text.size(), problem);
  if (problem == boost::json::error::too_deep) {
    throw UnreadableMessage(RpcError(Error::past_limit("nesting of the message", copy_limits().nesting, "max-nesting")),
                            parser.handler().id_so_far());
  }
  if (problem && !replace_lone_surrogates && text.find("\\u") != std::string_view::npos) {
    // If this reads, then a lone surrogate was the only fault.
    parse(text, true);
    throw UnreadableMessage({Code::not_convertible, "a string holds a lone surrogate, which is no Unicode text"}, {});
  }
  if (!problem && used < text.size()) problem = boost::json::error::extra_data;
  if (problem) {
    const std::string cause = scrub_utf8(text) == text ? problem.message() : "invalid UTF-8";
    throw UnreadableMessage({Code::parse_error, "not JSON: " + cause + " near byte " + std::to_string(used)}, {});
  }
  return std::move(parser.handler().stack.back());
}

bool is_set_of_parcel(const Map& request) {
  const Value* method = request.find("method");
  const Value* params = request.find("params");
  if (method == nullptr || *method != "set" || params == nullptr || !params->is(Value::Type::map)) return false;
  const Value* value = params->as_map().find("value");
  return value != nullptr && packing::Parcel::in(*value) != nullptr;
}

/// Empty where the text must be read in the ordinary way, which also tells what is wrong with it.
std::optional<Value> parse_with_parcel(std::string_view text) {
  ParcelWriter parcel;
  boost::json::basic_parser<Builder> parser(parser_options(false));
  Builder& builder = parser.handler();
  builder.parcel = &parcel;
  try {
    Problem problem;
    if (parser.write_some(false, text.data(), text.size(), problem) < text.size() || problem) return std::nullopt;
  } catch (const ParcelWriter::Unfit&) {
    return std::nullopt;
  }
  Value& json = builder.stack.back();
  if (builder.parcels_made == 0 || (builder.parcels_made == 1 && is_set_of_parcel(json.as_map())))
    return std::move(json);
  return std::nullopt;
}

}  // namespace

Value read_json(std::string_view text, LoneSurrogates lone) {
  return parse(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text, lone == LoneSurrogates::replace);
}

Value read_request_json(std::string_view text) {
  constexpr std::size_t worth_packing = std::size_t{64} << 10U;
  auto json = text.size() >= worth_packing ? parse_with_parcel(text) : std::nullopt;
  return json ? std::move(*json) : read_json(text);
}

Value refused(const Error& reason) { return std::make_shared<Refused>(reason); }

void check_refused(const Value& json) {
  if (!json.is(Value::Type::object)) return;
  if (const auto* part = dynamic_cast<const Refused*>(json.as_object().get())) throw Error(part->reason);
}

}  // namespace koine
