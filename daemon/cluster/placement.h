#pragma once

#include <functional>
#include <memory>
#include <random>
#include <unordered_map>

#include "daemon/cluster/holdings.h"
#include "daemon/cluster/uplink.h"

namespace koine::cluster {

/// Chooses the node for a new workspace, by asking the nodes how busy they are.
class Placement {
 public:
  /// Must send the workspace there before it returns. Gets null where the journey is over, as when no node would do.
  using Chosen = std::function<void(const Member*)>;

  Placement(Context& context, Membership& membership, Holdings& holdings, Journeys& journeys, Uplinks& uplinks)
      : context_(context), membership_(membership), holdings_(holdings), journeys_(journeys), uplinks_(uplinks) {}

  /// `chosen` may run at once.
  void choose(const Journey::Pointer& journey, const Chosen& chosen);

 private:
  struct Survey;
  using SurveyPointer = std::shared_ptr<Survey>;

  struct History {
    std::uint64_t workspaces = 0;
    /// Counted over all nodes.
    std::uint64_t last_turn = 0;
  };

  void choose_named(const Journey::Pointer& journey, const std::string& node, const Chosen& chosen);
  void ask_some(const SurveyPointer& survey);
  void decide(const SurveyPointer& survey);
  void settle_on(const Member& member, const Chosen& chosen);
  void refuse(Journey& journey, const RpcError& error, const Chosen& chosen);
  [[nodiscard]] RpcError why_not(const Member& member) const;

  Context& context_;
  Membership& membership_;
  Holdings& holdings_;
  Journeys& journeys_;
  Uplinks& uplinks_;
  /// What this node has sent to each instance.
  std::unordered_map<std::string, History> sent_;
  std::uint64_t turns_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

/// How long a choice, or a list, waits to hear of nodes that have only just joined.
inline constexpr milliseconds roster_patience{500};

}  // namespace koine::cluster
