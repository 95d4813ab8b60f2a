#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <vector>

#include "clients/cli/base/console.h"
#include "clients/cli/base/text.h"
#include "clients/cli/rpc/client.h"

namespace koine::cli {

/// Small enough for a daemon with a low max-message-bytes. It is the pipeline that fills a long link.
constexpr std::size_t part_size = std::size_t{256} << 10U;
constexpr mode_t permission_bits = 0777;

/// What both directions of a copy have.
struct Transfer {
  Client& client;
  Deadline deadline;
  bool is_whole = true;

  /// The parameters of a `file` method.
  [[nodiscard]] Json at(const std::string& path, Json params = Json::object()) const {
    params["path"] = text_or_bytes(path);
    return client.with_workspace(std::move(params));
  }

  /// The rest is copied, and the command then fails.
  void leave_out(const std::string& problem) {
    complain(problem);
    is_whole = false;
  }
};

inline std::string under(const std::string& folder, std::string_view name) {
  return folder + (folder.ends_with('/') ? "" : "/") + std::string(name);
}

/// Where a source goes in a target folder. One with no name of its own, as `site/.`, gives its contents.
inline std::string place_in_folder(const std::string& folder, std::string_view source) {
  const auto names = split(source, "/");
  const bool has_name = !names.empty() && names.back() != "." && names.back() != "..";
  return has_name ? under(folder, names.back()) : folder;
}

/// Each throws Failure. `into` says that the target is to be a folder, even if there is none yet.
void upload(Transfer& transfer, const std::vector<std::string>& sources, const std::string& target, bool into);
void download(Transfer& transfer, const std::vector<std::string>& sources, const std::string& target, bool into);

}  // namespace koine::cli
