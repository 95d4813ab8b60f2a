#pragma once

#include <array>
#include <string_view>

#include "daemon/access/admission.h"
#include "protocol/method_spec.h"

namespace koine {

struct Settings;

/// What a scoped token's `methods` may list.
constexpr std::array<std::string_view, 11> grantable_methods{
    "get", "has", "keys", "observe", "set", "delete", "patch", "call", "subscribe", "emit", "rpc.discover"};

/// Throws `Fault::denied` where the admission rules out the method, whatever its parameters.
void check_method(const Admission& admission, std::string_view method);

/// Throws `Fault::denied`, or its RpcError, where it rules out these parameters. It looks at nothing in the registry.
void check_params(const Admission& admission, std::string_view method, const Params& params, const Settings& settings);

/// Throws `Fault::denied` where it rules out passing a function of the client's.
void check_callback(const Admission& admission);

}  // namespace koine
