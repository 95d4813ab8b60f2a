// The times that timing.h lists, of V8.
#include <node.h>

#include <array>
#include <cstdlib>

#include "bench/locks/timing.h"

namespace {

using namespace koine::bench;
using Handle = v8::Local<v8::Value>;

/// In the way that v8-locker.h prescribes.
template <class Body>
void without_lock(v8::Isolate* isolate, const Body& body) {
  isolate->Exit();
  {
    const v8::Unlocker unlocker(isolate);
    body();
  }
  isolate->Enter();
}

void add_abroad(const v8::FunctionCallbackInfo<v8::Value>& arguments) {
  const int sum = arguments[0].As<v8::Int32>()->Value() + arguments[1].As<v8::Int32>()->Value();
  without_lock(arguments.GetIsolate(), [] {});
  arguments.GetReturnValue().Set(sum);
}

void weigh_abroad(const v8::FunctionCallbackInfo<v8::Value>& arguments) {
  without_lock(arguments.GetIsolate(), [] {});
}

v8::Local<v8::Function> compile(v8::Isolate* isolate, const char* source) {
  const auto context = isolate->GetCurrentContext();
  auto script = v8::Script::Compile(context, v8::String::NewFromUtf8(isolate, source).ToLocalChecked());
  return script.ToLocalChecked()->Run(context).ToLocalChecked().As<v8::Function>();
}

Handle call(v8::Local<v8::Context> context, v8::Local<v8::Function> function, std::array<Handle, 2> arguments) {
  return function->Call(context, arguments[0], arguments.size(), arguments.data()).ToLocalChecked();
}

template <class Body>
void print_time_of_entry(v8::Isolate* isolate, const Body& body) {
  without_lock(isolate, [&] {
    print_time_of([&] {
      const v8::Locker entry(isolate);
      const v8::Isolate::Scope entered(isolate);
      const v8::HandleScope own_handles(isolate);
      const v8::TryCatch caught(isolate);
      body();
    });
  });
}

}  // namespace

int main() {
  const std::vector<std::string> words{"node"};
  const auto started = node::InitializeOncePerProcess(words);
  std::vector<std::string> errors;
  const auto setup =
      node::CommonEnvironmentSetup::Create(started->platform(), &errors, words, std::vector<std::string>{});
  if (!setup) return EXIT_FAILURE;
  v8::Isolate* const isolate = setup->isolate();
  const v8::Locker locker(isolate);
  // The first entry stays, as in Koine, so that V8 only counts the later ones.
  isolate->Enter();
  const v8::Isolate::Scope inside(isolate);
  const v8::HandleScope handles(isolate);
  const auto context = setup->context();
  const v8::Context::Scope in_context(context);
  print_time_of([&] { without_lock(isolate, [] {}); });

  const auto print_time_of_loop = [&](const char* source, v8::FunctionCallback abroad) {
    const auto loop = compile(isolate, source);
    const auto native = v8::Function::New(context, abroad).ToLocalChecked();
    print_time_in([&] { call(context, loop, {native, v8::Integer::New(isolate, steps_in_a_round)}); });
  };
  print_time_of_loop("(add, count) => { for (let n = 0, sum = 0; n < count; n++) sum = add(sum, 1) }", add_abroad);
  print_time_of_loop(
      "(weigh, count) => { for (let n = 0; n < count; n++) weigh('apple', { size: n, unit: 'kg', ripe: true }) }",
      weigh_abroad);

  const auto add = compile(isolate, "'use strict'; (a, b) => a + b");
  int total = 0;
  print_time_of_entry(isolate, [&] {
    const Handle sum = call(context, add, {v8::Integer::New(isolate, total), v8::Integer::New(isolate, 1)});
    total = sum.As<v8::Int32>()->Value();
  });

  const auto weigh = compile(isolate, "'use strict'; (name, options) => name.length + options.size");
  constexpr std::array<std::string_view, 3> keys{"size", "unit", "ripe"};
  const auto mould = v8::DictionaryTemplate::New(isolate, keys);
  print_time_of_entry(isolate, [&] {
    std::array<v8::MaybeLocal<v8::Value>, 3> items{v8::Integer::New(isolate, ++total),
                                                   v8::String::NewFromUtf8Literal(isolate, "kg"), v8::True(isolate)};
    call(context, weigh, {v8::String::NewFromUtf8Literal(isolate, "apple"), mould->NewInstance(context, items)});
  });
  std::_Exit(EXIT_SUCCESS);
}
