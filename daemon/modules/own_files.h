#pragma once

#include <set>
#include <span>

#include "daemon/modules/catalogue.h"

namespace koine {

// A module's own files are those in its folder, and those under its folder of --modules that are in no module's.
// Installed packages are nobody's. These enter the engines.

/// Whether a folder of that name holds only what tools and package managers wrote.
bool is_kept_by_tools(const std::filesystem::path& name);

/// Makes the engines read those modules' own files again when they are next imported.
void forget_helpers(std::span<const std::string> names, const Catalogue& catalogue, const Engines& engines);

/// The modules whose code may be another now that these files have changed.
std::set<std::string> modules_of(const std::set<std::filesystem::path>& changed, const Catalogue& catalogue,
                                 const Engines& engines);

}  // namespace koine
