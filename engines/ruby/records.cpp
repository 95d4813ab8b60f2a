#include "engines/ruby/records.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace koine::ruby {
namespace {

/// The layout of a Hash that has no more pairs than fit here.
struct SmallHash {
  RBasic basic;
  VALUE default_value;
  VALUE hints;
  std::array<Pair, 8> pairs;
};

constexpr std::size_t most_small_pairs = std::tuple_size_v<decltype(SmallHash::pairs)>;

std::span<Pair> pairs_in(VALUE hash, std::size_t count) {
  return std::span(reinterpret_cast<SmallHash*>(hash)->pairs).first(count);
}

/// A frozen Hash with some keys and no values. To copy it spares hashing and comparing them.
struct Mould {
  VALUE hash = Qnil;
  std::size_t size = 0;
  /// Stands for the last keys that did not fit. Those that come twice running get its place.
  std::uint64_t misfit = 0;

  [[nodiscard]] bool fits(std::span<const Pair> pairs) const {
    return !NIL_P(hash) && std::ranges::equal(pairs_in(hash, size), pairs, {}, &Pair::key, &Pair::key);
  }
};

/// Guarded by the GVL.
constinit std::array<Mould, 256> recent_moulds{};

std::uint64_t mix_keys(std::span<const Pair> pairs) {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  std::uint64_t mixed = 0;
  for (const Pair& pair : pairs) mixed = (mixed + pair.key) * golden_ratio;
  return mixed >> 32U;
}

[[gnu::noinline]] void recast(Mould& mould, VALUE model) {
  const Mould made{.hash = rb_obj_freeze(rb_hash_dup(model)), .size = RHASH_SIZE(model)};
  for (Pair& pair : pairs_in(made.hash, made.size)) pair.value = Qnil;
  if (NIL_P(mould.hash)) rb_gc_register_address(&mould.hash);
  mould = made;
}

}  // namespace

VALUE hash_of_pairs(InRuby& /*ruby*/, std::span<const Pair> pairs) {
  const VALUE hash = rb_hash_new_capa(std::ssize(pairs));
  rb_hash_bulk_insert(2 * std::ssize(pairs), reinterpret_cast<const VALUE*>(pairs.data()), hash);
  return hash;
}

VALUE hash_of_recurring_keys(InRuby& ruby, std::span<const Pair> pairs) {
  if (pairs.size() > most_small_pairs) return hash_of_pairs(ruby, pairs);
  const std::uint64_t mixed = mix_keys(pairs);
  Mould& mould = recent_moulds[mixed % recent_moulds.size()];
  if (!mould.fits(pairs)) {
    const VALUE hash = hash_of_pairs(ruby, pairs);
    if (std::exchange(mould.misfit, mixed) == mixed) recast(mould, hash);
    return hash;
  }
  const VALUE hash = rb_hash_dup(mould.hash);
  const std::span<Pair> places = pairs_in(hash, pairs.size());
  for (std::size_t index = 0; index < pairs.size(); ++index)
    RB_OBJ_WRITE(hash, &places[index].value, pairs[index].value);
  return hash;
}

VALUE has_known_hashes(InRuby& ruby) {
  std::array<Pair, most_small_pairs> pairs{};
  for (long index = 0; index < std::ssize(pairs); ++index) pairs[index] = {LONG2FIX(index), LONG2FIX(~index)};
  const auto is_same = [](Pair one, Pair other) { return one.key == other.key && one.value == other.value; };
  return boolean(std::ranges::equal(pairs_in(rb_hash_dup(hash_of_pairs(ruby, pairs)), pairs.size()), pairs, is_same));
}

}  // namespace koine::ruby
