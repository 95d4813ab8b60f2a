#pragma once

#include <string>

#include "host/hosted_workspace.h"
#include "peer/message.h"

namespace koine::peer {

class Link;

/// A language's top level in the guest's workspace. It is made there, and the language checked, at first use.
std::shared_ptr<Scope> make_remote_scope(std::shared_ptr<Link> link, std::string language);

/// For the verbs of a Scope.
Value answer_about_scope(HostedWorkspace& workspace, Verb verb, const Values& values);

}  // namespace koine::peer
