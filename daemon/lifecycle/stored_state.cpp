#include "daemon/lifecycle/stored_state.h"

#include <boost/asio/io_context.hpp>

#include "daemon/process/valkey_options.h"
#include "daemon/transport/io.h"
#include "host/commons.h"
#include "store/cluster/cluster_store.h"
#include "store/sqlite/sqlite_store.h"

namespace koine {

std::unique_ptr<Store> open_store(const Settings& settings, LocalCommons& commons) {
  const StateSettings& state = settings.state;
  if (const ClusterSettings& cluster = settings.cluster; cluster.valkey) {
    return open_cluster_store(commons, Transient(state.transient),
                              {.valkey = valkey_options(settings),
                               .name = cluster.name,
                               .node = cluster.node,
                               .write_time = std::chrono::milliseconds(cluster.write_ms),
                               .lease_time = std::chrono::milliseconds(cluster.lease_ms),
                               .log_bytes = cluster.log_bytes,
                               .replicas = cluster.replicas,
                               .history_bytes = settings.limits.history_bytes});
  }
  if (state.file.empty()) return std::make_unique<Store>(commons.registry(), Transient(state.transient));
  return open_sqlite_store(
      commons.registry(), Transient(state.transient),
      {.file = state.file, .syncs_each_write = state.sync == "always", .history_bytes = settings.limits.history_bytes});
}

void load_store(Store& store, Store::Loading loading, Threads& threads, const IoLoop& loop) {
  loading.threads = &threads;
  loading.meanwhile = [&loop] { loop.context().poll(); };
  store.load(loading);
}

}  // namespace koine
