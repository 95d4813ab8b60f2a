#include "engines/ruby/displays.h"

#include <array>

#include "engines/ruby/convert.h"
#include "engines/ruby/native_object.h"
#include "engines/ruby/proxy.h"
#include "engines/ruby/runtime.h"
#include "kobject/bundle.h"

namespace koine::ruby {
namespace {

/// What libraries define for IRuby, the Jupyter kernel for Ruby.
constexpr auto iruby_methods = std::to_array<DisplayMethod>({{"to_iruby_mimebundle"},
                                                             {"to_iruby"},
                                                             {"to_markdown", "text/markdown"},
                                                             {"to_svg", "image/svg+xml"},
                                                             {"to_png", "image/png"},
                                                             {"to_jpeg", "image/jpeg"},
                                                             {"to_latex", "text/latex"},
                                                             {"to_tex", "text/latex"},
                                                             {"to_pdf", "application/pdf"}});

VALUE show_value(InRuby& ruby, VALUE object) {
  if (in_forked_child()) return send(ruby, rb_mKernel, rb_intern("p"), {object});
  Value bundle = bundle_for(ruby, object);
  // A promise is not waited for.
  if (bundle.is(Value::Type::object)) bundle = plain_bundle(from_ruby(ruby, object, Pass::display).as_string());
  abroad(ruby, [&] { display_output(bundle); }, Reach::daemon);
  return Qnil;
}

}  // namespace

Value bundle_for(InRuby& ruby, VALUE object) {
  if (NIL_P(object)) return {};
  if (const Ref* foreign = target_of(object)) {
    const Ref target = *foreign;
    return abroad(ruby, [&] { return target->pass(Pass::bundle); });
  }
  std::string shown = from_ruby(ruby, object, Pass::display).as_string();
  if (RB_SPECIAL_CONST_P(object)) return plain_bundle(std::move(shown));
  const Ref own = wrap(ruby, object);
  const VALUE caller =
      protect(ruby, [] { return rb_const_get(rb_path2class("Koine::DisplayText"), rb_intern("CALLER")); });
  const DisplayHabits habits{.methods = iruby_methods, .caller = wrap(ruby, caller)};
  return abroad(ruby, [&] { return bundle_of(*own, std::move(shown), habits); });
}

void define_displays() { define_native<show_value>("show"); }

}  // namespace koine::ruby
