#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "worker/control/sandbox_plan.h"
#include "worker/sandbox/mounts.h"

namespace koine::sandbox {

/// Which of the machine's files a sandbox shows, each at the path that it has outside.
struct Layout {
  /// No step of these paths is a link. A folder comes before what it holds, and the deepest entry decides.
  std::map<std::filesystem::path, Access> mounts;
  /// The links that lead to them, each with its text.
  std::map<std::filesystem::path, std::filesystem::path> links;
  /// Small files that it has in place of the machine's.
  std::map<std::filesystem::path, std::string> texts;

  /// The deepest entry above `path`, or null.
  [[nodiscard]] const std::pair<const std::filesystem::path, Access>* around(const std::filesystem::path& path) const;
};

/// As the files are now. Those of `software` may be missing. Throws Error.
Layout lay_out(const control::SandboxPlan& plan, const control::SandboxPlan::Paths& software);

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace koine::sandbox
