#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/access/admission.h"

namespace koine {

class Connection;
class NetworkContext;

using PostDone = std::function<void(std::optional<std::string> reply)>;

/// Gives one message a connection of its own. Once every request in it has run, `done` gets the reply, or an empty
/// string, on the loop; it gets nothing where the token ends first. The caller hangs the connection up, then or
/// earlier. Throws where there are too many.
std::shared_ptr<Connection> run_post(const NetworkContext& network, Admission admission, std::string_view message,
                                     PostDone done);

}  // namespace koine
