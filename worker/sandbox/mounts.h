#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <utility>

#include "worker/control/descriptor.h"

// The kernel's calls for mounts. All throw Error.
namespace koine::sandbox {

enum class Access : std::uint8_t { read, write, device, none };

using MountOptions = std::initializer_list<std::pair<const char*, const char*>>;

/// A new file system that is not attached yet.
control::Descriptor make_file_system(const char* type, MountOptions options);
/// What is at `path`, with the mounts under it, not attached yet. No step of the path may be a link.
control::Descriptor copy_tree(const std::filesystem::path& path, Access access);
void make_read_only(const control::Descriptor& tree);
void attach(const control::Descriptor& tree, const std::filesystem::path& place);

/// No mount made from now on shows elsewhere, nor the other way round.
void make_mounts_private();
/// Makes the working folder the root, and drops every mount outside it.
void make_working_folder_the_root();

}  // namespace koine::sandbox
