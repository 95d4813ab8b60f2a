#include "tests/soak/visit.h"

#include <array>
#include <thread>

namespace koine::test {
namespace {

class Visit {
 public:
  Visit(Client& client, Containers& containers, std::string name, std::mt19937& random)
      : client_(client),
        name_(std::move(name)),
        random_(random),
        common_(choose_workspace()),
        kits_(client, common_),
        edits_(containers, client, kits_, name_, random) {}

  void step() {
    owner_ = kits_.random_route(random_, 1).front();
    do {
      reader_ = kits_.random_route(random_, 1).front();
    } while (reader_ == owner_);
    // Endless loops and collections hold up every other client, so they are the rare ones.
    constexpr std::array common{&Visit::relay, &Visit::relay, &Visit::store,     &Visit::use_proxy, &Visit::await,
                                &Visit::fail,  &Visit::print, &Visit::call_back, &Visit::edit,      &Visit::edit};
    const auto roll = random_() % 2000;
    if (roll == 0) return collect();
    if (roll < 20) return time_out();
    if (roll < 40) return cancel();
    (this->*common.at(roll % common.size()))();
  }

  void leave() {
    edits_.leave();
    if (random_() % 2 == 0) {
      client_.send("call", endless());
      pause();
    }
    if (common_.contains("workspace")) client_.ask("workspace.close", common_);
    client_.hang_up();
  }

 private:
  Json choose_workspace() {
    const auto roll = random_() % 9;
    if (roll == 0) client_.ask("workspace.open", {{"workspace", name_}});
    return roll < 3 ? Json{{"workspace", name_}} : Json::object();
  }

  void pause() { std::this_thread::sleep_for(std::chrono::microseconds(random_() % 10'000)); }

  void check(const Json& params, const Json& got, const Json& wanted) const {
    if (exactly(got) == exactly(wanted)) return;
    throw std::runtime_error(reader_ + " using " + owner_ + ": " + params.dump() + "\n  gave " + got.dump() +
                             "\n  not  " + wanted.dump());
  }

  void expect(const Json& params, const Json& wanted) {
    const Json reply = client_.reply(client_.send("call", params));
    check(params, reply.value("result", reply), wanted);
  }

  /// The reader calls a function of the owner's.
  Json through(const std::string& name, const Json& argument) {
    return kits_.call(reader_, "apply", {kits_.function(owner_, name), argument});
  }
  /// A function of the reader's is given some of the owner's.
  template <class... Names>
  Json use(const std::string& how, const Names&... names) {
    return kits_.call(reader_, how, {kits_.function(owner_, names)...});
  }

  /// A call that only a stop ends: in a retry loop, in library code, in a getter or in an observer.
  Json endless() {
    switch (random_() % 6) {
      case 0:
        return use("keep_trying", "spin");
      case 1:
      case 2:
        return use("keep_libraries_busy", "make_list", "identity");
      case 3:
        return use(random_() % 2 == 0 ? "read_stuck" : "observe_stuck", "make_gauge");
      default:
        const char* const make = random_() % 2 == 0 ? "make_gauge" : "make_shared_gauge";
        return use("keep_writing", make, random_() % 3 == 0 ? "spin" : "make_list");
    }
  }

  void edit() { edits_.step(); }

  void relay() {
    const auto route = kits_.random_route(random_, 8);
    const Json value = random_value(random_, kits_.lacking(route));
    expect(kits_.relay(route, value), value);
  }

  void store() {
    const Json value = random_value(random_, {});
    const Json place{{"path", {"soak", name_}}};
    client_.ask("set", {{"path", place["path"]}, {"value", value}});
    check(place, client_.ask("get", place), value);
  }

  void use_proxy() {
    switch (random_() % 5) {
      case 0:
        return expect(use("use_list", "make_list"), Json::parse("[4,4,[9,1,2],true,[9,1,2]]"));
      case 1:
        return expect(use("use_instance", "make_counter"), 16);
      case 2:
        return expect(use("first_three", "naturals"), {1, 2, 3});
      case 3:
        if (!kits_.lacks(reader_, "threads")) return expect(use("from_threads", "identity"), {0, 1, 2});
        [[fallthrough]];
      default:
        return expect(use("object_comes_home", "identity"), true);
    }
  }

  void await() {
    if (kits_.lacks(owner_, "promises")) return relay();
    expect(use("await_later", "later"), 7);
  }

  void fail() {
    const std::string message = name_ + " " + std::to_string(random_());
    const Json params = through("fail_with", message);
    Json error = client_.refused("call", params);
    check(params, {error["code"], error["data"]["language"], error["data"]["message"]}, {-32000, owner_, message});
  }

  void print() {
    const std::string text = name_ + " " + std::to_string(random_());
    Json params = through("say", text);
    params.update({{"output", "capture"}, {"as", "none"}});
    expect(params, {{"value", nullptr}, {"stdout", text + "\n"}, {"stderr", ""}});
  }

  void call_back() {
    const auto number = random_();
    const Json params = kits_.call(reader_, "apply", {{{"$k", "callback"}, {"id", "next"}}, number});
    const auto id = client_.send("call", params);
    const Json asked = client_.incoming("callback");
    check(params, asked["params"]["args"], Json::array({number}));
    client_.channel().write(Json{{"jsonrpc", "2.0"}, {"id", asked["id"]}, {"result", number + 1}}.dump());
    check(params, client_.reply(id)["result"], number + 1);
  }

  void time_out() {
    Json params = endless();
    params["timeout_ms"] = 1 + (random_() % 20);
    Json error = client_.refused("call", params);
    check(params, {error["code"], error["data"]["stopped"]}, {-32001, true});
  }

  void cancel() {
    const Json params = endless();
    const auto id = client_.send("call", params);
    pause();
    check(params, client_.ask("cancel", {{"id", id}}), true);
    Json error = client_.reply(id)["error"];
    check(params, {error["code"], error["data"]["stopped"]}, {-32002, true});
  }

  void collect() { client_.run("python", "koine.collect()", common_); }

  Client& client_;
  const std::string name_;
  std::mt19937& random_;
  const Json common_;
  Kits kits_;
  Edits edits_;
  std::string owner_;
  std::string reader_;
};

}  // namespace

std::size_t visit(Client client, Containers& containers, const std::string& name, std::mt19937& random) {
  Visit visit(client, containers, name, random);
  const std::size_t steps = 1 + (random() % 300);
  for (std::size_t step = 0; step < steps; ++step) visit.step();
  visit.leave();
  return steps;
}

}  // namespace koine::test
