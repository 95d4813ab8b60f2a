#pragma once

#include <string_view>
#include <vector>

#include "kobject/value.h"

namespace koine {

class Request;
class RequestActivity;

/// A row of `status`, while it runs.
Value describe_running(const RequestActivity& activity);
/// For a signal handler on the thread that runs it.
void describe_without_allocating(const Request& request, void (*write)(std::string_view));
/// For the log, which never has a parameter.
std::vector<Entry> log_fields(const Request& request);

}  // namespace koine
