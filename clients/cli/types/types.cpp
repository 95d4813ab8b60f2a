#include "clients/cli/types/types.h"

#include <algorithm>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"
#include "clients/cli/rpc/pipeline.h"
#include "clients/cli/types/typescript.h"

namespace koine::cli {
namespace {

namespace ts = typescript;

using Lines = std::vector<std::string>;

/// One way to pass a function's parameters.
class Calling {
 public:
  /// `by_position` says how many go by position of those that need not.
  Calling(const Json& parameters, std::size_t by_position) {
    bool has_left_out = false;
    for (const Json& parameter : parameters) {
      const Json& kind = parameter.at("kind");
      if (is_movable(parameter) && by_position == 0) {
        has_left_out = true;
        if (kind == "either") add_keyword(parameter);
      } else if (kind == "positional" || kind == "either") {
        by_position -= is_movable(parameter) ? 1 : 0;
        items_.push_back(name_of(parameter) + ": " + type_of(parameter));
      } else if (kind == "rest" && !has_left_out) {
        items_.push_back("..." + name_of(parameter) + ": " + ts::array_of(parameter.at("schema"), ts::Use::argument));
      } else if (kind == "keyword") {
        add_keyword(parameter);
      } else if (kind == "keyword_rest") {
        keywords_.emplace_back("[key: string]: unknown");
      }
      takes_block_ = takes_block_ || kind == "block";
    }
  }

  /// Whether it may be left out of the arguments that go by position.
  static bool is_movable(const Json& parameter) {
    return parameter.at("kind") == "either" ||
           (parameter.at("kind") == "positional" && parameter.at("required") == false);
  }

  void add_tuples(Lines& tuples) const {
    const auto add = [&](Lines items) {
      tuples.push_back('[' + join(items, ", ") + ']');
      items.emplace_back("block: object");
      if (takes_block_) tuples.push_back('[' + join(items, ", ") + ']');
    };
    if (!needs_keywords_) add(items_);
    if (keywords_.empty()) return;
    Lines items = items_;
    items.push_back("keywords: Keywords<{ " + join(keywords_, "; ") + " }>");
    add(std::move(items));
  }

 private:
  static std::string name_of(const Json& parameter) { return ts::label(display(parameter.at("name"))); }

  static std::string type_of(const Json& parameter) { return ts::type_of(parameter.at("schema"), ts::Use::argument); }

  void add_keyword(const Json& parameter) {
    const bool is_required = parameter.at("required");
    keywords_.push_back(ts::property(display(parameter.at("name")), is_required, type_of(parameter)));
    needs_keywords_ = needs_keywords_ || is_required;
  }

  Lines items_;
  Lines keywords_;
  bool needs_keywords_ = false;
  bool takes_block_ = false;
};

/// A plain parameter list could not say that keywords may follow any number of arguments, or that Ruby's optional
/// parameters may come before required ones.
Lines argument_tuples(const Json& parameters) {
  if (!parameters.is_array()) return {"unknown[]"};
  Lines tuples;
  for (auto count = std::ranges::count_if(parameters, Calling::is_movable); count >= 0; --count) {
    Calling(parameters, count).add_tuples(tuples);
  }
  return tuples;
}

Lines declaration(const std::string& path, const Json& description) {
  const Json& doc = member(description, "doc");
  Lines lines = ts::comment(doc.is_string() ? doc.get<std::string>() : "");
  const Lines tuples = argument_tuples(member(description, "parameters"));
  const std::string opening = ts::literal(path) + "(...args:";
  const Json returned = description.at("kind") == "class" ? Json() : member(description, "returns");
  const std::string closing = "): " + ts::type_of(returned, ts::Use::result) + ';';
  if (tuples.size() == 1) {
    lines.push_back(opening + ' ' + tuples.front() + closing);
    return lines;
  }
  lines.push_back(opening);
  for (const std::string& tuple : tuples) lines.push_back("  | " + tuple);
  lines.push_back(closing);
  return lines;
}

}  // namespace

int types(const Invocation& invocation) {
  Client client(invocation);
  const Deadline deadline = usual_deadline(invocation.options);
  const auto members_at = [&](const Json& params) {
    return member(client.request("describe", params, deadline), "members");
  };
  std::string text = R"(// Printed by `koine types`.
import type { Keywords } from 'koine-client';

declare module 'koine-client' {
  interface Functions {
)";
  Pipeline descriptions(client, deadline);
  for (const Json& module : members_at(Json::object())) {
    for (const Json& name : members_at({{"path", Json::array({module})}})) {
      const std::string path = display(module) + '.' + display(name);
      // No dotted path leads to a name with a dot.
      if (std::ranges::count(path, '.') > 1) continue;
      descriptions.add("describe", {{"path", Json::array({module, name})}}, [&text, path](const Json& description) {
        for (const std::string& line : declaration(path, description)) text += "    " + line + '\n';
      });
    }
  }
  descriptions.drain();
  print_line(text + "  }\n}");
  return exit_status::success;
}

}  // namespace koine::cli
