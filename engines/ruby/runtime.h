#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engines/common/fork.h"
#include "engines/ruby/crossing.h"
#include "kobject/engine.h"

namespace koine::ruby {

inline constexpr std::string_view language_name = "ruby";

/// The glue's modules and classes that C++ needs. They never move.
struct Glue {
  /// What a look-up gives where there is nothing, since nil is a value.
  VALUE missing;
  VALUE errors, threads, process, template_process, own_signals, hooks, input, operators, iteration, bare_names;
  VALUE object_owner, list_owner, map_owner, names_owner;
  VALUE module_scope, real_scope, names, cursor, each_cursor, stop, halt;
  VALUE signatures, missing_method, subscripts, match, subclassing, counterpart;
  VALUE ref_marker, keywords_marker, block_marker, tuple_marker, slice_marker;
  VALUE instance, function, collection, callable_collection, iterator, list, map, file, exact_number;
  VALUE derived, derived_error;
};

// Valid once the runtime has started, which sets them.
inline Glue glue_objects;
inline Host* daemon_host = nullptr;

inline const Glue& glue() { return glue_objects; }
inline Host& host() { return *daemon_host; }

/// Starts Ruby's main thread and the bare interpreter. It edits the environment, so no other thread may be running.
void prepare_runtime();

/// Loads RubyGems and the glue. `paths` are gem folders, or folders of Ruby files.
void start_runtime(Host& host, const std::filesystem::path& glue_folder, const std::vector<std::string>& paths);

}  // namespace koine::ruby
