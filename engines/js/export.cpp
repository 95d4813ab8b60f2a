#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engines/js/convert.h"
#include "engines/js/dates.h"
#include "engines/js/display.h"
#include "engines/js/hidden_class.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"
#include "engines/js/small_copy.h"

namespace koine::js {
namespace {

constexpr double max_safe_real = 9'007'199'254'740'991;
constexpr std::size_t max_items_between_languages = std::size_t{1} << 27U;
/// Far past the depth at which a Copier refuses, and far short of the end of the stack.
constexpr std::size_t nesting_overshoot = 8;

Value number_from_js(double number) {
  const auto whole = std::abs(number) <= max_safe_real ? static_cast<std::int64_t>(number) : 0;
  // By their bits, so that -0 stays a float.
  if (std::bit_cast<std::uint64_t>(static_cast<double>(whole)) == std::bit_cast<std::uint64_t>(number)) return whole;
  return number;
}

Value big_integer_from_js(v8::Local<v8::BigInt> integer) {
  int negative = 0;
  int count = integer->WordCount();
  std::vector<std::uint64_t> words(count);
  integer->ToWordsArray(&negative, &count, words.data());
  return Value::integer(negative != 0, {reinterpret_cast<const char*>(words.data()), count * sizeof(std::uint64_t)});
}

Value bytes_from_js(v8::Local<v8::Uint8Array> array) {
  Bytes bytes{std::string(array->ByteLength(), '\0')};
  array->CopyContents(bytes.data.data(), bytes.data.size());
  return bytes;
}

/// A literal leaves as the value that it holds.
Value reference_from_js(InJs& js, Handle value) {
  Ref object = wrap(js, value);
  return object->traits().role == Role::literal ? object->pass(Pass::copy) : Value(std::move(object));
}

/// `value` with no container copied.
Value leaf_from_js(InJs& js, Handle value) {
  if (value->IsString()) return js.text(value);
  if (value->IsNumber()) return number_from_js(value.As<v8::Number>()->Value());
  if (value->IsNullOrUndefined()) return {};
  if (value->IsBoolean()) return value->IsTrue();
  if (value->IsBigInt()) return big_integer_from_js(value.As<v8::BigInt>());
  if (value->IsUint8Array()) return bytes_from_js(value.As<v8::Uint8Array>());
  if (value->IsDate()) return instant_from_js(js, value.As<v8::Date>());
  const Marker* const marker = Attachment::of<Marker>(js, value);
  if (marker == nullptr) return reference_from_js(js, value);
  if (marker->role != Marker::Role::ref) {
    throw Error(Fault::conversion,
                "koine.kwargs and koine.block only mark the arguments of a call to another language");
  }
  const Handle marked = marker->companion(js);
  if (!marked->IsObject()) return leaf_from_js(js, marked);
  // The glue marks a method together with its object.
  if (const Handle receiver = js.member(value, "receiver"); receiver->IsObject()) return wrap(js, marked, receiver);
  const Value live = reference_from_js(js, marked);
  return live.is(Value::Type::object) ? Value::pinned(live.as_object()) : live;
}

bool may_be_copied(InJs& js, Handle value) {
  return value->IsObject() && !value->IsFunction() && !value->IsArrayBufferView() && !value->IsPromise() &&
         target_of(js, value) == nullptr;
}

/// Makes Values from the tape that glue/exported/flatten.js writes. Optimised JavaScript walks its own data several
/// times faster than V8's API can.
class Exporter {
 public:
  Exporter(InJs& js, Pass pass, std::span<Handle> values) : js_(js), copier_(pass) {
    const bool wire = pass == Pass::wire;
    const CopyLimits& limits = copy_limits();
    const std::size_t max_depth = wire ? limits.nesting : limits.nesting * nesting_overshoot;
    const std::size_t max_items = wire ? most_copied_items() : max_items_between_languages;
    const Handle tape = js.glue("flatten", v8::Array::New(js.isolate(), values.data(), values.size()),
                                js.boolean(copier_.copies_subclasses()), js.number(static_cast<double>(max_depth)),
                                js.number(static_cast<double>(max_items)));
    if (tape->IsUndefined()) {
      copier_.charge(limits.result_bytes + 1);
      throw Error(Fault::limit, "the data has too many items to copy");
    }
    take_cells(tape);
    const Handle text = js.member(tape, "text");
    text_ = js.text(text);
    ascii_ = text_.size() == static_cast<std::size_t>(text.As<v8::String>()->Length());
    leaves_ = js.member(tape, "leaves");
  }

