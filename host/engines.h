#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/host_settings.h"
#include "kobject/plugin.h"

namespace koine {

/// Loads a shared library for good, and asks its entry what it offers. Throws Error.
Plugin load_plugin(const std::filesystem::path& library);

/// Where this installation has them, each with its glue.
std::filesystem::path engines_folder();

/// The engines that a host runs, in the order of their folders' names. Fixed once made, so thread-safe.
class Engines {
 public:
  /// Finds the plug-ins beside the program, and prepares those that the settings pick. Before any thread starts.
  explicit Engines(const HostSettings& settings);

  /// Boots them side by side, and throws what the first that fails threw.
  void start(Host& host) const;

  [[nodiscard]] const std::vector<Engine*>& all() const { return engines_; }
  /// By name or MIME type, in any letter case. Throws `Fault::not_found`.
  [[nodiscard]] std::size_t index_of(std::string_view language) const;
  /// As `index_of`, but null where there is none.
  [[nodiscard]] Engine* find(std::string_view language) const;
  /// Null where none has that ending, in any letter case.
  [[nodiscard]] Engine* for_file(const std::filesystem::path& file) const;

 private:
  void list_spellings();
  [[nodiscard]] std::optional<std::size_t> find_index(std::string_view language) const;

  std::vector<Engine*> engines_;
  /// Each name and alias, with its engine's index.
  std::vector<std::pair<std::string, std::size_t>> spellings_;
};

}  // namespace koine
