#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kobject/error.h"
#include "kobject/value.h"

namespace koine {

/// How the owner hands a result over. In every mode a promise or coroutine stays a live object.
enum class Pass : std::uint8_t {
  /// Scalars are copied and all else is live: a property read, and `as: ref`.
  live,
  /// Plain data is copied too, with its cycles and shared parts: arguments and results.
  copy,
  /// So are sets and the subclasses of lists and maps: `koine.copy`.
  deep,
  /// As `deep`, but a container inside itself or past the nesting limit is a pinned object.
  wire,
  /// The owner's display text, as a string.
  display,
  /// A MIME bundle, as a map from types to plain data, with `text/plain`. Null where there is nothing to show.
  bundle,
  /// Null, with no conversion.
  discard,
};

/// Whether the owner gives a likeness of the value, or nothing, in its place.
constexpr bool replaces_value(Pass pass) {
  return pass == Pass::display || pass == Pass::bundle || pass == Pass::discard;
}

/// Which syntax asked for a key.
enum class Access : std::uint8_t {
  /// `x.name` where it differs from a subscript. A plain list or map has no members: the reader supplies
  /// its own methods and then tries `item`. Their subclasses show what they add or override.
  member,
  /// `x[key]`: the key or index of a list or map. On other objects the owner's subscript, and failing that the member.
  item,
  /// A JavaScript property or a step of a path. On a list or map the key wins over a member, and on other
  /// objects the member wins over the subscript. A string of digits also finds an integer key or index.
  either,
};

enum class Kind : std::uint8_t { object, function, list, map, promise };

/// What a language's own libraries would take an object for. Each has operators of its own.
enum class Role : std::uint8_t {
  none,
  path,
  file,
  /// Like a file, it needs no `enter`, and `leave` only closes it.
  socket,
  /// Exact numbers.
  decimal,
  fraction,
  /// A class whose instances are thrown.
  error_class,
  /// See `kobject/literal.h`.
  literal,
};

/// What is known of an object when it is wrapped. Reading it needs no lock.
struct Traits {
  Kind kind = Kind::object;
  /// A function that makes instances.
  bool is_class = false;
  /// Of kind `object`, yet it answers `call`: an instance with `__call__`, say.
  bool callable = false;
  /// Exactly plain data, not a subclass.
  bool plain = false;
  bool iterable = false;
  bool async_iterable = false;
  /// It answers `next` itself.
  bool iterator = false;
  bool has_buffer = false;
  /// Callers pass its arguments as `Pass::live`, not as copies.
  bool live_arguments = false;
  Role role = Role::none;
  /// Bytes that it keeps alive, which the collector of a proxy's language cannot see.
  std::size_t weight = 0;
};

struct Call {
  std::span<const Value> arguments{};
  /// The keys are strings.
  std::span<const Entry> keywords{};
  /// A Ruby block. The other languages take it as the last positional argument.
  Ref block{};
  /// JavaScript's `this`, for a function that is not bound already.
  Ref receiver{};
  Pass result = Pass::copy;
  /// The caller's own functions ignore arguments that they have no parameter for, so the owner drops them too.
  bool drops_surplus = false;
};

enum class Operator : std::uint8_t {
  // One operand, and any result.
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  matrix_multiply,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  // One operand, and a boolean. `instance_check` asks a class about its operand.
  contains,
  instance_check,
  // No operand. `length` and `hash` give integers, `truth` a boolean, and `to_text` the owner's `str` or `to_s`.
  negate,
  positive,
  invert,
  absolute,
  length,
  truth,
  hash,
  to_integer,
  to_real,
  to_text,
  /// The operand is [start, stop, step], each an integer or null, in Python's sense.
  slice,
  /// Opens a context manager or disposable, and gives what `with` binds.
  enter,
  /// Closes it. The operand is what was thrown inside, or null; a true result swallows that.
  leave,
  /// The same two for an asynchronous manager. Each gives a promise.
  enter_async,
  leave_async,

