#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "kobject/name.h"

namespace koine {

class KObject;
class Value;
struct List;
struct Map;

/// May be dropped on any thread and under any lock: no KObject's destructor waits.
using Ref = std::shared_ptr<KObject>;
using Entry = std::pair<Value, Value>;

/// An integer outside the range of int64_t. The magnitude is little-endian bytes, the last not zero.
struct BigInteger {
  bool negative = false;
  std::string magnitude;
  bool operator==(const BigInteger&) const = default;
};

struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

/// Time since 1970 in UTC. `nanoseconds` is below 10^9 and counts forward, also before 1970.
struct Instant {
  std::int64_t seconds = 0;
  std::uint32_t nanoseconds = 0;
  bool operator==(const Instant&) const = default;
};

/// What a value becomes in a language that tells such things apart. Any other reader ignores it.
enum class Form : std::uint8_t {
  ordinary,
  /// Of a list.
  tuple,
  /// Of a list [start, stop, step], in Python's sense.
  slice,
  /// Of a string.
  symbol,
  /// Of null.
  undefined,
};

/// What passes between languages: a scalar, a copy of plain data, or a live object.
/// Strings are WTF-8, that is UTF-8 which may also hold lone surrogates.
/// Copies of a Value share their list or map, which nobody edits once it has been handed on.
class Value {
 public:
  enum class Type : std::uint8_t {
    null,
    boolean,
    integer,
    big_integer,
    real,
    string,
    bytes,
    instant,
    list,
    map,
    object
  };

  Value() : word_(0) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Value(Integer integer) : word_(static_cast<std::int64_t>(integer)), tag_{.type = Type::integer} {}
  template <std::same_as<bool> Bool>
  Value(Bool boolean) : word_(boolean ? 1 : 0), tag_{.type = Type::boolean} {}
  Value(double real) : word_(std::bit_cast<std::int64_t>(real)), tag_{.type = Type::real} {}
  Value(std::string text) : text_(std::move(text)), tag_{.type = Type::string, .member = Member::text} {}
  Value(std::string_view text) : text_(text), tag_{.type = Type::string, .member = Member::text} {}
  Value(const char* text) : Value(std::string_view(text)) {}
  /// A string like any other, which costs no more than a number to make, copy and destroy.
  Value(const Name& name) : word_(std::bit_cast<std::int64_t>(&name)), tag_{.type = Type::string} {}
  Value(Bytes bytes) : text_(std::move(bytes.data)), tag_{.type = Type::bytes, .member = Member::text} {}
  Value(Instant instant) : word_(instant.seconds), tag_{.type = Type::instant, .nanoseconds = instant.nanoseconds} {}
  Value(std::shared_ptr<List> list) : Value(Type::list, std::move(list)) {}
  Value(std::shared_ptr<Map> map) : Value(Type::map, std::move(map)) {}
  template <std::convertible_to<Ref> Pointer>
  Value(Pointer object) : object_(std::move(object)), tag_{.type = Type::object, .member = Member::object} {}

  Value(const Value& other) : tag_(other.tag_) { other.owns_memory() ? copy_member(other) : void(word_ = other.word_); }
  Value(Value&& other) noexcept { take(other); }
  Value& operator=(const Value& other) {
    if (this != &other) *this = Value(other);
    return *this;
  }
  Value& operator=(Value&& other) noexcept {
    owns_memory() ? replace_with(other) : take(other);
    return *this;
  }
  ~Value() {
    if (owns_memory()) destroy_member();
  }

  /// Trims the magnitude, and gives an ordinary integer where one fits.
  static Value integer(bool negative, std::string magnitude);
  /// A string, as a Name if it can have one.
  static Value named(std::string_view text) {
    const Name* const name = Name::of(text);
    return name != nullptr ? Value(*name) : Value(text);
  }
  static Value list(std::vector<Value> items = {});
  static Value map(std::vector<Entry> entries = {});
  /// An object that stays live even where lists and maps are copied, as `koine.ref` asks.
  static Value pinned(Ref object);
  /// A list or map as seen from inside itself. It owns nothing, so a cycle does not leak.
  static Value back_reference(const Value& container);

  /// Only a literal (`kobject/literal.h`), a tagged value or several keys give a value a form. Equality ignores it.
  [[nodiscard]] Value in_form(Form form) const {
    Value formed = *this;
    formed.tag_.form = form;
    return formed;
  }
  [[nodiscard]] Form form() const { return tag_.form; }

  [[nodiscard]] Type type() const { return tag_.type; }
  [[nodiscard]] bool is(Type wanted) const { return type() == wanted; }
  [[nodiscard]] bool is_null() const { return is(Type::null); }
  [[nodiscard]] bool is_pinned() const { return tag_.pinned; }
  [[nodiscard]] bool is_back_reference() const { return tag_.member == Member::outer; }
  /// Null for any value that was not made from one.
  [[nodiscard]] const Name* name() const { return is(Type::string) && !owns_memory() ? held_name() : nullptr; }

