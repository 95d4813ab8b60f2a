#include "engines/js/activity.h"
#include "engines/js/convert.h"
#include "engines/js/native_object.h"
#include "engines/js/natives.h"
#include "kobject/announce.h"

namespace koine::js {
namespace {

void read_intercepted(v8::Local<v8::Name> /*key*/, const v8::PropertyCallbackInfo<v8::Value>& info) {
  InJs js = InJs::in_callback(info.GetIsolate());
  from_script(js, [&] { info.GetReturnValue().Set(js.member(info.Data(), "value")); });
}

void write_intercepted(v8::Local<v8::Name> /*key*/, Handle value, const v8::PropertyCallbackInfo<void>& info) {
  InJs js = InJs::in_callback(info.GetIsolate());
  from_script(js, [&] { js.invoke(info.Data(), "assign", value); });
}

/// intercept(object, key, enumerable, slot). To JavaScript the result is an ordinary data property, so nothing that
/// prints, compares or copies the object can tell. It reads `slot.value`, and writes through `slot.assign`.
Handle intercept(InJs& js, const Arguments& arguments) {
  const auto attributes = arguments[2]->IsTrue() ? v8::None : v8::DontEnum;
  check(arguments[0].As<v8::Object>()->SetNativeDataProperty(
      js.context(), arguments[1].As<v8::Name>(), read_intercepted, write_intercepted, arguments[3], attributes));
  return js.undefined();
}

/// announce(object, key, write) calls `write` between the two notices.
Handle announce(InJs& js, const Arguments& arguments) {
  const Ref object = wrap(js, arguments[0]);
  const std::string key = js.text(arguments[1]);
  abroad(js, [&] { will_change(*object, key); }, CallAbroad::Reason::aside);
  bool announced = false;
  try {
    js.apply(arguments[2], js.undefined(), {});
    // A script that is being terminated gets no CallAbroad, even where the write has returned.
    const CallAbroad away(js, CallAbroad::Reason::delivery);
    announced = true;
    did_change(*object, key);
  } catch (...) {
    if (announced) throw;
    // It reads nothing and runs no observer, so it needs no CallAbroad, which a pending exception would not survive.
    const ActivityFrame writer(CarriedActivity::current_activity(js));
    abandon_change(*object, key);
    throw;
  }
  return js.undefined();
}

}  // namespace

void JsObject::hook(const std::string& key) {
  const std::string obstacle = enter([&](InJs& js) { return js.text(js.glue("hook", value(js), js.string(key))); });
  if (!obstacle.empty())
    throw Error(Fault::invalid, "cannot observe '" + key + "' of this " + type_name() + ": " + obstacle);
}

void JsObject::unhook(const std::string& key) {
  enter([&](InJs& js) { js.glue("unhook", value(js), js.string(key)); });
}

void add_hook_natives(Natives& natives) {
  natives.add<intercept>("intercept");
  natives.add<announce>("announce");
}

}  // namespace koine::js