  Value read() {
    const std::size_t position = next_cell_;
    const Cell cell = cells_[next_cell_++];
    if (cell >> 48U != operation_mark) return number_from_js(std::bit_cast<double>(cell));
    const auto code = static_cast<std::uint8_t>(cell >> 32U);
    const auto operand = static_cast<std::uint32_t>(cell);
    const std::uintptr_t identity = (code & met_again) != 0 ? identity_at(position) : Copier::unshared;
    switch (static_cast<Op>(code & ~met_again)) {
      case Op::null:
        return {};
      case Op::boolean:
        return operand != 0;
      case Op::not_a_number:
        return std::numeric_limits<double>::quiet_NaN();
      case Op::text:
        return read_text(operand);
      case Op::leaf:
        return read_leaf(operand);
      case Op::too_deep:
        return read_pinned(operand);
      case Op::again:
        return read_again(identity_at(operand));
      case Op::list:
        return read_list(identity, operand, false);
      case Op::match:
        return read_list(identity, operand, true);
      case Op::map:
        return read_map(identity, operand, nullptr);
      case Op::record:
        return read_map(identity, shapes_[operand].size(), shapes_[operand].data());
      case Op::shape:
        shapes_.push_back(read_items(operand));
        return read();
    }
    return {};
  }

 private:
  enum class Op : std::uint8_t {
    null,
    boolean,
    not_a_number,
    text,
    leaf,
    too_deep,
    again,
    list,
    map,
    record,
    shape,
    match
  };
  using Cell = std::uint64_t;
  static constexpr Cell operation_mark = 0xFFF1;
  static constexpr unsigned met_again = 16;
  static constexpr std::size_t kept_cells = std::size_t{1} << 12U;

  /// As far apart as addresses, for which a Copier's table is made.
  static std::uintptr_t identity_at(std::size_t position) { return (position + 1) * 64; }

  void take_cells(Handle tape) {
    const auto cells = js_.member(tape, "cells").As<v8::Float64Array>();
    const auto length = static_cast<std::size_t>(js_.member(tape, "length").As<v8::Number>()->Value());
    if (cells->Length() > kept_cells) {
      own_cells_ = cells->Buffer()->GetBackingStore();
      cells_ = {static_cast<const Cell*>(own_cells_->Data()), length};
      return;
    }
    // Converting a leaf can run JavaScript, which reuses the cells of a short tape.
    copied_cells_.resize(length);
    cells->CopyContents(copied_cells_.data(), copied_cells_.size() * sizeof(Cell));
    cells_ = copied_cells_;
  }

  Value read_text(std::size_t code_units) {
    const std::size_t start = next_byte_;
    if (ascii_) next_byte_ += std::exchange(code_units, 0);
    while (code_units != 0) {
      const int bytes = std::max(1, std::countl_one(static_cast<unsigned char>(text_[next_byte_])));
      next_byte_ += bytes;
      code_units -= bytes == 4 ? 2 : 1;
    }
    copier_.charge(next_byte_ - start);
    return std::string_view(text_).substr(start, next_byte_ - start);
  }

  Value read_leaf(std::uint32_t index) {
    const v8::HandleScope handles(js_.isolate());
    const Handle leaf = js_.item(leaves_, index);
    if (leaf->IsString()) copier_.charge(leaf.As<v8::String>()->Length());
    if (leaf->IsUint8Array()) copier_.charge(leaf.As<v8::Uint8Array>()->ByteLength());
    return leaf_from_js(js_, leaf);
  }

  Value read_pinned(std::uint32_t index) { return Value::pinned(wrap(js_, js_.item(leaves_, index))); }

  Value read_again(std::uintptr_t identity) {
    // The container itself follows as a leaf.
    const auto leaf = static_cast<std::uint32_t>(cells_[next_cell_++]);
    if (auto known = copier_.recall(identity)) return std::move(*known);
    return read_pinned(leaf);
  }

  std::vector<Value> read_items(std::size_t size) {
    std::vector<Value> items;
    items.reserve(size);
    while (items.size() < size) items.push_back(read());
    return items;
  }

  Value read_list(std::uintptr_t identity, std::size_t size, bool has_members) {
    copier_.charge(size);
    Value list = copier_.open(identity, Value::list());
    list.as_list().items = read_items(size);
    if (const Value members = has_members ? read() : Value(); members.is(Value::Type::map)) {
      list.as_list().members = std::make_shared<Map>(members.as_map());
    }
    copier_.close(identity);
    return list;
  }

