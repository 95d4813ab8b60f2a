#pragma once

#include <string>
#include <vector>

#include "clients/cli/base/descriptor.h"
#include "clients/cli/run/outcome.h"

namespace koine::cli {

/// Keeps to Jenkins' junit-10.xsd, which has no attribute for a line: a block's name holds it.
class JunitReport {
 public:
  /// Empties or makes the file at once, so that a bad name costs no run and an old report is never taken for
  /// this one. Throws UsageError.
  explicit JunitReport(const std::string& name);

  /// A suite for each run of outcomes from one file.
  void write(const std::vector<Outcome>& outcomes) const;

 private:
  Descriptor file_;
};

}  // namespace koine::cli
