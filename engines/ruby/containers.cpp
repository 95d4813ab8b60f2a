#include "engines/ruby/containers.h"

#include <algorithm>

#include "engines/ruby/convert.h"
#include "engines/ruby/runtime.h"

namespace koine::ruby {
namespace {

VALUE stretch_of(VALUE array, std::size_t first, std::size_t count) {
  return rb_ary_new_from_values(static_cast<long>(count), RARRAY_CONST_PTR(array) + first);
}

void replace_stretch(InRuby& ruby, VALUE array, std::size_t first, std::size_t count, VALUE items) {
  send(ruby, array, rb_intern("[]="), {SIZET2NUM(first), SIZET2NUM(count), items});
}

/// An item that only moves stays the object that it was, where converting it would make a Symbol a String.
VALUE incoming_items(InRuby& ruby, VALUE seen, const ListEdit& edit) {
  Importer importer(ruby);
  const VALUE items = rb_ary_new();
  for (const auto former : former_indices(edit)) {
    rb_ary_push(items, former ? RARRAY_AREF(seen, *former) : importer.convert(edit.items[RARRAY_LEN(items)]));
  }
  return items;
}

struct PairWalk {
  std::size_t to_skip;
  std::size_t to_take;
  VALUE pairs;

  static int step(VALUE key, VALUE value, VALUE address) {
    auto& self = *reinterpret_cast<PairWalk*>(address);
    if (self.to_skip > 0) {
      --self.to_skip;
      return ST_CONTINUE;
    }
    if (self.to_take-- == 0) return ST_STOP;
    rb_hash_aset(self.pairs, key, value);
    return ST_CONTINUE;
  }
};

VALUE value_at(VALUE hash, VALUE key) { return rb_hash_lookup2(hash, key, glue().missing); }

}  // namespace

Value array_portion(InRuby& ruby, VALUE array, std::int64_t start, std::int64_t count) {
  const auto [first, length] = clamp_range(start, count, RARRAY_LEN(array));
  return Value::list(Exporter(ruby, Pass::live).items_of(stretch_of(array, first, length)));
}

Value hash_portion(InRuby& ruby, VALUE hash, std::int64_t start, std::int64_t count) {
  const VALUE pairs = send(ruby, rb_hash_new(), rb_intern("compare_by_identity"));
  const auto [first, length] = clamp_range(start, count, RHASH_SIZE(hash));
  PairWalk walk{.to_skip = first, .to_take = length, .pairs = pairs};
  rb_hash_foreach(hash, PairWalk::step, reinterpret_cast<VALUE>(&walk));
  return Value::map(Exporter(ruby, Pass::live).entries_of(pairs));
}

std::vector<Value> array_splice(InRuby& ruby, VALUE array, std::int64_t start, std::int64_t count,
                                std::span<const Value> items) {
  const VALUE added = Importer(ruby).array_of(items);
  const auto [first, length] = clamp_range(start, count, RARRAY_LEN(array));
  const VALUE removed = stretch_of(array, first, length);
  replace_stretch(ruby, array, first, length, added);
  return Exporter(ruby, Pass::live).items_of(removed);
}

bool array_splice_if(InRuby& ruby, VALUE array, const ListEdit& edit) {
  if (!edit.fits(RARRAY_LEN(array))) return false;
  VALUE seen = stretch_of(array, 0, edit.expected.size());
  if (!std::ranges::equal(Exporter(ruby, Pass::live).items_of(seen), edit.expected)) return false;
  const VALUE added = incoming_items(ruby, seen, edit);
  const bool unchanged =
      edit.fits(RARRAY_LEN(array)) &&
      std::equal(RARRAY_CONST_PTR(seen), RARRAY_CONST_PTR(seen) + RARRAY_LEN(seen), RARRAY_CONST_PTR(array));
  if (unchanged) replace_stretch(ruby, array, edit.start, edit.count, added);
  RB_GC_GUARD(seen);
  return unchanged;
}

bool hash_edit_if(InRuby& ruby, VALUE hash, std::span<const KeyEdit> edits) {
  const VALUE keys = rb_ary_new();
  const VALUE befores = rb_ary_new();
  const VALUE afters = rb_ary_new();
  for (const KeyEdit& edit : edits) {
    const VALUE key = send(ruby, glue().map_owner, rb_intern("key_for"), {hash, to_ruby(ruby, edit.key)});
    const VALUE before = protect(ruby, [&] { return value_at(hash, key); });
    if (found_in_ruby(ruby, before, Pass::live) != edit.before) return false;
    rb_ary_push(keys, key);
    rb_ary_push(befores, before);
    if (edit.after == edit.before) {
      rb_ary_push(afters, before);
    } else {
      rb_ary_push(afters, edit.after ? to_ruby(ruby, *edit.after) : glue().missing);
    }
  }
  return RTEST(protect(ruby, [&] {
    for (long index = 0; index < RARRAY_LEN(keys); ++index) {
      if (value_at(hash, RARRAY_AREF(keys, index)) != RARRAY_AREF(befores, index)) return Qfalse;
    }
    rb_check_frozen(hash);
    for (long index = 0; index < RARRAY_LEN(keys); ++index) {
      const VALUE key = RARRAY_AREF(keys, index);
      const VALUE after = RARRAY_AREF(afters, index);
      after == glue().missing ? rb_hash_delete(hash, key) : rb_hash_aset(hash, key, after);
    }
    return Qtrue;
  }));
}

}  // namespace koine::ruby
