// The commands that follow a value as it changes.

#include "clients/cli/base/failure.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"

namespace koine::cli {
namespace {

/// A local copy of the value at the user's path.
class Mirror {
 public:
  explicit Mirror(const Invocation& invocation) : deadline_(deadline_for(invocation.options)), client_(invocation) {
    Json reply = client_.request("observe", client_.with_workspace(place_in(invocation.options)), deadline_);
    value_ = std::move(reply.at("value"));
  }

  [[nodiscard]] const Json& value() const { return value_; }

  /// Waits for the next change, applies it, and gives its patch.
  Json advance() {
    Json change = client_.await_notification("changed", deadline_);
    value_.patch_inplace(change.at("patch"));
    return std::move(change["patch"]);
  }

 private:
  Deadline deadline_;
  Client client_;
  Json value_;
};

}  // namespace

int watch(const Invocation& invocation) {
  const Options& options = invocation.options;
  Mirror mirror(invocation);
  // With a first patch that sets the whole value, a reader needs nothing else to keep a copy.
  Json patch = Json::array({{{"op", "replace"}, {"path", ""}, {"value", mirror.value()}}});
  for (;; patch = mirror.advance()) {
    if (options.patches) {
      print_line(serialize(patch));
    } else {
      print_line(options.json ? serialize(mirror.value()) : display(mirror.value()));
    }
  }
}

int wait(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Json wanted = value_in(options, options.operands.back());
  Mirror mirror(invocation);
  try {
    while (!same_value(mirror.value(), wanted)) mirror.advance();
  } catch (const TimedOut&) {
    throw TimedOut("timed out: " + options.operands.front() + " is " + serialize(mirror.value()) + ", not " +
                   serialize(wanted));
  }
  if (options.json) print_line(serialize(mirror.value()));
  return exit_status::success;
}

}  // namespace koine::cli
