#pragma once

#include "worker/sandbox/layout.h"

namespace koine::sandbox {

/// Replaces this mount namespace's files with the layout's, a /proc and /dev of its own, and the empty `own_folder`.
/// The folders on the way to those can be passed, but not listed. Throws Error.
void enter_view(const Layout& layout, const std::filesystem::path& own_folder);

}  // namespace koine::sandbox
