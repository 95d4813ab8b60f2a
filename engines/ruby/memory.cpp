#include "engines/ruby/memory.h"

#include <array>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "engines/common/recent_functions.h"
#include "kobject/thread.h"

namespace koine::ruby {
namespace {

struct Rooted {
  std::size_t count = 0;
  std::weak_ptr<KObject> wrapper;
};

struct Roots {
  // Guarded by the GVL.
  std::unordered_map<VALUE, Rooted> objects;
  std::unordered_set<std::shared_ptr<std::vector<VALUE>>> pins;
  RecentFunctions recent_methods;
};

/// Never destroyed, since Ruby's threads outlive `main`.
Roots& roots() {
  static auto* const instance = new Roots;
  return *instance;
}

/// rb_gc_mark also pins, so an address identifies its object for as long as it is rooted.
void mark(void* /*roots*/) {
  if (!in_forked_child()) {
    roots().recent_methods.forget();
    // A script may run for long with no crossing.
    release_dropped_roots();
  }
  for (const auto& [object, rooted] : roots().objects) rb_gc_mark(object);
  for (const auto& pinned : roots().pins) {
    for (const VALUE object : *pinned) rb_gc_mark(object);
  }
}

/// While it compacts, the collector protects pages and mends the faults with a handler of its own.
void allow_fault_handlers(rb_event_flag_t event, VALUE /*data*/, VALUE /*self*/, ID /*method*/, VALUE /*owner*/) {
  thread_local std::optional<SignalSetup> setup;
  setup.reset();
  if (event == RUBY_INTERNAL_EVENT_GC_ENTER) setup.emplace();
}

/// The items of an Array that are not plainly scalars. The glue would take a second for each few million.
VALUE without_scalars(InRuby& /*ruby*/, VALUE items) {
  const VALUE rest = rb_ary_new();
  for (long index = 0; index < RARRAY_LEN(items); ++index) {
    const VALUE item = RARRAY_AREF(items, index);
    if (!RB_SPECIAL_CONST_P(item) && !RB_TYPE_P(item, T_STRING)) rb_ary_push(rest, item);
  }
  return rest;
}

}  // namespace

void release_dropped_roots() {
  auto& objects = roots().objects;
  dropped_roots.drain([&](VALUE object) {
    const auto found = objects.find(object);
    if (--found->second.count == 0) objects.erase(found);
  });
}

Root::Root(InRuby& /*ruby*/, VALUE object) : object_(object) {
  if (!RB_SPECIAL_CONST_P(object)) ++roots().objects[object].count;
}

Root::~Root() {
  if (!RB_SPECIAL_CONST_P(object_) && !in_forked_child()) dropped_roots.add(object_);
}

void Pins::forget_many() { roots().pins.erase(objects_); }

void Pins::add_to_many(VALUE object) {
  if (!objects_) objects_ = *roots().pins.insert(std::make_shared<std::vector<VALUE>>()).first;
  objects_->push_back(object);
}

Ref exported(InRuby& /*ruby*/, VALUE object) {
  const auto found = roots().objects.find(object);
  return found == roots().objects.end() ? nullptr : found->second.wrapper.lock();
}

void note_export(InRuby& /*ruby*/, VALUE object, const Ref& wrapper) { roots().objects.at(object).wrapper = wrapper; }

void keep_for_next_read(InRuby& /*ruby*/, const Ref& method) { roots().recent_methods.keep(method); }

[[gnu::noinline]] void wipe_unused_stack() {
  std::array<char, std::size_t{64} << 10U> below;
  explicit_bzero(below.data(), below.size());
}

VALUE opaque_class() {
  static const VALUE klass = rb_define_class_under(native_module(), "Opaque", rb_cObject);
  return klass;
}

void define_roots() {
  // With no write barrier, every collection marks it afresh.
  static constexpr rb_data_type_t type{.wrap_struct_name = "koine roots", .function = {.dmark = mark}};
  rb_gc_register_mark_object(rb_data_typed_object_wrap(0, &roots(), &type));
  rb_undef_alloc_func(opaque_class());
  define_native<without_scalars>("without_scalars");
  // An isolated workspace's process lets any code handle such faults.
  if (host().is_forkable()) return;
  rb_add_event_hook(allow_fault_handlers, RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_EXIT, Qnil);
}

}  // namespace koine::ruby
