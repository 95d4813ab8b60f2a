#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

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

  Value() = default;
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Value(Integer integer) : data_(static_cast<std::int64_t>(integer)) {}
  template <std::same_as<bool> Bool>
  Value(Bool boolean) : data_(boolean) {}
  Value(double real) : data_(real) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(Bytes bytes) : data_(std::move(bytes)) {}
  Value(Instant instant) : data_(instant) {}
  Value(std::shared_ptr<List> list) : data_(Held<List>{.owned = std::move(list)}) {}
  Value(std::shared_ptr<Map> map) : data_(Held<Map>{.owned = std::move(map)}) {}
  template <std::convertible_to<Ref> Pointer>
  Value(Pointer object) : data_(Object{.ref = std::move(object), .pinned = false}) {}

  /// Trims the magnitude, and gives an ordinary integer where one fits.
  static Value integer(bool negative, std::string magnitude);
  static Value list(std::vector<Value> items = {});
  static Value map(std::vector<Entry> entries = {});
  /// An object that stays live even where lists and maps are copied, as `koine.ref` asks.
  static Value pinned(Ref object);
  /// A list or map as seen from inside itself. It owns nothing, so a cycle does not leak.
  static Value back_reference(const Value& container);

  /// Only a literal (`kobject/literal.h`), a tagged value or several keys give a value a form. Equality ignores it.
  [[nodiscard]] Value in_form(Form form) const {
    Value formed = *this;
    formed.form_ = form;
    return formed;
  }
  [[nodiscard]] Form form() const { return form_; }

  [[nodiscard]] Type type() const { return static_cast<Type>(data_.index()); }
  [[nodiscard]] bool is(Type wanted) const { return type() == wanted; }
  [[nodiscard]] bool is_null() const { return data_.index() == 0; }
  [[nodiscard]] bool is_pinned() const { return is(Type::object) && std::get<Object>(data_).pinned; }
  [[nodiscard]] bool is_back_reference() const {
    return is(Type::list) ? !std::get<Held<List>>(data_).owned : is(Type::map) && !std::get<Held<Map>>(data_).owned;
  }

  // Each of these expects its own type.
  [[nodiscard]] bool as_boolean() const { return std::get<bool>(data_); }
  [[nodiscard]] std::int64_t as_integer() const { return std::get<std::int64_t>(data_); }
  [[nodiscard]] const BigInteger& as_big_integer() const { return *std::get<std::shared_ptr<const BigInteger>>(data_); }
  [[nodiscard]] double as_real() const { return std::get<double>(data_); }
  [[nodiscard]] const std::string& as_string() const { return std::get<std::string>(data_); }
  [[nodiscard]] const std::string& as_bytes() const { return std::get<Bytes>(data_).data; }
  [[nodiscard]] Instant as_instant() const { return std::get<Instant>(data_); }
  [[nodiscard]] List& as_list() const { return std::get<Held<List>>(data_).get(); }
  [[nodiscard]] Map& as_map() const { return std::get<Held<Map>>(data_).get(); }
  [[nodiscard]] const Ref& as_object() const { return std::get<Object>(data_).ref; }

  /// Exact and structural: 1 is not 1.0, NaN is NaN, key order counts, and objects go by identity.
  bool operator==(const Value& other) const;

 private:
  struct Object {
    Ref ref;
    bool pinned;
  };

  template <typename Container>
  struct Held {
    /// Null in a back reference, which has `outer` instead.
    std::shared_ptr<Container> owned{};
    std::weak_ptr<Container> outer{};

    [[nodiscard]] Container& get() const { return owned ? *owned : follow(); }
    [[nodiscard]] Container& follow() const;
  };

  // Up to 11 alternatives, libstdc++ moves and destroys a variant with a switch, not an indirect call.
  [[no_unique_address]] std::variant<std::monostate, bool, std::int64_t, std::shared_ptr<const BigInteger>, double,
                                     std::string, Bytes, Instant, Held<List>, Held<Map>, Object> data_;
  /// In the variant's padding.
  Form form_ = Form::ordinary;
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
