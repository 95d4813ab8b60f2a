#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kobject/function_ref.h"

namespace koine::js {

// As in Engine.

void preload(std::string_view name);
std::vector<std::string> loaded_files();
void forget_file(std::string_view path);
void freeze();
int fork_template(FunctionRef<int()> inner);

}  // namespace koine::js
