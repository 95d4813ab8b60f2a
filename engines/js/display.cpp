#include "engines/js/display.h"

#include "engines/js/convert.h"
#include "engines/js/natives.h"
#include "engines/js/proxy.h"
#include "kobject/bundle.h"
#include "kobject/copier.h"

namespace koine::js {
namespace {

/// show(value) gives a promise of what to show instead, if the value is not ready.
Handle show(InJs& js, const Arguments& arguments) {
  const Value bundle = from_js(js, arguments[0], Pass::bundle);
  if (bundle.is(Value::Type::object)) return to_js(js, bundle);
  abroad(js, [&] { display_output(bundle); }, CallAbroad::Reason::aside);
  return js.undefined();
}

}  // namespace

Value bundle_from_js(InJs& js, Handle value) {
  if (value->IsNullOrUndefined()) return {};
  if (!value->IsObject()) return plain_bundle(js.text(js.glue("display", value)));
  if (const Ref* const foreign = target_of(js, value)) {
    const Value object = *foreign;
    return abroad(js, [&] { return pass_on(object, Pass::bundle); });
  }
  const Handle exhibit = js.glue("exhibitOf", value, js.boolean(!runtime().loop.is_this_thread()));
  if (exhibit->IsPromise()) return wrap(js, exhibit);

  const Handle shown = js.member(exhibit, "value");
  const Handle offer = js.member(exhibit, "offer");
  const Ref object = wrap(js, shown);
  const DisplayHabits habits{.first = offer->IsFunction() ? wrap(js, offer) : nullptr};
  std::string text = js.text(js.glue("display", shown));
  // An asynchronous method needs the loop, which an aside holds back.
  const auto reason = habits.first ? CallAbroad::Reason::call : CallAbroad::Reason::aside;
  return abroad(js, [&] { return bundle_of(*object, std::move(text), habits); }, reason);
}

void add_display_natives(Natives& natives) { natives.add<show>("show"); }

}  // namespace koine::js
