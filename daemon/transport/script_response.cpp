#include "daemon/transport/script_response.h"

#include <algorithm>
#include <array>

#include "daemon/access/url_text.h"
#include "kobject/copier.h"
#include "kobject/text.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

/// They say where a message ends and what becomes of the connection, so only the daemon can know them.
constexpr std::array<std::string_view, 7> framing_headers{"connection", "content-length",    "date",   "keep-alive",
                                                          "trailer",    "transfer-encoding", "upgrade"};

class ScriptResponse final : public KObject {
 public:
  explicit ScriptResponse(WebResponse response)
      : KObject("koine", "Response", {.weight = response.body.size()}), response_(std::move(response)) {}

  [[nodiscard]] const WebResponse& response() const { return response_; }
  std::string display() override { return "<Response " + std::to_string(response_.status) + ">"; }

 private:
  const WebResponse response_;
};

WebResponse as_json(const Value& data) {
  WebResponse response{.content_type = "application/json"};
  write_value(response.body, expand(data, Pass::wire), [](const Ref& object) -> std::string {
    throw Error(Fault::conversion, "a response can hold only data, and this one holds an object: " +
                                       std::string(object->language()) + " " + object->type_name());
  });
  return response;
}

WebResponse with_body(const Value& body) {
  if (body.is_null()) return {.content_type = ""};
  if (!body.is(Value::Type::bytes) && !body.is(Value::Type::string)) return as_json(body);
  const std::string& content = body.is(Value::Type::bytes) ? body.as_bytes() : body.as_string();
  const std::size_t limit = copy_limits().result_bytes;
  if (content.size() > limit) throw Error::past_limit("size of the response", limit, "max-result-bytes");
  if (body.is(Value::Type::bytes)) return {.body = content, .content_type = "application/octet-stream"};
  if (has_lone_surrogate(content)) {
    throw Error(Fault::conversion, "the response holds a lone surrogate, which UTF-8 cannot carry");
  }
  return {.body = content};
}

void add_header(WebResponse& response, const std::string& name, const Value& value) {
  if (!value.is(Value::Type::string) && !value.is(Value::Type::integer)) {
    throw Error(Fault::invalid, "the header " + name + " must be a string, an integer or a list of those, not " +
                                    std::string(describe(value.type())));
  }
  std::string text = value.is(Value::Type::string) ? value.as_string() : to_text(value);
  const auto is_control = [](unsigned char letter) { return (letter < ' ' && letter != '\t') || letter == 0x7F; };
  if (std::ranges::any_of(text, is_control) || has_lone_surrogate(text)) {
    throw Error(Fault::invalid, "the header " + name + " holds a line break, or another character that HTTP forbids");
  }
  const std::string known_as = lower_case(name);
  if (known_as == "content-type") {
    response.content_type = std::move(text);
  } else if (std::ranges::count(framing_headers, known_as) == 0) {
    response.headers.emplace_back(name, std::move(text));
  }
}

}  // namespace

Ref make_script_response(const Value& body, const Value& status, const Value& headers) {
  const std::int64_t number = status.is_null() ? 200 : status.as_integer();
  if (number < 200 || number > 599) {
    throw Error(Fault::invalid, "a response's status is from 200 to 599, not " + std::to_string(number));
  }
  WebResponse response = with_body(body);
  response.status = static_cast<unsigned>(number);
  for (const auto& [name, given] : headers.as_map().entries) {
    if (!name.is(Value::Type::string) || !is_http_token(name.as_string())) {
      throw Error(Fault::invalid, to_text(name).substr(0, 200) + " cannot be the name of a header");
    }
    for (const Value& value : given.is(Value::Type::list) ? given.as_list().items : std::vector<Value>(1, given)) {
      add_header(response, name.as_string(), value);
    }
  }
  return std::make_shared<ScriptResponse>(std::move(response));
}

WebResponse response_from(const Value& result) {
  const auto* made = result.is(Value::Type::object) ? dynamic_cast<ScriptResponse*>(result.as_object().get()) : nullptr;
  return made != nullptr ? made->response() : as_json(result);
}

}  // namespace koine
