#include "clients/cli/rpc/remote_error.h"

#include <algorithm>
#include <filesystem>

namespace koine::cli {
namespace {

/// Of a longer stack, only this many frames at each end are shown.
constexpr std::size_t frames_at_each_end = 15;

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

bool has_code(const Json& error, ErrorCode code) { return member(error, "code") == static_cast<int>(code); }

/// As a shell would give it, but never success: what was asked has not been done.
int status_of_death(const Json& end) {
  if (const Json& signal = member(end, "signal"); signal.is_number())
    return exit_status::signal_base + signal.get<int>();
  const Json& status = member(end, "status");
  return status.is_number() && status != exit_status::success ? status.get<int>() : exit_status::error;
}

int status_for(const Json& error) {
  if (has_code(error, ErrorCode::ended)) return status_of_death(member(error, "data"));
  constexpr int status_mask = 0xFF;
  if (has_code(error, ErrorCode::exited)) return error.at("data").at("status").get<int>() & status_mask;
  return has_code(error, ErrorCode::timed_out) ? exit_status::timeout : exit_status::error;
}

std::string headline(const Json& exception) {
  const std::string type = text_of(exception, "type");
  const std::string message = text_of(exception, "message");
  return type + (type.empty() || message.empty() ? "" : ": ") + message;
}

std::string message_for(const Json& error) {
  return has_code(error, ErrorCode::raised) ? headline(member(error, "data")) : text_of(error, "message");
}

/// FILE:LINE, with the file as the user would name it from here.
std::string location(const Json& frame) {
  std::string file = text_of(frame, "file");
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored).string() + '/';
  if (here != "/" && file.starts_with(here)) file.erase(0, here.size());
  const Json& line = member(frame, "line");
  return line.is_number() && line > 0 ? file + ':' + serialize(line) : file;
}

std::string frame_line(const Json& frame) {
  const std::string function = text_of(frame, "function");
  return "    at " + location(frame) + (function.empty() ? "" : " in " + function) + " (" + text_of(frame, "language") +
         ')';
}

std::string frame_lines(const Json& stack) {
  std::string lines;
  for (std::size_t index = 0; index < stack.size(); ++index) {
    if (index == frames_at_each_end && stack.size() > 2 * frames_at_each_end + 1) {
      lines += "\n    ... " + std::to_string(stack.size() - 2 * frames_at_each_end) + " more frames";
      index = stack.size() - frames_at_each_end;
    }
    lines += '\n' + frame_line(stack.at(index));
  }
  return lines;
}

}  // namespace

RemoteError::RemoteError(Json error) : Failure(status_for(error), message_for(error)), error_(std::move(error)) {}

bool RemoteError::is(ErrorCode code) const { return has_code(error_, code); }

const Json& RemoteError::detail(const char* name) const { return member(member(error_, "data"), name); }

bool RemoteError::is_incomplete_input() const { return detail("incomplete") == true; }

bool RemoteError::lacks(const std::string& parameter) const {
  return is(ErrorCode::wrong_params) &&
         std::string_view(what()).find('\'' + parameter + "' is unknown") != std::string_view::npos;
}

bool RemoteError::denies(std::string_view parameter) const {
  return is(ErrorCode::not_allowed) && text_of(member(error_, "data"), "parameter") == parameter;
}

std::string RemoteError::type() const { return text_of(member(error_, "data"), "type"); }

std::string RemoteError::reason() const { return text_of(member(error_, "data"), "reason"); }

std::optional<int> RemoteError::own_exit() const {
  const Json& status = detail("status");
  return reason() == "exit" && status.is_number() ? std::optional(status.get<int>()) : std::nullopt;
}

bool RemoteError::mentions(const std::string& file) const {
  return std::ranges::any_of(detail("stack"), [&](const Json& frame) { return text_of(frame, "file") == file; });
}

std::string RemoteError::trace(bool coloured) const {
  const auto paint = [&](Style style, const std::string& text) { return coloured ? styled(style, text) : text; };
  const Json& data = member(error_, "data");
  std::string text = paint(Style::error, what()) + paint(Style::faint, frame_lines(member(data, "stack")));
  for (const Json* cause = &member(data, "cause"); cause->is_object(); cause = &member(*cause, "cause")) {
    text += "\nCaused by " + headline(*cause) + paint(Style::faint, frame_lines(member(*cause, "stack")));
  }
  return text;
}

void RemoteError::report(bool json) const {
  if (json) {
    tell(serialize(error_) + '\n');
  } else if (is(ErrorCode::raised)) {
    tell(trace(true) + '\n');
  } else if (!is(ErrorCode::exited)) {
    complain(trace(false));
  }
}

}  // namespace koine::cli
