#include "kobject/bundle.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kobject/activity.h"
#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

constexpr std::string_view plain_type = "text/plain";

constexpr auto jupyter_methods = std::to_array<DisplayMethod>({{"_repr_mimebundle_"},
                                                               {"_repr_html_", "text/html"},
                                                               {"_repr_markdown_", "text/markdown"},
                                                               {"_repr_svg_", "image/svg+xml"},
                                                               {"_repr_png_", "image/png"},
                                                               {"_repr_jpeg_", "image/jpeg"},
                                                               {"_repr_latex_", "text/latex"},
                                                               {"_repr_json_", "application/json"},
                                                               {"_repr_javascript_", "application/javascript"},
                                                               {"_repr_pdf_", "application/pdf"},
                                                               {"to_html", "text/html"}});

bool is_json_type(std::string_view type) { return type == "application/json" || type.ends_with("+json"); }

bool is_text_type(std::string_view type) {
  return type.starts_with("text/") || type.ends_with("+xml") || type == "application/javascript";
}

bool is_binary_type(std::string_view type) {
  const bool is_media = type.starts_with("image/") || type.starts_with("audio/") || type.starts_with("video/");
  return !is_text_type(type) && (is_media || type == "application/pdf");
}

bool is_base64(std::string_view text) {
  return text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n") ==
         std::string_view::npos;
}

[[noreturn]] void refuse_data(std::string_view what, std::string_view type) {
  throw Error(Fault::conversion, std::string(what) + " cannot be shown as " + std::string(type));
}

/// Expects a copy with no cycle, as `Pass::wire` makes.
Value as_json_data(const Value& data, std::string_view type) {
  switch (data.type()) {
    case Value::Type::list: {
      std::vector<Value> items;
      items.reserve(data.as_list().items.size());
      for (const Value& item : data.as_list().items) items.push_back(as_json_data(item, type));
      return Value::list(std::move(items));
    }
    case Value::Type::map: {
      std::vector<Entry> entries;
      for (const auto& [key, item] : data.as_map().entries) {
        const Value name = as_json_data(key, type);
        if (name.is(Value::Type::list) || name.is(Value::Type::map)) refuse_data("the key " + to_text(key), type);
        entries.emplace_back(name.is(Value::Type::string) ? name : Value(to_text(name)), as_json_data(item, type));
      }
      return Value::map(std::move(entries));
    }
    case Value::Type::object:
      if (auto simple = data.as_object()->operate({.what = Operator::json_value})) {
        if (simple->type() < Value::Type::list) return as_json_data(*simple, type);
      }
      refuse_data("a " + data.as_object()->type_name(), type);
    case Value::Type::instant:
      if (auto text = instant_text(data.as_instant())) return std::move(*text);
      refuse_data(to_text(data), type);
    case Value::Type::real:
      if (!std::isfinite(data.as_real())) refuse_data(to_text(data), type);
      return data;
    case Value::Type::bytes:
      refuse_data("bytes", type);
    case Value::Type::string:
      return scrub_utf8(data.as_string());
    default:
      return data.in_form(Form::ordinary);
  }
}

/// Ruby and PHP do not always tell text from bytes, so the type decides.
Value as_display_data(const Value& data, std::string_view type) {
  if (is_json_type(type)) return as_json_data(data, type);
  if (data.is(Value::Type::bytes)) return is_text_type(type) ? Value(scrub_utf8(data.as_bytes())) : data;
  if (data.is(Value::Type::string)) {
    const std::string& text = data.as_string();
    return is_binary_type(type) && !is_base64(text) ? Value(Bytes{text}) : Value(scrub_utf8(text));
  }
  if (data.is(Value::Type::object) && data.as_object()->traits().has_buffer && !is_text_type(type)) {
    const Buffer memory = data.as_object()->buffer();
    return Bytes{std::string(static_cast<const char*>(memory.data), memory.byte_size)};
  }
  if (is_text_type(type) || is_binary_type(type)) refuse_data(describe(data.type()), type);
  return as_json_data(data, type);
}

/// Gives a script's failure or a refusal, and lets what ends a request pass.
template <typename Action>
std::optional<Error> failure_of(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.is_stop() || error.fault() == Fault::exit || error.fault() == Fault::unwind) throw;
    return error;
  }
}

/// Null for `include` and `exclude` where they are required. Empty if the function needs anything else.
std::optional<std::vector<Entry>> required_keywords(KObject& function, std::vector<Value>& arguments) {
  std::vector<Entry> keywords;
  const auto signature = function.operate({.what = Operator::signature});
  const Value* parameters = signature ? signature->as_map().find("parameters") : nullptr;
  if (parameters == nullptr || parameters->is_null()) return keywords;
  for (const Value& row : parameters->as_list().items) {
    const Map& parameter = row.as_map();
    if (*parameter.find("required") != Value(true)) continue;
    const Value& name = *parameter.find("name");
    if (name != Value("include") && name != Value("exclude")) return std::nullopt;
    if (*parameter.find("kind") == Value("keyword")) {
      keywords.emplace_back(name, Value());
    } else {
      arguments.emplace_back();
    }
  }
  return keywords;
}

class BundleMaker {
 public:
  BundleMaker(KObject& object, const DisplayHabits& habits)
      : object_(object), access_(habits.access), caller_(habits.caller) {}

  /// The first method of a type decides, so `to_html` does not overrule a `_repr_html_` that declines.
  void try_method(const DisplayMethod& method) {
    if (has(method.type) || std::ranges::find(declined_, method.type) != declined_.end()) return;
    Value member;
    if (failure_of([&] { member = member_named(method.name); })) return;
    if (member.is(Value::Type::object)) {
      try_function(*member.as_object(), method);
    } else if (member.is(Value::Type::string) && access_ == Access::member && method.name.starts_with("to_")) {
      // Ruby's attribute readers are read as data.
      add_or_tell(method.name, method.type, member);
    }
  }

