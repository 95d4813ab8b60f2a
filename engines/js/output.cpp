#include "engines/js/convert.h"
#include "engines/js/natives.h"
#include "kobject/log.h"

namespace koine::js {
namespace {

/// write(descriptor, chunk), where the chunk is a string or a Uint8Array.
Handle write(InJs& js, const Arguments& arguments) {
  const Stream stream = arguments[0].As<v8::Number>()->Value() == 1 ? Stream::out : Stream::err;
  const Value chunk = from_js(js, arguments[1], Pass::live);
  const std::string& bytes = chunk.is(Value::Type::string) ? chunk.as_string() : chunk.as_bytes();
  abroad(js, [&] { write_output(stream, bytes); }, CallAbroad::Reason::aside);
  return js.undefined();
}

Handle report_uncaught(InJs& js, const Arguments& arguments) {
  const Error error = error_from_rejection(js, arguments[0]);
  log(LogLevel::error, "uncaught in a JavaScript callback: " + error.report());
  runtime().loop.note_failure(js, error.fault() == Fault::exit ? error.detail().exit_status : 1);
  return js.undefined();
}

}  // namespace

void add_output_natives(Natives& natives) {
  natives.add<write>("write");
  natives.add<report_uncaught>("reportUncaught");
}

}  // namespace koine::js
