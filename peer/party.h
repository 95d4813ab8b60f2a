#pragma once

#include <memory>
#include <string_view>

#include "host/hosted_workspace.h"
#include "peer/message.h"

namespace koine::peer {

/// Whoever owns one end of a link. The link holds it until it ends. Only `answer`, `write`, `before_speaking` and
/// `after_hearing` may wait.
class Party {
 public:
  virtual ~Party() = default;

  /// The workspace that the link is about, as this process sees it.
  virtual std::shared_ptr<HostedWorkspace> workspace() = 0;
  /// For the verbs that are not about objects or the link.
  virtual Value answer(Verb verb, const Values& values) = 0;
  virtual void hear(const Message& message) = 0;
  /// Output of one of the other side's activities, which is current.
  virtual void write(Stream stream, std::string_view text) = 0;
  /// Whether that activity's displays go to the other side. If not, their plain text is output.
  [[nodiscard]] virtual bool takes_displays(const Activity& /*activity*/) const { return false; }

  /// Called before this side asks, answers or settles a promise.
  virtual void before_speaking() {}
  /// Called before this side acts on a question or an answer, but for the last answer of one of the workspace's turns.
  virtual void after_hearing() {}
  /// Whether somebody waits for all that runs here, so that no callback is in the background.
  [[nodiscard]] virtual bool is_finishing() const { return false; }
  /// Whether one of the workspace's own requests has its turn, and does not run beside the others.
  [[nodiscard]] virtual bool has_turn(const Activity& /*request*/) const { return true; }
  /// A stop has crossed the link: for an activity of this side's if it was `sent`.
  virtual void stop_crossed(const std::shared_ptr<Activity>& activity, bool sent) = 0;
  /// The last proxy of the other side's objects is gone.
  virtual void holds_no_objects() {}
  /// The other side has left more notices unread than the limit allows.
  virtual void fell_behind() {}
  /// The socket is closed. Calls go on waiting until `Link::end`.
  virtual void hung_up() = 0;
};

}  // namespace koine::peer
