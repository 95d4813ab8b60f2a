#include "engines/ruby/roots.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "engines/ruby/runtime.h"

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

  std::mutex mutex;
  std::vector<VALUE> dropped;
  std::atomic<bool> any_dropped = false;
};

/// Never destroyed, since Ruby's threads outlive `main`.
Roots& roots() {
  static auto* const instance = new Roots;
  return *instance;
}

void release_dropped() {
  Roots& all = roots();
  if (!all.any_dropped.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(all.mutex);
  for (const VALUE object : all.dropped) {
    const auto found = all.objects.find(object);
    if (--found->second.count == 0) all.objects.erase(found);
  }
  all.dropped.clear();
  all.any_dropped.store(false, std::memory_order_relaxed);
}

/// rb_gc_mark also pins, so an address identifies its object for as long as it is rooted.
void mark(void* /*roots*/) {
  // A script may run for long with no crossing.
  if (!in_forked_child()) release_dropped();
  for (const auto& [object, rooted] : roots().objects) rb_gc_mark(object);
  for (const auto& pinned : roots().pins) {
    for (const VALUE object : *pinned) rb_gc_mark(object);
  }
}

}  // namespace

Root::Root(InRuby& /*ruby*/, VALUE object) : object_(object) {
  if (!RB_SPECIAL_CONST_P(object)) ++roots().objects[object].count;
}

Root::~Root() {
  // In a forked child the mutex may belong to a thread that is gone.
  if (RB_SPECIAL_CONST_P(object_) || in_forked_child()) return;
  Roots& all = roots();
  const std::lock_guard lock(all.mutex);
  all.dropped.push_back(object_);
  all.any_dropped.store(true, std::memory_order_release);
}

Pins::~Pins() {
  if (objects_) roots().pins.erase(objects_);
}

void Pins::add(VALUE object) {
  if (!objects_) objects_ = *roots().pins.insert(std::make_shared<std::vector<VALUE>>()).first;
  objects_->push_back(object);
}

Ref exported(InRuby& /*ruby*/, VALUE object) {
  const auto found = roots().objects.find(object);
  return found == roots().objects.end() ? nullptr : found->second.wrapper.lock();
}

void note_export(InRuby& /*ruby*/, VALUE object, const Ref& wrapper) { roots().objects.at(object).wrapper = wrapper; }

void release_dropped_roots(InRuby& /*ruby*/) { release_dropped(); }

VALUE opaque_class() {
  static const VALUE klass = rb_define_class_under(native_module(), "Opaque", rb_cObject);
  return klass;
}

void define_roots() {
  // With no write barrier, every collection marks it afresh.
  static constexpr rb_data_type_t type{.wrap_struct_name = "koine roots", .function = {.dmark = mark}};
  rb_gc_register_mark_object(rb_data_typed_object_wrap(0, &roots(), &type));
  rb_undef_alloc_func(opaque_class());
}

}  // namespace koine::ruby
