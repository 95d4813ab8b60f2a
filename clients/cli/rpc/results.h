#pragma once

#include <string>
#include <vector>

#include "clients/cli/rpc/client.h"

/// Results on standard output, for people or with --json as wire JSON.
namespace koine::cli {

void print_value(Client& client, const Options& options, const Json& value);

/// Null prints nothing, as most code that gives it was run for its effect.
void print_result(Client& client, const Options& options, const Json& value);

/// What `Client::detach` gave. Returns the exit status.
int print_job(const Options& options, const Json& started);

void print_rows(const Options& options, const std::vector<std::string>& columns, const Json& rows);

}  // namespace koine::cli