  /// What stands for it in JSON: the ordinary text of a date, number, path or id, or an enum's value.
  json_value,
  /// Of a path: its text, or bytes.
  path_text,
  /// Of a decimal: its text, as in "-1.50E+3", "NaN" or "Infinity". Of a fraction: [numerator, denominator].
  exact_number,

  /// Of a function or class: a map of `name`, `doc` (or null) and `parameters`. That is null where the owner cannot
  /// tell, or else a list of maps: `name`, `required`, and a `kind`, which is "positional" (by position only),
  /// "either", "rest", "keyword", "keyword_rest" or "block".
  signature,
  /// Resume a generator with the operand as the value of its `yield`, or thrown there. They give [done, value], and of
  /// an asynchronous one a promise of that.
  send,
  raise,
  /// Runs a coroutine that nobody has awaited or taken home, under the current Activity. It can still be awaited, at
  /// home too, and runs once. A failure that nobody awaits is logged.
  start,

  // Of a file, whose data is a string, or bytes where it is binary. `KObject::close` closes it.
  /// A map of booleans: `readable`, `writable`, `seekable`, `binary` and `closed`.
  file_mode,
  /// At most the operand's number of characters or bytes, or with null the rest. Empty data is the end.
  file_read,
  /// The same, up to and with the next line end.
  file_read_line,
  /// Writes all of a string or bytes, which meet the other sort of file as UTF-8.
  file_write,
  /// The operand is [offset, whence], as for `lseek`. Gives the position.
  file_seek,
  file_flush,

  /// A list of classes, nearest first: a class and its ancestors, or those of an instance's class. Each is always the
  /// same KObject.
  lineage,
  /// Of a class: a subclass, to stand for one that another language has written. See docs/engines.md.
  derive,
  /// Of an instance of such a subclass: the member that the operand names, live, as if nothing were overridden.
  base_member,
  /// As `signature`, with declared types as JSON Schemas, and `standard` where it is the standard library's. With the
  /// operand true, an owner may instead give a function that converts arguments to those types and makes the call.
  description,
};

inline constexpr Operator last_operator = Operator::description;

struct Operation {
  Operator what;
  Value operand{};
  /// The object stands on the right of the operator.
  bool reflected = false;
};

/// Memory shared with no copy. It stays valid while `owner` is held, which may be dropped on any thread.
struct Buffer {
  void* data = nullptr;
  std::size_t byte_size = 0;
  /// A format of Python's `struct` module, such as "d".
  std::string format{};
  std::size_t item_size = 1;
  /// C order, contiguous.
  std::vector<std::ptrdiff_t> shape{};
  bool read_only = false;
  std::shared_ptr<void> owner{};
};

/// The edit of a list that holds only while the list is as it was read.
struct ListEdit {
  /// All its items, live.
  std::span<const Value> expected;
  /// More may follow them.
  bool allows_appends = false;
  std::size_t start = 0;
  std::size_t count = 0;
  std::span<const Value> items{};

  [[nodiscard]] bool fits(std::size_t size) const {
    return allows_appends ? size >= expected.size() : size == expected.size();
  }
};

/// What must stand at a key of a map, live, and what is to. Empty is absent.
struct KeyEdit {
  Value key;
  std::optional<Value> before{};
  std::optional<Value> after{};
};

/// The first index and the count that `splice` and `portion` mean in a container of that size.
std::pair<std::size_t, std::size_t> clamp_range(std::int64_t start, std::int64_t count, std::size_t size);

using Outcome = std::variant<Value, Error>;

/// The one bridge between languages. An engine gives one KObject for one native object, so pointers compare identity.
///
/// Any thread may call any method, holding no engine's lock; the method takes its owner's. Failure is an Error.
/// The destructor never waits: it queues the release for the next holder of the owner's lock.
/// What an object does not override is refused with `Fault::invalid`, or reads as absent.
class KObject : public std::enable_shared_from_this<KObject> {
 public:
  /// As `start` or `count` in `splice`: the end of the list, at the moment of the edit.
  static constexpr std::int64_t to_end = std::numeric_limits<std::int64_t>::max();

