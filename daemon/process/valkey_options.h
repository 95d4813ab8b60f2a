#pragma once

#include "daemon/process/settings.h"
#include "store/valkey/valkey.h"

namespace koine {

/// Expects the settings of a cluster's node.
inline Valkey::Options valkey_options(const Settings& settings) {
  return {.address = settings.cluster.valkey.value(),
          .password_file = settings.cluster.password_file,
          .ca_file = settings.cluster.ca_file,
          .cert_file = settings.network.tls_cert,
          .key_file = settings.network.tls_key};
}

}  // namespace koine
