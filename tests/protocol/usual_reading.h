#pragma once

#include "protocol/json_reader.h"
#include "protocol/usual_request.h"

namespace koine::test {

/// Whether the general reader makes the same request of that text.
inline bool is_read_alike(std::string_view text, const RpcRequest& usual) {
  Value json = read_json(text);
  const Envelope envelope = read_envelope(json);
  const auto* const general = std::get_if<RpcRequest>(&envelope);
  if (general == nullptr || general->id != usual.id || general->method != usual.method) return false;
  const Value params = Value::map();
  for (const Param& param : usual.named) params.as_map().entries.emplace_back(param.name, param.json);
  return params == (general->params.is_null() ? Value::map() : general->params);
}

}  // namespace koine::test
