// The time that V8 takes to give up its lock and take it back, in the way that v8-locker.h prescribes.
#include <node.h>

#include <cstdlib>

#include "bench/locks/timing.h"

int main() {
  const std::vector<std::string> words{"node"};
  const auto started = node::InitializeOncePerProcess(words);
  std::vector<std::string> errors;
  const auto setup =
      node::CommonEnvironmentSetup::Create(started->platform(), &errors, words, std::vector<std::string>{});
  if (!setup) return EXIT_FAILURE;
  v8::Isolate* const isolate = setup->isolate();
  const v8::Locker locker(isolate);
  const v8::Isolate::Scope inside(isolate);
  koine::bench::print_time_of([&] {
    isolate->Exit();
    static_cast<void>(v8::Unlocker(isolate));
    isolate->Enter();
  });
  std::_Exit(EXIT_SUCCESS);
}
