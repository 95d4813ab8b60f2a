#pragma once

#include <vector>

#include "protocol/method_spec.h"

namespace koine {

/// `own`, and then `workspace`, `timeout_ms`, `as`, `await` and `output`.
std::vector<ParamSpec> with_script_params(std::vector<ParamSpec> own);
/// `target`, `language` and `path`, and then `with_script_params(own)`.
std::vector<ParamSpec> with_place_params(std::vector<ParamSpec> own = {});
ParamSpec language_param();
ParamSpec workspace_param();
ParamSpec timeout_param();
ParamSpec output_param();

/// Throws "the parameter 'NAME' must NEED".
[[noreturn]] void wrong_param(std::string_view name, std::string_view need);

}  // namespace koine
