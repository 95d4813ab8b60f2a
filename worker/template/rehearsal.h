#pragma once

#include <map>
#include <string_view>

#include "worker/template/working_set.h"

namespace koine {

class Engine;
class ScriptHost;

/// Learns which pages a template's children use, from a child that takes their first steps and is then thrown away.
/// Only for a template that has preloaded nothing, since a library's hooks and timers would run for nobody.
class Rehearsals {
 public:
  explicit Rehearsals(ScriptHost& host) : host_(host) {}

  /// For a child that stands in for that language's interpreter, or with no language, for one that evaluates code.
  /// The first call for each forks, and waits.
  const WorkingSet& working_set_for(std::string_view language);

 private:
  ScriptHost& host_;
  std::map<const Engine*, WorkingSet> known_;
};

}  // namespace koine
