#pragma once

#include <filesystem>

#include "daemon/modules/catalogue.h"

namespace koine {

/// Fills `source` from a module.toml, its name first. Throws `Fault::invalid`, naming the file and the mistake.
void read_manifest(const std::filesystem::path& file, ModuleSource& source);

}  // namespace koine
