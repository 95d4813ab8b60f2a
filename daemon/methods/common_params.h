#pragma once

#include <vector>

#include "protocol/method_spec.h"

namespace koine {

/// `own`, and then `workspace`, `timeout_ms`, `as`, `await`, `output` and `input`.
std::vector<ParamSpec> with_script_params(std::vector<ParamSpec> own);
/// `path`, `target` and `language`, and then `own`.
std::vector<ParamSpec> after_place(std::vector<ParamSpec> own);
/// Both of these.
std::vector<ParamSpec> with_place_params(std::vector<ParamSpec> own = {});
ParamSpec language_param();
ParamSpec workspace_param();
ParamSpec timeout_param();
ParamSpec output_param();
ParamSpec input_param();

/// Throws "the parameter 'NAME' must NEED".
[[noreturn]] void wrong_param(std::string_view name, std::string_view need);

}  // namespace koine
