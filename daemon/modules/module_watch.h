#pragma once

#include <filesystem>
#include <vector>

namespace koine {

class Modules;

/// Reloads modules as their files are saved, on a thread that never ends. Throws where the folders cannot be watched.
void watch_modules(const std::vector<std::filesystem::path>& folders, Modules& modules);

}  // namespace koine
