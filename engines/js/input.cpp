#include "engines/js/input.h"

#include "engines/common/input.h"
#include "engines/js/activity.h"
#include "engines/js/convert.h"
#include "engines/js/natives.h"

namespace koine::js {
namespace {

bool is_input_routed = false;

/// With its line end. It need not be UTF-8.
Value line_from_client(const Prompt& prompt) {
  std::string line = ask_for_line(prompt);
  return line.empty() ? Value() : Bytes{std::move(line)};
}

/// Asks once it is awaited, on a thread of its own.
class NextLine final : public KObject {
 public:
  explicit NextLine(Prompt prompt) : KObject("koine", "line", {.kind = Kind::promise}), prompt_(std::move(prompt)) {}

  void when_settled(Pass /*pass*/, std::function<void(Outcome)> done) override {
    runtime().host->start_thread([activity = Activity::current()->shared_from_this(), prompt = prompt_, done] {
      Outcome outcome;
      try {
        const ActivityFrame frame(activity);
        outcome = line_from_client(prompt);
      } catch (...) {
        outcome = current_error();
      }
      done(std::move(outcome));
    });
  }

 private:
  Prompt prompt_;
};

Handle takes_input(InJs& js, const Arguments& arguments) {
  return js.boolean(Attachment::of<CarriedActivity>(js, arguments[0])->activity()->takes_input());
}

Handle read_line(InJs& js, const Arguments& /*arguments*/) {
  return to_js(js, abroad(js, [] { return line_from_client({}); }, CallAbroad::Reason::aside));
}

Handle next_line(InJs& js, const Arguments& arguments) {
  return to_js(js, std::make_shared<NextLine>(Prompt{.text = js.text(arguments[0])}));
}

}  // namespace

bool must_route_input(const Activity& activity) { return !is_input_routed && activity.takes_input(); }

void route_input(InJs& js) {
  js.glue("routeInput");
  is_input_routed = true;
}

void add_input_natives(Natives& natives) {
  natives.add<takes_input>("takesInput");
  natives.add<read_line>("readLine");
  natives.add<next_line>("nextLine");
}

}  // namespace koine::js
