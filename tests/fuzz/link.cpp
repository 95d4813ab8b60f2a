// A libFuzzer target for what reads a sandbox's messages.
#include "peer/link.h"

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstdlib>

#include "kobject/native_function.h"
#include "peer/distrust.h"

namespace koine::peer {
namespace {

constexpr std::size_t heaviest_message = std::size_t{1} << 20U;

struct DeafParty final : Party {
  std::shared_ptr<HostedWorkspace> workspace() override { return nullptr; }
  Value answer(Verb, const Values&) override { return {}; }
  void hear(const Message&) override {}
  void write(Stream, std::string_view) override {}
  void stop_crossed(const std::shared_ptr<Activity>&, bool) override {}
  void hung_up() override {}
};

/// Its other end is closed, so it sends nothing.
std::shared_ptr<Link> make_guarded_link() {
  static Threads& threads = []() -> Threads& {
    copy_limits().result_bytes = heaviest_message;
    auto* const made = new Threads({}, 1);
    made->timers().start();
    return *made;
  }();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) std::abort();
  close(ends[1]);
  auto link = std::make_shared<Link>(Link::Side::owner);
  link->codec().exported_objects.add(native_function("registry", [](const Call&) { return Value(); }), 1);
  link->connect(ends[0], threads, {.guests_message_bytes = heaviest_message}, std::make_shared<DeafParty>());
  return link;
}

void read_as_the_daemon_does(Link& link, std::string_view bytes) {
  const Message message = link.codec().read(bytes);
  // This walks them as trees, so a cycle or too many shared parts would show.
  if (weight_of(Value::list(message.values)) > heaviest_message + sizeof(Value)) std::abort();
  if (message.error) static_cast<void>(disarmed(*message.error).report());
  if (!message.values.empty() && message.values.front().is(Value::Type::object)) check_question(message);
}

}  // namespace
}  // namespace koine::peer

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace koine;
  static auto link = peer::make_guarded_link();
  try {
    peer::read_as_the_daemon_does(*link, {reinterpret_cast<const char*>(data), size});
  } catch (const std::exception&) {
    // The daemon would close the link. Only the names of languages outlast a message.
    link->codec().guests_languages.clear();
  }
  return 0;
}