  // Each of these expects its own type, and throws `std::bad_variant_access` for another.
  [[nodiscard]] bool as_boolean() const { return as(Type::boolean).word_ != 0; }
  [[nodiscard]] std::int64_t as_integer() const { return as(Type::integer).word_; }
  [[nodiscard]] const BigInteger& as_big_integer() const { return *static_cast<BigInteger*>(held(Type::big_integer)); }
  [[nodiscard]] double as_real() const { return std::bit_cast<double>(as(Type::real).word_); }
  [[nodiscard]] const std::string& as_string() const {
    return as(Type::string).owns_memory() ? text_ : held_name()->text;
  }
  [[nodiscard]] const std::string& as_bytes() const { return as(Type::bytes).text_; }
  [[nodiscard]] Instant as_instant() const { return {as(Type::instant).word_, tag_.nanoseconds}; }
  [[nodiscard]] List& as_list() const { return *static_cast<List*>(held(Type::list)); }
  [[nodiscard]] Map& as_map() const { return *static_cast<Map*>(held(Type::map)); }
  [[nodiscard]] const Ref& as_object() const { return as(Type::object).object_; }

  /// Exact and structural: 1 is not 1.0, NaN is NaN, key order counts, and objects go by identity.
  bool operator==(const Value& other) const;

 private:
  /// Which member of the union lives. A `std::variant` would visit it even to move or destroy a number.
  enum class Member : std::uint8_t { word, text, shared, outer, object };

  struct alignas(std::int64_t) Tag {
    Type type = Type::null;
    Member member = Member::word;
    Form form = Form::ordinary;
    bool pinned = false;
    std::uint32_t nanoseconds = 0;
  };

  Value(Type type, std::shared_ptr<void> shared)
      : shared_(std::move(shared)), tag_{.type = type, .member = Member::shared} {}

  [[nodiscard]] bool owns_memory() const { return tag_.member != Member::word; }
  [[nodiscard]] const Value& as(Type wanted) const {
    if (!is(wanted)) refuse_type();
    return *this;
  }
  [[nodiscard]] void* held(Type wanted) const { return as(wanted).is_back_reference() ? follow() : shared_.get(); }
  [[nodiscard]] void* follow() const;
  [[nodiscard]] const Name* held_name() const { return std::bit_cast<const Name*>(word_); }
  [[noreturn]] static void refuse_type();

  /// Expects no member that needs destroying. Where `other` had one, it is left null.
  void take(Value& other) noexcept {
    tag_ = other.tag_;
    other.owns_memory() ? take_member(other) : void(word_ = other.word_);
  }

  // Not inlined, which keeps the many callers small, and not in the library, whose calls cost more.
  [[gnu::noinline]] void copy_member(const Value& other) {
    with_member([&](auto member) { std::construct_at(&(this->*member), other.*member); });
  }
  [[gnu::noinline]] void take_member(Value& other) noexcept {
    with_member([&](auto member) {
      std::construct_at(&(this->*member), std::move(other.*member));
      std::destroy_at(&(other.*member));
    });
    other.word_ = 0;
    other.tag_ = {};
  }
  [[gnu::noinline]] void destroy_member() noexcept {
    with_member([&](auto member) { std::destroy_at(&(this->*member)); });
  }
  [[gnu::noinline]] void replace_with(Value& other) noexcept {
    // `other` may be this one, or a part of it.
    Value next(std::move(other));
    if (owns_memory()) destroy_member();
    take(next);
  }

  template <class Visit>
  [[gnu::always_inline]] void with_member(const Visit& visit) const {
    if (tag_.member == Member::text) return visit(&Value::text_);
    if (tag_.member == Member::shared) return visit(&Value::shared_);
    tag_.member == Member::object ? visit(&Value::object_) : visit(&Value::outer_);
  }

  union {
    std::int64_t word_;
    std::string text_;
    /// A big integer, a list or a map.
    std::shared_ptr<void> shared_;
    /// The list or map of a back reference.
    std::weak_ptr<void> outer_;
    Ref object_;
  };
  Tag tag_;
};

struct List {
  std::vector<Value> items;
  /// Met more than once in its copy, so a reader must map its address to one native container.
  bool repeated = false;
  /// A map of named members, which a reader shows on its own kind of list: a regex match's `groups` and `index`.
  std::shared_ptr<Map> members{};
};

/// Ordered, with keys of any type. A reader in whose language two keys become one must refuse it.
struct Map {
  std::vector<Entry> entries;
  /// As `List::repeated`.
  bool repeated = false;

  /// A linear search, for small maps.
  [[nodiscard]] const Value* find(std::string_view key) const;
};

inline Value Value::list(std::vector<Value> items) { return std::make_shared<List>(std::move(items)); }

inline Value Value::map(std::vector<Entry> entries) { return std::make_shared<Map>(std::move(entries)); }

/// Agrees with `Value::operator==`.
struct ValueHash {
  std::size_t operator()(const Value& value) const;
};

/// "a string", "a list" and so on, for messages.
std::string_view describe(Value::Type type);

/// The shortest text that reads back the same and is no integer: "2.0", "1e+21", "NaN", "-Infinity".
std::string real_text(double real);

/// ISO 8601 in UTC, with the fewest of 0, 3, 6 or 9 decimals that are exact. A year outside 0 to 9999 has a sign
/// and six digits; one that needs more gives nothing.
std::optional<std::string> instant_text(Instant instant);

/// Display text for data that no language owns: like JSON, and never a reason to enter an engine.
std::string to_text(const Value& value);

}  // namespace koine
