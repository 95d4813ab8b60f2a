#include "peer/encoding.h"

#include <algorithm>
#include <bit>

#include "kobject/copier.h"
#include "kobject/literal.h"

namespace koine::peer {
namespace {

using Type = Value::Type;

enum class Tag : std::uint8_t {
  null,
  no,
  yes,
  integer,
  positive,
  negative,
  real,
  string,
  bytes,
  instant,
  list,
  map,
  again,
  object,
  pinned,
  /// These two stand before a value.
  formed,
  with_members,
};

constexpr unsigned group_bits = 7;
constexpr unsigned more_groups = 1U << group_bits;
constexpr std::uint32_t nanoseconds_in_a_second = 1'000'000'000;

void check_depth(std::size_t depth) {
  // As deep as a copy between languages, inside the lists of a message.
  const std::size_t deepest = 4 * copy_limits().nesting + 8;
  if (depth > deepest) throw Error::past_limit("nesting of the data", deepest, "max-nesting, times 4");
}

/// One level of containers or causes, while it lives.
class Descent {
 public:
  explicit Descent(std::size_t& depth) : depth_(depth) { check_depth(++depth_); }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  std::size_t& depth_;
};

/// Small numbers of either sign stay short.
std::uint64_t folded(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? ~std::uint64_t{0} : 0);
}
std::int64_t unfolded(std::uint64_t number) { return static_cast<std::int64_t>((number >> 1U) ^ (0 - (number & 1U))); }

Value or_null(const std::optional<int>& number) { return number ? Value(*number) : Value(); }
std::optional<int> if_integer(const Value& value) {
  return value.is(Type::integer) ? std::optional(static_cast<int>(value.as_integer())) : std::nullopt;
}

}  // namespace

void Encoder::number(std::uint64_t number) {
  for (; number >= more_groups; number >>= group_bits) bytes.push_back(static_cast<char>(number | more_groups));
  bytes.push_back(static_cast<char>(number));
}

void Encoder::text(std::string_view text) {
  number(text.size());
  bytes.append(text);
}

void Encoder::object(const Ref&) { throw Error(Fault::conversion, "only plain data can go here"); }

bool Encoder::open(const void* container, bool repeated, std::size_t size, auto kind) {
  if (repeated) {
    if (const auto [known, is_new] = repeated_.emplace(container, repeated_.size()); !is_new) {
      tag(Tag::again);
      number(known->second);
      return false;
    }
  }
  tag(kind);
  number(repeated ? 1 : 0);
  number(size);
  return true;
}

void Encoder::value(const Value& value) {
  if (value.form() != Form::ordinary) {
    tag(Tag::formed);
    number(static_cast<std::uint64_t>(value.form()));
  }
  if (value.is(Type::list) && value.as_list().members && !repeated_.contains(&value.as_list())) {
    const Descent descent(depth_);
    tag(Tag::with_members);
    this->value(value.as_list().members);
  }
  switch (value.type()) {
    case Type::null:
      return tag(Tag::null);
    case Type::boolean:
      return tag(value.as_boolean() ? Tag::yes : Tag::no);
    case Type::integer:
      tag(Tag::integer);
      return number(folded(value.as_integer()));
    case Type::big_integer:
      tag(value.as_big_integer().negative ? Tag::negative : Tag::positive);
      return text(value.as_big_integer().magnitude);
    case Type::real:
      tag(Tag::real);
      return number(std::bit_cast<std::uint64_t>(value.as_real()));
    case Type::string:
      tag(Tag::string);
      return text(value.as_string());
    case Type::bytes:
      tag(Tag::bytes);
      return text(value.as_bytes());
    case Type::instant:
      tag(Tag::instant);
      number(folded(value.as_instant().seconds));
      return number(value.as_instant().nanoseconds);
    case Type::list:
      if (const List& list = value.as_list(); open(&list, list.repeated, list.items.size(), Tag::list)) {
        const Descent descent(depth_);
        for (const Value& item : list.items) this->value(item);
      }
      return;
    case Type::map:
      if (const Map& map = value.as_map(); open(&map, map.repeated, map.entries.size(), Tag::map)) {
        const Descent descent(depth_);
        for (const auto& [key, item] : map.entries) {
          this->value(key);
          this->value(item);
        }
      }
      return;
    case Type::object:
      tag(value.is_pinned() ? Tag::pinned : Tag::object);
      return object(value.as_object());
  }
}

