#include "engines/js/errors.h"

#include <algorithm>

#include "engines/js/attachment.h"
#include "engines/js/convert.h"
#include "engines/js/crossing.h"
#include "engines/js/interrupt.h"
#include "engines/js/native_object.h"
#include "kobject/text.h"

namespace koine::js {
namespace {

constexpr int frame_limit = 40;
constexpr int cause_limit = 16;

using Frames = std::vector<Frame>;

/// The story of an exception that came from abroad, to be continued if it leaves again.
struct ErrorOrigin final : Attachment {
  ErrorOrigin(Error so_far, Frames entered) : error(std::move(so_far)), frames(std::move(entered)) {}

  Error error;
  /// The JavaScript frames that it was raised in.
  Frames frames;
};

v8::Eternal<v8::Private> origin_key;
/// A thrown primitive can carry nothing, so the last one to come home is kept here. Needs the lock.
auto& primitive_origin = *new v8::Global<v8::Value>;

bool is_scripts_file(const std::string& file) {
  return !file.empty() && !file.starts_with("node:") && !file.starts_with(runtime().settings.folder.native());
}

/// V8 infers a function's name from the assignment that holds it, where a top-level `a` is spelt `$koine$a.a`.
std::string as_written(std::string function) {
  if (function.starts_with("$koine$")) function.erase(0, function.find('.') + 1);
  return function;
}

/// How many of the innermost frames are constructors of the error's own classes.
int constructor_frames(InJs& js, v8::Local<v8::StackTrace> trace, Handle error) {
  const auto is_own_class = [&](v8::Local<v8::String> name) {
    for (Handle link = error; link->IsObject() && !link->IsProxy(); link = link.As<v8::Object>()->GetPrototypeV2()) {
      if (link.As<v8::Object>()->GetConstructorName()->StringEquals(name)) return true;
    }
    return false;
  };
  int count = 0;
  for (; count < trace->GetFrameCount(); ++count) {
    const auto frame = trace->GetFrame(js.isolate(), count);
    if (!frame->IsConstructor() || frame->GetFunctionName().IsEmpty() || !is_own_class(frame->GetFunctionName())) break;
  }
  return count;
}

Frames frames_of(InJs& js, v8::Local<v8::StackTrace> trace, int first = 0) {
  Frames frames;
  for (int index = first; !trace.IsEmpty() && index < trace->GetFrameCount(); ++index) {
    const auto frame = trace->GetFrame(js.isolate(), index);
    std::string file = js.text(frame->GetScriptName());
    if (!is_scripts_file(file)) continue;
    frames.push_back({.language = std::string(language_name),
                      .file = std::move(file),
                      .line = frame->GetLineNumber(),
                      .function = as_written(js.text(frame->GetFunctionName()))});
  }
  return frames;
}

Frames current_frames(InJs& js) { return frames_of(js, v8::StackTrace::CurrentStackTrace(js.isolate(), frame_limit)); }

/// V8's traces run on through other languages. The `outer` frames are added when the error gets to them.
Frames without_outer(Frames frames, const Frames& outer) {
  const auto same = [](const Frame& one, const Frame& other) {
    return one.line == other.line && one.file == other.file;
  };
  for (auto start = frames.begin(); start != frames.end(); ++start) {
    if (std::mismatch(start, frames.end(), outer.begin(), outer.end(), same).first == frames.end()) {
      frames.erase(start, frames.end());
      break;
    }
  }
  return frames;
}

ErrorOrigin* origin_of(InJs& js, Handle thrown) {
  if (thrown->IsObject()) {
    return Attachment::of<ErrorOrigin>(
        js, check(thrown.As<v8::Object>()->GetPrivate(js.context(), origin_key.Get(js.isolate()))));
  }
  if (primitive_origin.IsEmpty()) return nullptr;
  auto* const origin = Attachment::of<ErrorOrigin>(js, primitive_origin.Get(js.isolate()));
  return origin->companion(js)->SameValue(thrown) ? origin : nullptr;
}

void set_origin(InJs& js, Handle thrown, Handle holder) {
  if (thrown->IsObject()) {
    check(thrown.As<v8::Object>()->SetPrivate(js.context(), origin_key.Get(js.isolate()), holder));
  } else {
    primitive_origin.Reset(js.isolate(), holder->IsObject() ? holder : Handle());
  }
}

bool is_another_processes(const Value& thrown) {
  return thrown.is(Value::Type::object) && thrown.as_object()->language() == language_name &&
         JsObject::from(*thrown.as_object()) == nullptr;
}

bool is_own(const ErrorDetail& detail) {
  return detail.fault == Fault::script && detail.language == language_name && !is_another_processes(detail.thrown);
}

Value thrown_value(InJs& js, Handle thrown) {
  return thrown->IsDate() ? Value(wrap(js, thrown)) : from_js(js, thrown, Pass::live);
}

class Describer {
 public:
  Describer(InJs& js, Frames outer) : js_(js), outer_(std::move(outer)) {}

