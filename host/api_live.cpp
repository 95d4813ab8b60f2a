// The functions of the `koine` object for observing, patches, events and jobs.
#include <array>
#include <random>

#include "host/api_functions.h"
#include "host/attachments.h"
#include "host/awaited_activity.h"
#include "host/local_workspace.h"
#include "host/script_host.h"
#include "kobject/announce.h"
#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/observe/dependent_keys.h"
#include "kobject/observe/distant.h"
#include "kobject/observe/observation.h"
#include "kobject/record.h"

namespace koine {
namespace {

using Type = Value::Type;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// A longer delay would overflow the clock.
constexpr Milliseconds longest_delay{1e12};
constexpr Milliseconds shortest_period{1};
/// As `Store::claim_job` asks.
constexpr std::chrono::seconds between_claims{1};

/// Nobody waits for what an asynchronous function goes on to do.
void invoke(const Ref& function, std::span<const Value> arguments = {}) {
  const Value result = function->call({.arguments = arguments, .result = Pass::discard});
  if (!result.is(Type::object) || result.as_object()->kind() != Kind::promise) return;
  result.as_object()->when_settled(Pass::discard, [](const Outcome& outcome) {
    const auto* error = std::get_if<Error>(&outcome);
    if (error == nullptr || error->fault() == Fault::cancelled) return;
    log(LogLevel::error, "an asynchronous observer, listener or job failed: " + error->report());
  });
}

Path path_from(const Value& live) { return parse_path(expand(live, Pass::copy)); }

/// The keywords, and the entries of a map after the function, which stands at that index unless it is a block.
std::vector<Entry> options_after(const Arguments& arguments, std::size_t function) {
  const Call& call = arguments.call;
  std::vector<Entry> given(call.keywords.begin(), call.keywords.end());
  if (const std::size_t last = call.block ? function : function + 1;
      last < call.arguments.size() && !call.arguments[last].is_null()) {
    const Value map = expand(call.arguments[last], Pass::copy);
    if (!map.is(Type::map)) arguments.refuse("a map of options", map);
    given.insert(given.end(), map.as_map().entries.begin(), map.as_map().entries.end());
  }
  return given;
}

ObserveOptions options_of(const Arguments& arguments) {
  ObserveOptions options;
  for (const auto& [name, value] : options_after(arguments, 2)) {
    if (name != "initial" && name != "prior") {
      throw Error(Fault::invalid, "koine.observe has no option " + to_text(name) + "; it has initial and prior");
    }
    if (!value.is_null() && !value.is(Type::boolean)) arguments.refuse("true or false for an option", value);
    (name == "initial" ? options.initial : options.prior) = value == true;
  }
  return options;
}

Value describe_change(const Change& change) {
  constexpr std::array kinds{"set", "insert", "remove"};
  return make_record({{"path", Value::list(change.path)},
                      {"kind", kinds.at(static_cast<std::size_t>(change.kind))},
                      {"old", change.old},
                      {"new", change.now},
                      {"prior", change.prior}});
}

Value attach_observer(const std::shared_ptr<Attachments>& owner, const Ref& root, const Path& path,
                      ObserveOptions options, const Observation::Observer& observer) {
  const auto number = owner->add([&](Attachments::Number) {
    const auto observation = Observation::start(root, path, options, [owner, observer](const Change& change) {
      if (!owner->paused()) observer(change);
    });
    return [observation] { observation->cancel(); };
  });
  return make_handle(owner, number);
}

Value observe(const ApiContext& context, const Arguments& arguments) {
  const auto observer = [function = arguments.function(2)](const Change& change) {
    invoke(function, std::array{describe_change(change)});
  };
  return attach_observer(context.attachments(), arguments.object(0), path_from(arguments.at(1)), options_of(arguments),
                         observer);
}

std::string key_of(const Arguments& arguments) {
  return arguments.at(1).is(Type::integer) ? to_text(arguments.at(1)) : arguments.text(1);
}

template <void (*Announce)(KObject&, const std::string&)>
Value announce(const ApiContext&, const Arguments& arguments) {
  Announce(*arguments.object(0), key_of(arguments));
  return {};
}

Value depends(const ApiContext& context, const Arguments& arguments) {
  const Ref& object = arguments.object(0);
  const std::string key = key_of(arguments);
  const Value listed = expand(arguments.at(2), Pass::copy);
  if (!listed.is(Type::list) && !listed.is(Type::string)) arguments.refuse("a list of paths", listed);
  std::vector<Path> paths;
  for (const Value& path : listed.is(Type::list) ? listed.as_list().items : std::vector{listed}) {
    if (paths.emplace_back(parse_path(path)).empty())
      throw Error(Fault::invalid, "a key cannot depend on an empty path");
  }
  const auto owner = context.attachments();
  if (const auto node = std::dynamic_pointer_cast<Node>(object)) {
    for (const Path& path : paths)
      attach_observer(owner, node, path, {}, [node, key](const Change&) { node->touch(key); });
  } else if (auto* distant = dynamic_cast<Distant*>(object.get())) {
    distant->depend(key, paths);
  } else {
    owner->keep(object);
    add_dependencies(object, key, paths);
  }
  return {};
}

Value patch(const ApiContext& context, const Arguments& arguments) {
  context.host->commons().patch(path_from(arguments.at(0)), arguments.at(1));
  return {};
}

Value on(const ApiContext& context, const Arguments& arguments) {
  const auto owner = context.attachments();
  const auto listener = [owner, function = arguments.function(1)](const std::string& name, const Value& payload) {
    if (!owner->paused()) invoke(function, std::array<Value, 2>{payload, name});
  };
  const auto number =
      owner->add([&](Attachments::Number) { return context.host->commons().listen(arguments.text(0), listener); });
  return make_handle(owner, number);
}

Value emit(const ApiContext& context, const Arguments& arguments) {
  const Call& call = arguments.call;
  Value payload = call.arguments.size() > 1 ? call.arguments[1] : Value();
  if (call.arguments.size() == 1 && !call.keywords.empty()) {
    // Ruby reads a hash with no braces as keywords.
    const bool is_named = call.keywords.size() == 1 && call.keywords.front().first == "payload";
    payload = is_named ? call.keywords.front().second : Value::map({call.keywords.begin(), call.keywords.end()});
  }
  context.host->commons().emit(arguments.text(0), payload);
  return {};
}

Milliseconds delay_of(const Arguments& arguments) {
  const Value& given = arguments.at(0);
  if (!given.is(Type::integer) && !given.is(Type::real)) arguments.refuse("a number of milliseconds", given);
  const Milliseconds delay(given.is(Type::real) ? given.as_real() : static_cast<double>(given.as_integer()));
  if (delay.count() >= 0) return std::min(delay, longest_delay);
  throw Error(Fault::invalid, "a delay is a number of milliseconds from 0, not " + to_text(given));
}

Value schedule(const ApiContext& context, const Ref& function, Milliseconds delay, bool repeats) {
  const auto owner = context.attachments();
  // A job that is due at once still comes after the code that posts it.
  AwaitedActivity* const request = AwaitedActivity::current();
  if (request != nullptr && request->pending() && delay.count() == 0) {
    owner->jobs().hold_briefly();
    request->before_reply(owner.get(), [owner] { owner->jobs().let_go(); });
  }
  const auto number = owner->add([&](Attachments::Number own) {
    return owner->jobs().add({.delay = std::chrono::ceil<Clock::duration>(delay),
                              .repeats = repeats,
                              .when_over = [owner, own] { owner->end(own); }},
                             [function] { invoke(function); });
  });
  return make_handle(owner, number);
}

Value post(const ApiContext& context, const Arguments& arguments) {
  return schedule(context, arguments.function(0), {}, false);
}

Value after(const ApiContext& context, const Arguments& arguments) {
  return schedule(context, arguments.function(1), delay_of(arguments), false);
}

/// Of all the jobs with that name, on every node, the one that holds the claim runs.
Value schedule_once(const ApiContext& context, const Ref& function, Milliseconds period, const Value& name) {
  std::random_device entropy;
  std::uniform_int_distribution<std::uint64_t> any;
  const auto ask = [&commons = context.host->commons(), name,
                    holder = std::to_string(any(entropy))](BackendCall::Kind kind) {
    return commons.run({.kind = kind, .arguments = {name, holder}}) == true;
  };
  const auto owner = context.attachments();
  const auto number = owner->add([&](Attachments::Number own) {
    const auto claim = [ask] { return ask(BackendCall::Kind::claim_job); };
    claim();
    const auto end = [owner, own] { owner->end(own); };
    const auto stop_claiming = owner->jobs().add({.delay = between_claims, .repeats = true, .when_over = end}, claim);
    const auto stop_running = owner->jobs().add(
        {.delay = std::chrono::ceil<Clock::duration>(period), .repeats = true, .when_over = end}, [claim, function] {
          if (claim()) invoke(function);
        });
    return [ask, stop_claiming, stop_running] {
      stop_claiming();
      stop_running();
      try {
        ask(BackendCall::Kind::release_job);
      } catch (const Error& error) {
        log(LogLevel::debug, "a job's claim is left to lapse: " + error.report());
      }
    };
  });
  return make_handle(owner, number);
}

Value every(const ApiContext& context, const Arguments& arguments) {
  const Milliseconds period = std::max(delay_of(arguments), shortest_period);
  Value once;
  for (const auto& [name, value] : options_after(arguments, 1)) {
    if (name != "once") throw Error(Fault::invalid, "koine.every has no option " + to_text(name) + "; it has once");
    if (!value.is_null() && (!value.is(Type::string) || value == "")) arguments.refuse("a name for once", value);
    once = value;
  }
  const Ref& function = arguments.function(1);
  return once.is_null() ? schedule(context, function, period, true) : schedule_once(context, function, period, once);
}

constexpr std::array<ApiFunction, 10> live_table{{{"observe(object, path, fn)", observe, true},
                                                  {"will_change(object, key)", announce<will_change>, true},
                                                  {"did_change(object, key)", announce<did_change>, true},
                                                  {"depends(object, key, paths)", depends, true},
                                                  {"patch(path, steps)", patch},
                                                  {"on(name, fn)", on},
                                                  {"emit(name, payload)", emit},
                                                  {"post(fn)", post},
                                                  {"after(ms, fn)", after},
                                                  {"every(ms, fn)", every}}};

}  // namespace

std::span<const ApiFunction> live_functions() { return live_table; }

}  // namespace koine
