#include "store/encoding.h"

#include <bit>
#include <boost/crc.hpp>

#include "kobject/copier.h"
#include "kobject/registry/list_node.h"
#include "kobject/registry/map_node.h"

namespace koine::stored {
namespace {

using Type = Value::Type;

constexpr unsigned more_follows = 0x80;
constexpr unsigned word_bits = 64;
constexpr std::uint64_t nanoseconds_in_a_second = 1'000'000'000;

std::uint64_t zigzag(std::int64_t integer) {
  const auto doubled = static_cast<std::uint64_t>(integer) << 1U;
  return integer < 0 ? ~doubled : doubled;
}

std::int64_t unzigzag(std::uint64_t count) {
  return static_cast<std::int64_t>((count & 1U) != 0 ? ~(count >> 1U) : count >> 1U);
}

void check_depth(std::size_t depth) {
  if (depth < copy_limits().nesting) return;
  throw Error::past_limit("nesting of its data", copy_limits().nesting, "max-nesting");
}

}  // namespace

void put_count(std::string& out, std::uint64_t count) {
  for (; count >= more_follows; count >>= 7U) out += static_cast<char>(count | more_follows);
  out += static_cast<char>(count);
}

void put_bytes(std::string& out, std::string_view bytes) {
  put_count(out, bytes.size());
  out += bytes;
}

void put_value(std::string& out, const Value& value) {
  switch (value.type()) {
    case Type::null:
      put_tag(out, tag::null);
      return;
    case Type::boolean:
      put_tag(out, value.as_boolean() ? tag::yes : tag::no);
      return;
    case Type::integer:
      return put_count(put_tag(out, tag::integer), zigzag(value.as_integer()));
    case Type::big_integer:
      put_tag(out, value.as_big_integer().negative ? tag::big_negative : tag::big_positive);
      return put_bytes(out, value.as_big_integer().magnitude);
    case Type::real:
      put_tag(out, tag::real);
      for (unsigned shift = 0; shift < word_bits; shift += 8) {
        out += static_cast<char>(std::bit_cast<std::uint64_t>(value.as_real()) >> shift);
      }
      return;
    case Type::string:
      return put_bytes(put_tag(out, tag::string), value.as_string());
    case Type::bytes:
      return put_bytes(put_tag(out, tag::bytes), value.as_bytes());
    case Type::instant:
      put_count(put_tag(out, tag::instant), zigzag(value.as_instant().seconds));
      return put_count(out, value.as_instant().nanoseconds);
    case Type::list:
      put_tag(out, tag::list);
      for (const Value& item : value.as_list().items) put_value(out, item);
      break;
    case Type::map:
      put_tag(out, tag::map);
      for (const auto& [key, item] : value.as_map().entries) {
        put_value(out, key);
        put_value(out, item);
      }
      break;
    case Type::object:
      throw Error(Fault::conversion, "only plain data can be stored");
  }
  put_tag(out, tag::end);
}

void put_slot(std::string& out, const InTree& lock, const Slot& slot, Kind holder, const Transient& transient) {
  if (slot.holds_script_object()) {
    put_tag(out, holder == Kind::map ? tag::hole : tag::null);
    return;
  }
  const bool is_folded_map = slot.value.is(Type::map);
  if (slot.node == nullptr && (!is_folded_map || transient.is_empty())) return put_value(out, slot.value);
  const Kind kind = is_folded_map ? Kind::map : slot.node->kind();
  const auto put_item = [&](const Value& key, const Slot& item) {
    if (kind == Kind::list) return put_slot(out, lock, item, kind, Transient::nothing());
    const Transient& inside = transient.under(key);
    if (inside.is_whole() || !can_store(key)) return;
    put_value(out, key);
    put_slot(out, lock, item, kind, inside);
  };
  put_tag(out, kind == Kind::map ? tag::map : tag::list);
  if (is_folded_map) {
    for (const auto& [key, item] : slot.value.as_map().entries) put_item(key, {.value = item});
  } else {
    slot.node->skim(lock, put_item);
  }
  put_tag(out, tag::end);
}

std::string encode(const Value& value) {
  std::string out;
  put_value(out, value);
  return out;
}

bool can_store(const Value& key) { return Weight::of(key).objects == 0; }

std::uint32_t checksum(std::initializer_list<std::string_view> parts) {
  boost::crc_32_type sum;
  for (const std::string_view part : parts) sum.process_bytes(part.data(), part.size());
  return sum.checksum();
}

Error damage(const std::string& what) { return {Fault::invalid, "it is damaged: " + what}; }

std::string_view Decoder::take(std::uint64_t size) {
  if (size > rest_.size()) throw damage("its data ends too soon");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

bool Decoder::take_tag(std::uint8_t tag) {
  if (!rest_.starts_with(static_cast<char>(tag))) return false;
  rest_.remove_prefix(1);
  return true;
}

std::uint64_t Decoder::count() {
  std::uint64_t count = 0;
  for (unsigned shift = 0; shift < word_bits; shift += 7) {
    const unsigned next = byte();
    count |= std::uint64_t{next & ~more_follows} << shift;
    if (next < more_follows) return count;
  }
  throw damage("a number has no end");
}

Value Decoder::value(std::size_t depth) {
  switch (const std::uint8_t found = byte()) {
    case tag::null:
      return {};
    case tag::no:
    case tag::yes:
      return found == tag::yes;
    case tag::integer:
      return unzigzag(count());
    case tag::big_positive:
    case tag::big_negative:
      return Value::integer(found == tag::big_negative, std::string(bytes()));
    case tag::real: {
      std::uint64_t bits = 0;
      for (unsigned shift = 0; shift < word_bits; shift += 8) bits |= std::uint64_t{byte()} << shift;
      return std::bit_cast<double>(bits);
    }
    case tag::string:
      return bytes();
    case tag::bytes:
      return Bytes{std::string(bytes())};
    case tag::instant: {
      const std::int64_t seconds = unzigzag(count());
      const std::uint64_t nanoseconds = count();
      if (nanoseconds >= nanoseconds_in_a_second) throw damage("an instant has too many nanoseconds");
      return Instant{.seconds = seconds, .nanoseconds = static_cast<std::uint32_t>(nanoseconds)};
    }
    case tag::list: {
      check_depth(depth);
      std::vector<Value> items;
      while (!take_tag(tag::end)) items.push_back(value(depth + 1));
      return Value::list(std::move(items));
    }
    case tag::map: {
      check_depth(depth);
      std::vector<Entry> entries;
      while (!take_tag(tag::end)) {
        Value key = value(depth + 1);
        entries.emplace_back(std::move(key), value(depth + 1));
      }
      return Value::map(std::move(entries));
    }
    default:
      throw damage("a value has the unknown tag " + std::to_string(found));
  }
}

Slot Decoder::slot(const std::shared_ptr<Tree>& tree, std::size_t depth) {
  if (take_tag(tag::hole)) return {.value = std::make_shared<KObject>("koine", "hole", Traits{})};
  std::shared_ptr<Node> node;
  if (take_tag(tag::list)) {
    node = std::make_shared<ListNode>(tree);
  } else if (take_tag(tag::map)) {
    node = std::make_shared<MapNode>(tree);
  } else {
    return {.value = value()};
  }
  check_depth(depth);
  while (!take_tag(tag::end)) {
    const Value key = node->kind() == Kind::map ? value() : Value();
    node->fill(key, slot(tree, depth + 1));
  }
  return node->as_slot();
}

}  // namespace koine::stored