  void try_function(KObject& function, const DisplayMethod& method) {
    if (function.kind() != Kind::function && !function.traits().callable) return;
    attempt(method.name, [&] {
      std::vector<Value> arguments;
      const auto keywords = required_keywords(function, arguments);
      if (!keywords) return;
      if (caller_) arguments.emplace(arguments.begin(), function.shared_from_this());
      const Call call{.arguments = arguments, .keywords = *keywords, .result = Pass::live};
      const Value live = wait_for((caller_ ? *caller_ : function).call(call), Pass::live);
      const bool is_tuple =
          live.form() == Form::tuple || (live.is(Value::Type::object) && live.as_object()->type_name() == "tuple");
      const Value result = expand(live, Pass::wire);
      if (method.type.empty()) return add_all(method.name, without_metadata(result));
      if (result.is_null()) declined_.push_back(method.type);
      // A list of two is also good JSON, so there only a tuple is data with metadata.
      add(method.type, is_json_type(method.type) && !is_tuple ? result : without_metadata(result));
    });
  }

  Value finish(std::string plain_text) {
    if (!has(plain_type)) entries_.emplace(entries_.begin(), plain_type, std::move(plain_text));
    return Value::map(std::move(entries_));
  }

 private:
  static bool has_metadata(const Value& result) {
    if (!result.is(Value::Type::list) || result.as_list().items.size() != 2) return false;
    const Value& metadata = result.as_list().items[1];
    return metadata.is(Value::Type::map) || metadata.is_null();
  }

  static Value without_metadata(const Value& result) {
    return has_metadata(result) ? result.as_list().items[0] : result;
  }

  [[nodiscard]] bool has(std::string_view type) const {
    return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.first.as_string() == type; });
  }

  Value member_named(std::string_view name) {
    // A catch-all may treat names with an underscore apart, so the decoy has the same form.
    const bool is_jupyters = name.starts_with('_');
    const char* decoy = is_jupyters ? "_ipython_canary_method_should_not_exist_" : "to_nothing_that_should_exist";
    std::optional<bool>& answers_all = answers_all_.at(is_jupyters ? 1 : 0);
    if (!answers_all) answers_all = !object_.get(decoy, access_, Pass::live).value_or(Value()).is_null();
    if (*answers_all && !declares(name, decoy)) return {};
    return object_.get(name, access_, Pass::live).value_or(Value());
  }

  /// Whether it has such a method besides its catch-all.
  bool declares(std::string_view name, std::string_view decoy) {
    const std::vector<std::string> members = object_.members();
    if (std::ranges::find(members, name) != members.end()) return true;
    const auto lineage = object_.operate({.what = Operator::lineage});
    if (!lineage || lineage->as_list().items.empty()) return false;
    KObject& type = *lineage->as_list().items.front().as_object();
    return type.has(name, Access::member) && !type.has(decoy, Access::member);
  }

  template <typename Action>
  void attempt(std::string_view method, const Action& action) {
    const auto failure = failure_of(action);
    if (!failure) return;
    write_output(Stream::err, object_.type_name() + "." + std::string(method) + " failed: " + failure->report() + "\n");
  }

  void add(std::string_view type, const Value& data) {
    if (!data.is_null() && !has(type)) entries_.emplace_back(type, as_display_data(data, type));
  }

  void add_or_tell(std::string_view method, std::string_view type, const Value& data) {
    if (!type.empty()) attempt(method, [&] { add(type, data); });
  }

  void add_all(std::string_view method, const Value& bundle) {
    if (bundle.is_null()) return;
    if (bundle.is(Value::Type::list)) {
      // IRuby's `to_iruby` gives one type and its data.
      const std::vector<Value>& pair = bundle.as_list().items;
      if (pair.size() == 2 && pair[0].is(Value::Type::string)) return add(pair[0].as_string(), pair[1]);
    }
    if (!bundle.is(Value::Type::map)) refuse_data(describe(bundle.type()), "a MIME bundle");
    for (const auto& [type, data] : bundle.as_map().entries) {
      if (!type.is(Value::Type::string)) refuse_data(to_text(type), "a MIME type");
      add_or_tell(method, type.as_string(), data);
    }
  }

  KObject& object_;
  Access access_;
  Ref caller_;
  std::array<std::optional<bool>, 2> answers_all_{};
  std::vector<std::string_view> declined_;
  std::vector<Entry> entries_;
};

}  // namespace

Value plain_bundle(std::string plain_text) { return Value::map({{plain_type, std::move(plain_text)}}); }

Value bundle_of(KObject& object, std::string plain_text, const DisplayHabits& habits) {
  BundleMaker maker(object, habits);
  if (habits.first) maker.try_function(*habits.first, {"display"});
  if (!object.traits().is_class && (!object.traits().plain || habits.access != Access::member)) {
    for (const DisplayMethod& method : jupyter_methods) maker.try_method(method);
    for (const DisplayMethod& method : habits.methods) maker.try_method(method);
  }
  return maker.finish(std::move(plain_text));
}

void display_output(const Value& bundle) {
  if (bundle.is_null()) return;
  if (Activity* activity = Activity::current()) {
    activity->display(bundle);
  } else if (const Value* text = bundle.as_map().find(plain_type)) {
    log_sinks().output(Stream::out, text->as_string() + '\n');
  }
}

}  // namespace koine
