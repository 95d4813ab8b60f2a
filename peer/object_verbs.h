#pragma once

#include "peer/message.h"

namespace koine::peer {

class Link;

/// Does to an object of this process what a RemoteObject of the other one was asked.
Value answer_about_object(Link& link, Verb verb, const Values& values);

}  // namespace koine::peer
