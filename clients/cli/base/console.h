#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace koine::cli {

enum class Style : std::uint8_t { error, faint };

/// Gives closed standard descriptors to /dev/null, so that no socket takes their place. Returns them.
std::vector<int> occupy_standard_descriptors();

/// Unbuffered. Throws Failure if the text cannot be written, and a silent one if its reader has gone.
void write_text(int descriptor, std::string_view text);

inline void print_line(const std::string& line) { write_text(STDOUT_FILENO, line + '\n'); }

/// Writes to standard error, and never throws Failure: there would be nowhere to report it.
void tell(std::string_view text);

/// "koine: MESSAGE" on standard error.
void complain(std::string_view message);

/// Text for standard error, coloured if that is a terminal which wants colour.
std::string styled(Style style, std::string_view text);

bool is_file(const std::string& name);

/// The whole of a file, or of standard input for "-". Throws UsageError.
std::string read_input(const std::string& name);

mode_t own_umask();

/// The value of an environment variable; empty if it is unset.
std::string_view environment(const char* name);

}  // namespace koine::cli
