#include "kobject/plugin.h"

#include <dlfcn.h>

namespace koine {

void Engine::start_thread(const std::function<void()>&) {
  throw Error(Fault::invalid, "the " + info().name + " engine supplies no threads");
}

std::filesystem::path prefix_of(const void* symbol) {
  Dl_info found{};
  if (dladdr(symbol, &found) == 0) throw Error(Fault::not_found, "no loaded library defines the runtime's symbol");
  return std::filesystem::canonical(found.dli_fname).parent_path().parent_path();
}

}  // namespace koine
