#pragma once

#include <string_view>

#include "protocol/envelope.h"

namespace koine {

/// Reads a request as nearly all are written, with no tree of values for its envelope and parameters. False for any
/// other message, which `read_message` then takes: a batch, a response, one of over 1 KiB, or one with a fault.
/// `request` starts empty, and the names in it point into `text`.
bool read_usual_request(std::string_view text, RpcRequest& request);

}  // namespace koine
