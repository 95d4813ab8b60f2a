#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace koine::control {

/// What a template's workspaces may reach, besides the runtimes and the system's programs. Every path is absolute.
struct SandboxPlan {
  using Paths = std::vector<std::filesystem::path>;

  Paths read{};
  Paths write{};
  /// Out of reach, whatever folder they lie in. They need not exist.
  Paths secrets{};
  /// Secrets that the daemon may yet make. Where one would be in reach it is made empty, so that it can be covered.
  Paths coming_secrets{};
  /// What the daemon runs or serves, so that no guest may change it.
  Paths sealed{};
  /// The `write` of every sandbox. A link there may be a guest's work.
  Paths untrusted{};
  bool network = false;
  /// Those that the daemon listens on.
  std::vector<std::uint16_t> closed_ports{};
  /// Those of a cluster's Valkey and nodes, which are closed on every machine.
  std::vector<std::uint16_t> cluster_ports{};
};

/// Inside a sandbox: the file system that holds its own folder, and the one for shared memory.
constexpr const char* own_disk = "/sandbox";
constexpr const char* shared_memory_disk = "/dev/shm";

}  // namespace koine::control
