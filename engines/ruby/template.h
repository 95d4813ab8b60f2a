#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace koine::ruby {

// Ruby's side of a template, as `Engine` describes it. All on the worker that forks, with no engine's lock.

void preload_library(std::string_view name);
std::vector<std::string> list_loaded_files();
void forget_loaded_file(std::string_view path);
void freeze_template();
/// In the child this thread is Ruby's main one, and the only one until `reopen_in_child`.
int fork_template();
void reopen_in_child();
void adopt_child_process();

}  // namespace koine::ruby