void Encoder::error(const ErrorDetail& detail) {
  number(static_cast<std::uint64_t>(detail.fault));
  for (const std::string* part : {&detail.message, &detail.language, &detail.type}) text(*part);
  number(detail.stack.size());
  for (const Frame& frame : detail.stack) {
    text(frame.language);
    text(frame.file);
    number(folded(frame.line));
    text(frame.function);
  }
  value(detail.thrown);
  number(detail.incomplete ? 1 : 0);
  number(folded(detail.exit_status));
  number(detail.process_end ? 1 : 0);
  if (detail.process_end) {
    text(detail.process_end->reason);
    value(or_null(detail.process_end->signal));
    value(or_null(detail.process_end->status));
  }
  number(detail.may_have_happened ? 1 : 0);
  if (detail.may_have_happened) number(*detail.may_have_happened ? 1 : 0);
  number(detail.cause ? 1 : 0);
  if (!detail.cause) return;
  const Descent descent(depth_);
  error(*detail.cause);
}

void Decoder::malformed() { throw Error(Fault::invalid, "the other process sent a malformed message"); }

Ref Decoder::object() { malformed(); }

std::string_view Decoder::take(std::size_t size) {
  if (size > rest_.size()) malformed();
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::uint64_t Decoder::number() {
  std::uint64_t read = 0;
  for (unsigned shift = 0; shift < 64; shift += group_bits) {
    const auto group = static_cast<unsigned char>(take(1).front());
    read |= std::uint64_t{group & (more_groups - 1)} << shift;
    if (group < more_groups) return read;
  }
  malformed();
}

std::size_t Decoder::count() {
  const std::uint64_t read = number();
  if (read > rest_.size()) malformed();
  return read;
}

void Decoder::charge(std::size_t bytes) {
  weight_ += bytes;
  if (heaviest_ && weight_ > *heaviest_) {
    throw Error::past_limit("size of what comes from a sandbox", *heaviest_, "max-result-bytes");
  }
}

std::string_view Decoder::text() {
  const std::string_view read = take(number());
  charge(read.size());
  return read;
}

Value Decoder::container(Value empty) {
  const Descent descent(depth_);
  const bool repeated = up_to(true);
  const std::size_t index = repeated_.size();
  const std::size_t weight_before = weight_;
  const std::size_t reach_before = std::exchange(reach_, depth_);
  charge(sizeof(List));
  if (repeated) repeated_.push_back({.container = empty, .open = true});
  (empty.is(Type::list) ? empty.as_list().repeated : empty.as_map().repeated) = repeated;
  for (std::size_t left = count(); left > 0; --left) {
    Value first = value();
    if (empty.is(Type::list)) {
      empty.as_list().items.push_back(std::move(first));
    } else {
      empty.as_map().entries.emplace_back(std::move(first), value());
    }
  }
  if (repeated) {
    repeated_[index] = {
        .container = empty, .open = false, .weight = weight_ - weight_before, .height = reach_ - depth_ + 1};
  }
  reach_ = std::max(reach_, reach_before);
  return empty;
}

Value Decoder::again() {
  const std::uint64_t index = number();
  if (index >= repeated_.size()) malformed();
  const Repeated& known = repeated_[index];
  if (!heaviest_) return known.open ? Value::back_reference(known.container) : known.container;
  if (known.open) throw Error(Fault::limit, "data that holds a cycle cannot leave a sandbox");
  charge(known.weight);
  reach_ = std::max(reach_, depth_ + known.height);
  check_depth(reach_);
  return known.container;
}

Value Decoder::value() {
  charge(sizeof(Value));
  switch (const Tag tag = up_to(Tag::with_members)) {
    case Tag::null:
      return {};
    case Tag::no:
    case Tag::yes:
      return tag == Tag::yes;
    case Tag::integer:
      return unfolded(number());
    case Tag::positive:
    case Tag::negative:
      return Value::integer(tag == Tag::negative, std::string(text()));
    case Tag::real:
      return std::bit_cast<double>(number());
    case Tag::string:
      return text();
    case Tag::bytes:
      return Bytes{std::string(text())};
    case Tag::instant:
      return Instant{.seconds = unfolded(number()), .nanoseconds = up_to(nanoseconds_in_a_second - 1)};
    case Tag::list:
      return container(Value::list());
    case Tag::map:
      return container(Value::map());
    case Tag::again:
      return again();
    case Tag::object:
      return object();
    case Tag::pinned:
      return Value::pinned(object());
    case Tag::formed: {
      const Descent descent(depth_);
      const Form form = up_to(Form::undefined);
      const Value plain = value();
      if (!fits(form, plain)) malformed();
      return plain.in_form(form);
    }
    case Tag::with_members: {
      const Descent descent(depth_);
      const Value members = value();
      if (up_to(Tag::list) != Tag::list) malformed();
      Value list = container(Value::list());
      const auto is_named = [](const Entry& entry) { return entry.first.is(Type::string); };
      if (!members.is(Type::map) || !std::ranges::all_of(members.as_map().entries, is_named)) malformed();
      list.as_list().members = std::make_shared<Map>(members.as_map());
      return list;
    }
  }
  malformed();
}

ErrorDetail Decoder::error() {
  ErrorDetail detail{.fault = up_to(last_fault)};
  for (std::string* part : {&detail.message, &detail.language, &detail.type}) *part = text();
  for (std::size_t left = count(); left > 0; --left) {
    charge(sizeof(Frame));
    detail.stack.push_back({.language = std::string(text()),
                            .file = std::string(text()),
                            .line = static_cast<int>(unfolded(number())),
                            .function = std::string(text())});
  }
  detail.thrown = value();
  detail.incomplete = up_to(true);
  detail.exit_status = static_cast<int>(unfolded(number()));
  if (up_to(true)) {
    detail.process_end = std::make_shared<const ProcessEnd>(
        ProcessEnd{.reason = std::string(text()), .signal = if_integer(value()), .status = if_integer(value())});
  }
  // Only the daemon knows of the end of a process.
  if (heaviest_) detail.process_end = nullptr;
  if (up_to(true)) detail.may_have_happened = up_to(true);
  if (up_to(true)) {
    const Descent descent(depth_);
    detail.cause = std::make_shared<const ErrorDetail>(error());
  }
  return detail;
}

std::size_t weight_of(const Value& value) {
  std::size_t weight = sizeof(Value);
  if (value.is(Type::string)) return weight + value.as_string().size();
  if (value.is(Type::bytes)) return weight + value.as_bytes().size();
  if (value.is(Type::big_integer)) return weight + value.as_big_integer().magnitude.size();
  if (value.is(Type::list)) {
    for (const Value& item : value.as_list().items) weight += weight_of(item);
  } else if (value.is(Type::map)) {
    for (const auto& [key, item] : value.as_map().entries) weight += weight_of(key) + weight_of(item);
  }
  return weight;
}

std::string encode_plain(const Value& value) {
  Encoder encoder;
  encoder.value(value);
  return std::move(encoder.bytes);
}

Value decode_plain(std::string_view bytes) {
  Decoder decoder(bytes);
  Value value = decoder.value();
  if (!decoder.at_end()) Decoder::malformed();
  return value;
}

}  // namespace koine::peer
