#pragma once

#include "host/commons.h"
#include "peer/message.h"

namespace koine::peer {

class Link;

/// The owner's commons, for a guest. They may be made before the link is connected.
std::unique_ptr<Commons> make_remote_commons(const std::shared_ptr<Link>& link);

/// For the owner, before it connects: makes the registry the object that the guest knows from the start.
void offer_registry(Link& link, const Ref& registry);

/// For `patch`, `listen`, `emit` and `backend`.
Value answer_about_commons(Link& link, Commons& commons, Verb verb, const Values& values);

}  // namespace koine::peer
