#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/access/admission.h"

namespace koine {

class Connection;
class NetworkContext;

/// Gives one message a connection of its own. Once every request in it has run, `done` gets the reply, or an empty
/// string, on the loop. The caller hangs the connection up, then or earlier. Throws where there are too many.
std::shared_ptr<Connection> run_post(const NetworkContext& network, Admission admission, std::string_view message,
                                     std::function<void(std::string)> done);

}  // namespace koine
