#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kobject/value.h"

namespace koine {

class Attachments;

/// What a script asks of the daemon, which alone has clients.
struct BackendCall {
  /// Each is the function of the `koine` object with that name, or for a job the method of Store.
  enum class Kind : std::uint8_t { issue_token, revoke_tokens, claim_job, release_job, route, response };

  Kind kind;
  /// One for each parameter and option, of the right type. Null for an option that was not given.
  std::vector<Value> arguments;
  /// For a route: those of the workspace that it ends with.
  std::shared_ptr<Attachments> owner{};
};

}  // namespace koine
