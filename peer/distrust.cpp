#include "peer/distrust.h"

#include "kobject/copier.h"
#include "kobject/observe/distant.h"
#include "kobject/text.h"
#include "peer/made_for_guest.h"

namespace koine::peer {
namespace {

struct TakenIn {
  std::weak_ptr<Activity> activity;
  Clock::time_point last_answer;
  std::size_t weight = 0;
  std::size_t open_questions = 0;
};

thread_local TakenIn taken_in;

template <class Wanted>
bool is_about(const Message& question) {
  return dynamic_cast<Wanted*>(question.values.at(0).as_object().get()) != nullptr;
}

bool is_allowed(const Message& question) {
  switch (question.verb) {
    case Verb::get:
    case Verb::set:
    case Verb::has:
    case Verb::remove:
    case Verb::keys:
    case Verb::members:
    case Verb::size:
    case Verb::contents:
    case Verb::splice:
    case Verb::portion:
    case Verb::splice_if:
    case Verb::edit_if:
    case Verb::pass:
    case Verb::call:
    case Verb::construct:
    case Verb::operate:
    case Verb::display:
    case Verb::when_settled:
    case Verb::needs_this_thread:
    case Verb::insert:
      return is_about<MadeForGuest>(question);
    // An object that is not Distant would be entered in this process's own tables.
    case Verb::follow:
    case Verb::announce:
      return is_about<MadeForGuest>(question) && is_about<Distant>(question);
    case Verb::notice:
    case Verb::patch:
    case Verb::listen:
    case Verb::emit:
    case Verb::write:
    case Verb::show:
    case Verb::read_line:
      return true;
    default:
      return false;
  }
}

}  // namespace

void check_question(const Message& question) {
  if (question.error) throw Error(*question.error);
  if (!is_allowed(question)) throw Error(Fault::denied, "this is not allowed in a sandbox");
}

Error disarmed(const Error& reason) {
  const auto cut = [](const std::string& text) { return scrub_utf8(std::string_view(text).substr(0, 1000)); };
  const ErrorDetail& detail = reason.detail();
  return Error(ErrorDetail{.fault = detail.fault,
                           .message = cut(detail.message),
                           .language = cut(detail.language),
                           .type = cut(detail.type),
                           .exit_status = detail.exit_status});
}

Intake::Intake(const Message& question, bool is_nested) : weight_before_(is_nested ? taken_in.weight : 0) {
  ++taken_in.open_questions;
  taken_in.weight = weight_before_ + question.weight;
}

Intake::~Intake() {
  --taken_in.open_questions;
  taken_in.weight = weight_before_;
}

void Intake::before_asking(const std::shared_ptr<Activity>& activity) {
  constexpr std::size_t most_nested = 128;
  if (taken_in.open_questions > most_nested) {
    throw Error(Fault::limit, "calls between a sandbox and the daemon nest too deeply");
  }
  if (taken_in.open_questions > 0) return;
  // Only a pause tells one piece of work from the next where neither has an activity.
  const bool goes_on =
      activity ? taken_in.activity.lock() == activity : Clock::now() - taken_in.last_answer < std::chrono::seconds(1);
  if (!goes_on) taken_in = {.activity = activity, .last_answer = Clock::now()};
}

void Intake::count(const Message& answer) {
  const std::size_t limit = 2 * copy_limits().result_bytes;
  taken_in.last_answer = Clock::now();
  taken_in.weight += answer.weight;
  if (taken_in.weight > limit) {
    throw Error::past_limit("size of what a sandbox has answered", limit, "max-result-bytes, times 2");
  }
}

}  // namespace koine::peer
