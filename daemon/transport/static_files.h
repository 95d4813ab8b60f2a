#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "daemon/access/url_text.h"
#include "daemon/transport/web_message.h"

namespace koine {

struct Settings;

/// The folder of `--static`. Thread-safe.
class StaticFiles {
 public:
  explicit StaticFiles(const Settings& settings);

  [[nodiscard]] bool has_folder() const { return !folder_.empty(); }

  /// Nothing where no file is served at that path. It waits for the disk, so it is not for the loop's thread.
  [[nodiscard]] std::optional<WebResponse> answer(const WebHead& head, const Segments& path) const;

 private:
  struct Found;

  [[nodiscard]] Found find(const std::filesystem::path& relative) const;
  [[nodiscard]] bool may_serve(const std::filesystem::path& real) const;

  const std::filesystem::path folder_;
  /// The daemon's own files, which it does not serve even from that folder.
  std::vector<std::filesystem::path> secrets_;
};

}  // namespace koine
