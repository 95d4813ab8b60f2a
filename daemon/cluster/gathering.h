#pragma once

#include "daemon/cluster/uplink.h"

namespace koine::cluster {

/// Answers a method that lists things with the rows of every node, each with its `node`. One that is lost has none.
void gather(Context& context, const Membership& membership, Journeys& journeys, Uplinks& uplinks,
            const Journey::Pointer& journey);

}  // namespace koine::cluster
