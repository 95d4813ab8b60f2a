#include "kobject/plugin.h"

#include <dlfcn.h>

namespace koine {

void Scope::check(const Source&) { throw Error(Fault::invalid, "this engine cannot check code without running it"); }

void Engine::start_thread(const std::function<void()>&) {
  throw Error(Fault::invalid, "the " + info().name + " engine supplies no threads");
}

void Engine::preload(std::string_view) { throw Error(Fault::invalid, "the " + info().name + " engine cannot preload"); }

std::optional<std::string> Engine::decline_program(std::span<const std::string>) {
  return "the " + info().name + " engine does not stand in for its interpreter";
}

std::optional<int> Engine::run_program(Scope&, std::span<const std::string> arguments) {
  throw Error(Fault::invalid, decline_program(arguments).value_or(""));
}

std::filesystem::path prefix_of(const void* symbol) {
  Dl_info found{};
  if (dladdr(symbol, &found) == 0) throw Error(Fault::not_found, "no loaded library defines the runtime's symbol");
  return std::filesystem::canonical(found.dli_fname).parent_path().parent_path();
}

}  // namespace koine
