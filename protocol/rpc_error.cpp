#include "protocol/rpc_error.h"

namespace koine {
namespace {

constexpr int most_causes = 32;

Code code_of(Fault fault) {
  switch (fault) {
    case Fault::script:
    case Fault::unwind:
    case Fault::stack_overflow:
      return Code::script_raised;
    case Fault::exit:
      return Code::exited;
    case Fault::timeout:
      return Code::timed_out;
    case Fault::cancelled:
      return Code::cancelled;
    case Fault::exhausted:
    case Fault::limit:
      return Code::past_limit;
    case Fault::not_found:
    case Fault::out_of_range:
      return Code::not_found;
    case Fault::invalid:
      return Code::invalid_params;
    case Fault::conversion:
      return Code::not_convertible;
    case Fault::denied:
      return Code::not_allowed;
    case Fault::test_failed:
      return Code::test_failed;
    case Fault::unavailable:
      return Code::store_unavailable;
  }
  return Code::script_raised;
}

std::vector<Entry> describe_raise(const ErrorDetail& detail, int depth) {
  std::vector<Value> stack;
  stack.reserve(detail.stack.size());
  for (const Frame& frame : detail.stack) {
    stack.push_back(Value::map(
        {{"language", frame.language}, {"file", frame.file}, {"line", frame.line}, {"function", frame.function}}));
  }
  std::vector<Entry> data{{"language", detail.language.empty() ? "koine" : detail.language},
                          {"type", detail.type.empty() ? "Error" : detail.type},
                          {"message", detail.message},
                          {"stack", Value::list(std::move(stack))}};
  if (detail.incomplete) data.emplace_back("incomplete", true);
  if (detail.cause && depth < most_causes)
    data.emplace_back("cause", Value::map(describe_raise(*detail.cause, depth + 1)));
  return data;
}

}  // namespace

RpcError::RpcError(const Error& error) : code(code_of(error.fault())), message(error.what()) {
  const ErrorDetail& detail = error.detail();
  if (const auto& end = detail.process_end) {
    code = Code::workspace_ended;
    data.emplace_back("reason", end->reason);
    if (end->signal) data.emplace_back("signal", *end->signal);
    if (end->status) data.emplace_back("status", *end->status);
  } else if (detail.may_have_happened) {
    code = Code::store_unavailable;
    data.emplace_back("may_have_happened", *detail.may_have_happened);
  } else if (code == Code::script_raised) {
    data = describe_raise(detail, 0);
    if (!detail.type.empty()) message = message.empty() ? detail.type : detail.type + ": " + message;
  } else if (code == Code::exited) {
    data.emplace_back("status", detail.exit_status);
  }
}

RpcError current_rpc_error() {
  try {
    throw;
  } catch (const RpcError& error) {
    return error;
  } catch (...) {
    return RpcError(current_error());
  }
}

}  // namespace koine
