#include "daemon/cluster/ledger.h"

#include "daemon/cluster/parcel.h"
#include "daemon/cluster/scripts.h"
#include "daemon/process/valkey_options.h"
#include "kobject/activity_frame.h"

namespace koine::cluster {

Ledger::Ledger(Context& context)
    : context_(context), valkey_(Valkey::connect(valkey_options(context.services.settings))) {}

Valkey::Command Ledger::command_for(std::string_view script, Arguments arguments) const {
  const std::string prefix = "{" + context_.settings.name + "}:";
  arguments.insert(arguments.begin(), {"EVAL", std::string(script), "2", prefix + "nodes", prefix + "workspaces",
                                       context_.services.instance});
  return arguments;
}

void Ledger::ask(std::string_view script, Arguments arguments, Clock::time_point until,
                 std::function<void(const Valkey::Answer&)> done) {
  valkey_->send(command_for(script, std::move(arguments)), until,
                [this, done = std::move(done)](Valkey::Answer answer) {
                  context_.soon([done, answer = std::move(answer)] { done(answer); });
                });
}

ValkeyReply Ledger::run(std::string_view script, Arguments arguments, Clock::time_point until) {
  return valkey_->run(command_for(script, std::move(arguments)), until);
}

void Ledger::tell(std::string_view script, const Arguments& arguments) {
  ask(script, arguments, Clock::now() + context_.valkey_patience(), [=, this](const Valkey::Answer& answer) {
    if (std::holds_alternative<ValkeyFailure>(answer)) failed_.emplace_back(script, arguments);
  });
}

void Ledger::repeat_what_failed() {
  for (const auto& [script, arguments] : std::exchange(failed_, {})) tell(script, arguments);
}

std::shared_ptr<void> Ledger::take_seat(const WorkspaceOwner& owner, std::size_t most) {
  // Time for a seat that has just been left on another node to come free.
  constexpr milliseconds patience{300};
  const std::string whose = Fields().text(owner.token).text(owner.user).bytes();
  const std::string seat = context_.services.instance + "-" + std::to_string(++seats_);
  // Made first, since a script that fails may have run.
  std::shared_ptr<void> held(this, [=](Ledger* self) { self->tell(scripts::leave_seat, {whose, seat}); });
  const auto began = Clock::now();
  const Activity* const asker = Activity::current();
  const auto usual = began + context_.valkey_patience();
  const auto until = asker != nullptr ? std::min(usual, asker->deadline().value_or(usual)) : usual;
  for (Signal pause; run(scripts::take_seat, {whose, seat, std::to_string(most)}, until).integer == 0;) {
    if (Clock::now() >= began + patience) return nullptr;
    pause.wait(Clock::now() + patience / 10);
  }
  return held;
}

}  // namespace koine::cluster