  /// `language` is an engine's name, or "koine", and outlives the object.
  KObject(std::string_view language, std::string type_name, Traits traits)
      : language_(language), type_name_(std::move(type_name)), traits_(traits) {}
  KObject(const KObject&) = delete;
  KObject& operator=(const KObject&) = delete;
  virtual ~KObject();

  [[nodiscard]] std::string_view language() const { return language_; }
  [[nodiscard]] const std::string& type_name() const { return type_name_; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] Kind kind() const { return traits_.kind; }

  /// Empty where the key is missing. A negative index counts from the end, except with `Access::either`.
  /// A method comes back bound to this object.
  virtual std::optional<Value> get(const Value& key, Access access, Pass pass);
  /// On a list, the index one past the end appends.
  virtual void set(const Value& key, const Value& value, Access access);
  virtual bool has(const Value& key, Access access);
  /// Whether it was there. A list closes the gap.
  virtual bool remove(const Value& key, Access access);
  /// A map's keys, a list's indices, or the names of an object's public data and methods.
  virtual std::vector<Value> keys();
  /// Public member names, inherited ones included, for `dir` and completion.
  virtual std::vector<std::string> members();

  /// The number of items in a list or map.
  virtual std::size_t size();
  /// One level of a list or map, taken at one moment, with its items live. Of another object, a map of its own data.
  virtual Value contents();
  /// Replaces `count` items of a list with `items` in one edit, and returns those it took out, live.
  /// A negative `start` counts from the end, and both numbers are clamped.
  virtual std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items);
  /// As `contents`, for the items or entries that `start` and `count` mean to `splice`. The default reads them all.
  virtual Value portion(std::int64_t start, std::int64_t count);
  /// The live value of a key that a map really holds, and not a default that reading it would make.
  std::optional<Value> entry_at(const Value& key);

  // For `revise`. Each is false, and changes nothing, where the container is not as expected. The defaults look and
  // then write, so an owner overrides them to let no other thread in between.
  virtual bool splice_if(const ListEdit& edit);
  /// Checks every `before`, and then writes in order, all as one edit.
  virtual bool edit_if(std::span<const KeyEdit> edits);
  /// While the result is held, and at most for that long, other threads' edits wait. An owner need not offer it.
  virtual std::shared_ptr<void> take_precedence(std::chrono::nanoseconds longest);
  /// This object as its owner would pass it. Another language's proxies inside it stay objects: see `expand`.
  virtual Value pass(Pass mode);

  /// Calling a class makes an instance.
  virtual Value call(const Call& call);
  virtual Value construct(const Call& call);
  /// Empty where the owner has no such operation.
  virtual std::optional<Value> operate(const Operation& operation);
  /// The owner's `repr` or `inspect`.
  virtual std::string display();

  /// A lazy iterator, in the owner's usual order.
  virtual Ref iterate();
  /// An iterator whose `next` gives a promise: of a list with one item, or of an empty list at the end.
  virtual Ref iterate_async();
  /// Empty at the end.
  virtual std::optional<Value> next(Pass pass);
  /// Ends an iterator early, so that its cleanup runs.
  virtual void close();

  /// Starts a coroutine, under the current Activity. `done` runs once, on any thread, with no engine's lock
  /// held; it runs before this returns if the promise has settled already.
  virtual void when_settled(Pass pass, std::function<void(Outcome)> done);
  /// Whether `logical_thread()` turns the loop that this promise needs, so that waiting here would never end.
  virtual bool needs_this_thread();

  virtual Buffer buffer();

  /// Makes assignments to `key` in the owner's language call `will_change` and `did_change`, or throws the reason
  /// why it cannot. Calls come in pairs for each key, never nested; the last `unhook` leaves no trace.
  virtual void hook(const std::string& key);
  virtual void unhook(const std::string& key);

 protected:
  [[noreturn]] void refuse(std::string_view action) const;

 private:
  std::string_view language_;
  std::string type_name_;
  Traits traits_;
};

std::string_view name_of(Kind kind);

/// Blocks for a promise, and gives any other value back as it is. A stop of the current Activity ends the wait.
Value wait_for(Value value, Pass pass);

}  // namespace koine
