#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "engines/common/release_queue.h"
#include "engines/ruby/crossing.h"
#include "engines/ruby/runtime.h"
#include "kobject/value.h"

namespace koine::ruby {

/// Keeps an object alive, and where it is when the heap is compacted.
/// May be destroyed on any thread: the next holder of the GVL lets the object go.
class Root {
 public:
  Root(InRuby& ruby, VALUE object);
  Root(Root&& other) noexcept : object_(std::exchange(other.object_, Qnil)) {}
  Root& operator=(Root&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Root();

  [[nodiscard]] VALUE get() const { return object_; }

 private:
  VALUE object_;
};

/// As a Root for each of many objects, but cheaper, and only for as long as the caller stays in Ruby.
/// It must lie on the stack, where the collector finds the first few.
class Pins {
 public:
  explicit Pins(InRuby& /*ruby*/) {}
  Pins(const Pins&) = delete;
  Pins& operator=(const Pins&) = delete;
  ~Pins() {
    for (VALUE& object : std::span(few_).first(count_)) RB_GC_GUARD(object);
    if (objects_) forget_many();
  }

  void add(VALUE object) { count_ < few_.size() ? void(few_[count_++] = object) : add_to_many(object); }

 private:
  void add_to_many(VALUE object);
  void forget_many();

  std::array<VALUE, 4> few_;
  std::size_t count_ = 0;
  std::shared_ptr<std::vector<VALUE>> objects_;
};

/// The KObject that stands for `object`, or null.
Ref exported(InRuby& ruby, VALUE object);
/// `wrapper` holds a Root of `object`.
void note_export(InRuby& ruby, VALUE object, const Ref& wrapper);

/// See RecentFunctions.
void keep_for_next_read(InRuby& ruby, const Ref& method);

/// Never destroyed, since Ruby's threads outlive `main`.
inline auto& dropped_roots = *new ReleaseQueue<VALUE>;
/// Needs the GVL.
void release_dropped_roots();

inline void run_releases(InRuby& /*ruby*/) {
  if (!dropped_roots.empty()) release_dropped_roots();
}

void define_roots();

/// A Ruby object that owns a C++ value, whose destructor runs inside the collector and so must not wait.
template <class Content>
class Box {
 public:
  static VALUE make(VALUE klass, Content content) {
    const VALUE box = rb_data_typed_object_zalloc(klass, sizeof(Content), &type);
    std::construct_at(static_cast<Content*>(RTYPEDDATA_DATA(box)), std::move(content));
    return box;
  }

  /// Null for any other object.
  static Content* open(VALUE object) {
    const bool is_box = RB_TYPE_P(object, T_DATA) && RTYPEDDATA_P(object) && RTYPEDDATA_TYPE(object) == &type;
    return is_box ? static_cast<Content*>(RTYPEDDATA_DATA(object)) : nullptr;
  }

 private:
  static void destroy(void* content) {
    if (!in_forked_child()) std::destroy_at(static_cast<Content*>(content));
    ruby_xfree(content);
  }

  static constexpr rb_data_type_t type{.wrap_struct_name = "koine",
                                       .function = {.dfree = destroy},
                                       .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED};
};

/// The collector takes any word on a stack for a reference, also one that the last collection left where this one's
/// frames will lie.
void wipe_unused_stack();

/// The class of boxes that the glue only passes back.
VALUE opaque_class();

}  // namespace koine::ruby