  Error describe(Handle thrown, v8::Local<v8::Message> message = {}, int depth = 0) {
    if (const ErrorOrigin* const origin = origin_of(js_, thrown)) return continued(*origin, thrown);

    const Handle facts = js_.glue("describeThrown", thrown);
    ErrorDetail detail{.message = scrub_utf8(js_.text(js_.member(facts, "message"))),
                       .language = std::string(language_name),
                       .type = js_.text(js_.member(facts, "type")),
                       .stack = without_outer(frames_where_made(thrown, message), outer_),
                       .thrown = thrown_value(js_, thrown),
                       .incomplete = js_.member(facts, "incomplete")->IsTrue()};
    if (const Handle file = js_.member(facts, "file"); file->IsString()) {
      const int line = check(js_.member(facts, "line")->Int32Value(js_.context()));
      detail.stack.insert(detail.stack.begin(), {.language = detail.language, .file = js_.text(file), .line = line});
    }
    if (const Handle cause = js_.member(facts, "cause"); !cause->IsUndefined() && depth < cause_limit) {
      detail.cause = describe(cause, {}, depth + 1).shared_detail();
    }
    return Error(std::move(detail));
  }

 private:
  Frames frames_where_made(Handle thrown, v8::Local<v8::Message> message) {
    const auto trace = v8::Exception::GetStackTrace(thrown);
    if (!trace.IsEmpty()) return frames_of(js_, trace, constructor_frames(js_, trace, thrown));
    return message.IsEmpty() ? Frames() : frames_of(js_, message->GetStackTrace());
  }

  Error continued(const ErrorOrigin& origin, Handle thrown) {
    Error error = origin.error.through(without_outer(origin.frames, outer_));
    if (!is_own(error.detail())) return error;
    set_origin(js_, thrown, js_.undefined());
    ErrorDetail detail = error.detail();
    detail.thrown = thrown_value(js_, thrown);
    return Error(std::move(detail));
  }

  InJs& js_;
  Frames outer_;
};

template <class Describe>
Error described(InJs& js, Describe describe) noexcept {
  const v8::TryCatch caught(js.isolate());
  try {
    return describe();
  } catch (const Thrown&) {
    return Error({.message = "an exception that cannot be described, as when the stack has overflowed",
                  .language = std::string(language_name),
                  .type = "RangeError"});
  } catch (...) {
    return current_error();
  }
}

const char* native_type(Fault fault) {
  switch (fault) {
    case Fault::not_found:
      return "ReferenceError";
    case Fault::out_of_range:
    case Fault::limit:
    case Fault::stack_overflow:
      return "RangeError";
    case Fault::invalid:
    case Fault::conversion:
      return "TypeError";
    case Fault::denied:
    case Fault::test_failed:
    case Fault::unavailable:
      return "Error";
    default:
      return nullptr;
  }
}

Handle foreign_error(InJs& js, const ErrorDetail& detail) {
  const Handle cause = detail.cause ? exception_for(js, Error(detail.cause)) : js.missing();
  Handle value = v8::Null(js.isolate());
  // A thrown value that JavaScript cannot hold must not hide the error.
  if (!detail.thrown.is(Value::Type::instant)) value = to_js(js, detail.thrown);
  return js.glue("foreignError", js.string(detail.language), js.string(detail.type), js.string(detail.message), value,
                 cause, js.string(Error(detail).report()));
}

}  // namespace

void prepare_errors(InJs& js) {
  // With this option V8 walks the stack anew. Without it, it cuts the error's own trace to `Error.stackTraceLimit`, and
  // a limit such as Infinity overflows there and ends the process.
  constexpr auto options = v8::StackTrace::kOverview | v8::StackTrace::kExposeFramesAcrossSecurityOrigins;
  js.isolate()->SetCaptureStackTraceForUncaughtExceptions(true, frame_limit,
                                                          static_cast<v8::StackTrace::StackTraceOptions>(options));
  origin_key.Set(js.isolate(), v8::Private::New(js.isolate()));
}

Error error_from(InJs& js, const v8::TryCatch& caught) noexcept {
  if (!caught.HasCaught() || caught.HasTerminated()) return {Fault::cancelled, "the script was terminated"};
  return described(js, [&] {
    Frames outer = EngineEntry::current()->is_nested() ? current_frames(js) : Frames();
    return Describer(js, std::move(outer)).describe(caught.Exception(), caught.Message());
  });
}

Error error_from_rejection(InJs& js, Handle reason) noexcept {
  return described(js, [&] { return Describer(js, {}).describe(reason); });
}

Handle exception_for(InJs& js, const Error& error) {
  ErrorDetail detail = error.detail();
  if (const char* const type = native_type(detail.fault)) {
    return js.glue("refusal", js.name(type), js.string(detail.message));
  }

  Handle thrown;
  if (detail.fault != Fault::script) {
    thrown = js.glue("escape", js.string(detail.message), js.boolean(detail.fault == Fault::unwind));
  } else if (!is_own(detail) || (detail.thrown.is_null() && detail.type != "null" && detail.type != "undefined")) {
    thrown = foreign_error(js, detail);
  } else {
    thrown = detail.type == "undefined" ? js.undefined() : to_js(js, detail.thrown);
    // The origin belongs to the thrown object, and must not keep it alive in turn.
    detail.thrown = {};
  }
  auto origin = std::make_unique<ErrorOrigin>(Error(std::move(detail)), current_frames(js));
  const ErrorOrigin& attached = *origin;
  set_origin(js, thrown, Attachment::attach(js, std::move(origin)));
  attached.set_companion(js, thrown);
  return thrown;
}

void raise(InJs& js, const Error& error) noexcept {
  if (error.is_stop() || error.fault() == Fault::exit) return end_script(js, error);
  from_script(js, [&] { js.isolate()->ThrowException(exception_for(js, error)); });
}

}  // namespace koine::js
