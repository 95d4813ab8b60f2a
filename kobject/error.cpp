#include "kobject/error.h"

#include <iterator>
#include <new>

namespace koine {

Error::Error(Fault fault, std::string message) : Error(ErrorDetail{.fault = fault, .message = std::move(message)}) {}

Error Error::exit(int status) {
  return Error(ErrorDetail{.fault = Fault::exit,
                           .message = "the script called exit with status " + std::to_string(status),
                           .exit_status = status});
}

Error Error::ended(ProcessEnd end, std::string_view more) {
  std::string message = "the isolated workspace has ended (" + end.reason + ")";
  if (end.signal) message += " with signal " + std::to_string(*end.signal);
  if (end.status) message += " with status " + std::to_string(*end.status);
  if (!more.empty()) message.append(": ").append(more);
  return Error(ErrorDetail{.message = std::move(message),
                           .language = "koine",
                           .type = "WorkspaceEnded",
                           .process_end = std::make_shared<const ProcessEnd>(std::move(end))});
}

Error Error::past_limit(std::string_view subject, std::size_t limit, std::string_view setting) {
  return {Fault::limit, "the " + std::string(subject) + " is past the limit of " + std::to_string(limit) +
                            " (setting " + std::string(setting) + ")"};
}

bool Error::is_stop() const {
  return fault() == Fault::timeout || fault() == Fault::cancelled || fault() == Fault::exhausted;
}

Error Error::through(std::vector<Frame> frames) const {
  // Endless recursion through several languages would otherwise copy an ever longer stack at each crossing.
  constexpr std::size_t most_frames = 512;
  if (frames.empty() || detail_->stack.size() >= most_frames) return *this;
  ErrorDetail longer = *detail_;
  longer.stack.insert(longer.stack.end(), std::make_move_iterator(frames.begin()),
                      std::make_move_iterator(frames.end()));
  return Error(std::move(longer));
}

std::string Error::report() const {
  std::string text;
  for (const ErrorDetail* link = detail_.get(); link != nullptr; link = link->cause.get()) {
    if (link != detail_.get()) text += "\ncaused by ";
    if (!link->type.empty()) text += link->type + ": ";
    text += link->message;
    for (const Frame& frame : link->stack) {
      text += "\n  at " + frame.function + " (" + frame.file + ":" + std::to_string(frame.line) + ", " +
              frame.language + ")";
    }
  }
  return text;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Fault::limit, "the daemon is out of memory"};
  } catch (const std::exception& error) {
    return {Fault::invalid, error.what()};
  } catch (...) {
    return {Fault::invalid, "native code threw something that is no exception"};
  }
}

}  // namespace koine