  /// With no `keys`, they are on the tape.
  Value read_map(std::uintptr_t identity, std::size_t size, const Value* keys) {
    copier_.charge(size);
    Value map = copier_.open(identity, Value::map());
    std::vector<Entry>& entries = map.as_map().entries;
    entries.reserve(size);
    while (entries.size() < size) {
      add_entry(entries, [&] { return keys != nullptr ? keys[entries.size()] : read(); }, [&] { return read(); });
    }
    copier_.close(identity);
    return map;
  }

  InJs& js_;
  Copier copier_;
  std::vector<Cell> copied_cells_;
  std::shared_ptr<v8::BackingStore> own_cells_;
  std::span<const Cell> cells_;
  std::size_t next_cell_ = 0;
  std::string text_;
  bool ascii_ = false;
  std::size_t next_byte_ = 0;
  Handle leaves_;
  std::vector<std::vector<Value>> shapes_;
};

bool is_awaitable(InJs& js, Handle value) {
  if (!value->IsObject()) return false;
  if (const Ref* const foreign = target_of(js, value)) return (*foreign)->kind() == Kind::promise;
  return js.glue("isAwaitable", value)->IsTrue();
}

Value display(InJs& js, Handle value) {
  if (const Ref* const foreign = target_of(js, value)) return abroad(js, [&] { return (*foreign)->display(); });
  return js.text(js.glue("display", value));
}

Handle mark(InJs& js, const Arguments& arguments) {
  const std::string role = js.text(arguments[0]);
  auto marker = std::make_unique<Marker>(role == "ref"     ? Marker::Role::ref
                                         : role == "block" ? Marker::Role::block
                                                           : Marker::Role::keywords);
  const Marker& attached = *marker;
  const Handle holder = Attachment::attach(js, std::move(marker));
  attached.set_companion(js, arguments[1]);
  return holder;
}

/// hiddenClassOf(object). It is called for each record and cannot fail, so it does without `from_script`.
Handle make_hidden_class_native(const InJs& js) {
  static auto& classes = HiddenClasses::instance(js);
  const auto callback = [](const Arguments& arguments) {
    arguments.GetReturnValue().Set(classes.number_of(arguments[0]));
  };
  return check(v8::Function::New(js.context(), callback));
}

Handle add_plain_array(InJs& js, const Arguments& arguments) {
  HiddenClasses::instance(js).add_plain_array(js, arguments[0]);
  return js.undefined();
}

/// placeOf(function) gives the name of its script, and the index of its line there.
Handle place_of(InJs& js, const Arguments& arguments) {
  const auto function = arguments[0].As<v8::Function>();
  const Handle name = function->GetScriptOrigin().ResourceName();
  std::array place{name.IsEmpty() ? js.undefined() : name, js.number(function->GetScriptLineNumber())};
  return v8::Array::New(js.isolate(), place.data(), place.size());
}

}  // namespace

Value any_from_js(InJs& js, Handle value, Pass pass) {
  if (replaces_value(pass)) {
    if (is_awaitable(js, value)) return wrap(js, value);
    if (pass == Pass::bundle) return bundle_from_js(js, value);
    return pass == Pass::display ? display(js, value) : Value();
  }
  if (pass == Pass::live || !may_be_copied(js, value)) return leaf_from_js(js, value);
  if (Value copy; copy_if_small(js, {&value, 1}, {&copy, 1})) return copy;
  return Exporter(js, pass, {&value, 1}).read();
}

void from_js(InJs& js, std::span<Handle> values, Pass pass, std::span<Value> results) {
  if (pass == Pass::live || std::ranges::none_of(values, [&](Handle value) { return may_be_copied(js, value); })) {
    std::ranges::transform(values, results.begin(), [&](Handle value) { return leaf_from_js(js, value); });
  } else if (!copy_if_small(js, values, results)) {
    Exporter reader(js, pass, values);
    std::ranges::generate(results, [&] { return reader.read(); });
  }
}

std::vector<Value> items_from_js(InJs& js, Handle array) {
  const std::uint32_t length = array.As<v8::Array>()->Length();
  if (length > max_items_between_languages) throw Error(Fault::limit, "the array has too many items to read at once");
  std::vector<Value> items;
  items.reserve(length);
  while (items.size() < length) {
    const v8::HandleScope handles(js.isolate());
    items.push_back(leaf_from_js(js, js.item(array, items.size())));
  }
  return items;
}

void add_convert_natives(Natives& natives) {
  natives.set("hiddenClassOf", make_hidden_class_native(natives.js()));
  natives.add<add_plain_array>("addPlainArray");
  natives.add<mark>("mark");
  natives.add<place_of>("placeOf");
}

}  // namespace koine::js
