#pragma once

namespace koine {

/// For a template, before its first fork.
void note_templates_mappings();

/// Whether this process maps a file that its template does not. True where the kernel will not tell.
bool has_mapped_a_file();

}  // namespace koine
