#include "daemon/lifecycle/stored_state.h"

#include "daemon/process/settings.h"
#include "kobject/registry.h"
#include "store/sqlite/sqlite_store.h"

namespace koine {

std::unique_ptr<Store> open_store(const Settings& settings, const Registry& registry) {
  const StateSettings& state = settings.state;
  if (state.file.empty()) return std::make_unique<Store>(registry.root(), Transient(state.transient));
  return open_sqlite_store(
      registry.root(), Transient(state.transient),
      {.file = state.file, .syncs_each_write = state.sync == "always", .history_bytes = settings.limits.history_bytes});
}

}  // namespace koine
