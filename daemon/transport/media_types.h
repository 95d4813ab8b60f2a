#pragma once

#include <filesystem>
#include <string>

namespace koine {

/// The Content-Type that a file's name suggests.
std::string media_type_of(const std::filesystem::path& file);

}  // namespace koine
