#include "peer/codec.h"

#include <array>

#include "kobject/text.h"
#include "peer/link.h"
#include "peer/remote_activity.h"
#include "peer/remote_object.h"

namespace koine::peer {
namespace {

/// Whose thing an id names, as the sender sees it.
enum class Owner : std::uint8_t { nobody, receiver, sender };

constexpr std::array trait_flags{&Traits::is_class,       &Traits::callable, &Traits::plain,         &Traits::iterable,
                                 &Traits::async_iterable, &Traits::iterator, &Traits::live_arguments};
constexpr std::array message_flags{&Message::told, &Message::keeps_lock, &Message::own_turn};

std::uint64_t packed(const auto& holder, const auto& flags) {
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < flags.size(); ++at) bits |= std::uint64_t{holder.*flags[at]} << at;
  return bits;
}

void unpack(std::uint64_t bits, auto& holder, const auto& flags) {
  for (std::size_t at = 0; at < flags.size(); ++at) holder.*flags[at] = ((bits >> at) & 1U) != 0;
}

/// A KObject's language must outlive it.
std::string_view lasting(std::string_view language, Codec& codec) {
  constexpr std::size_t most = 256;
  constexpr std::size_t longest = 64;
  static std::mutex mutex;
  static auto& trusted = *new std::set<std::string, std::less<>>;
  auto& known = codec.link.is_guarded() ? codec.guests_languages : trusted;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(language); found != known.end()) return *found;
  if (known.size() == most || language.size() > longest || scrub_utf8(language) != language) Decoder::malformed();
  return *known.emplace(language).first;
}

class MessageEncoder final : public Encoder {
 public:
  explicit MessageEncoder(Codec& codec) : codec_(codec) {}

  void message(const Message& message) {
    number(static_cast<std::uint64_t>(message.kind));
    number(static_cast<std::uint64_t>(message.verb));
    number(message.chain);
    number(packed(message, message_flags));
    activity(message.activity);
    number(message.values.size());
    for (const Value& item : message.values) value(item);
    optional_error(message.error);
  }

  void take_back() const {
    for (const Id id : objects_) codec_.exported_objects.release(id, 1);
    codec_.exported_activities.release(activity_, 1);
  }

 private:
  void name(Owner owner, Id id) {
    number(static_cast<std::uint64_t>(owner));
    number(id);
  }

  void optional_error(const std::optional<Error>& failure) {
    number(failure ? 1 : 0);
    if (failure) error(failure->detail());
  }

  /// As the time that is left, since the two ends need not share a clock.
  void deadline(std::optional<Clock::time_point> time) {
    number(time ? 1 : 0);
    if (time)
      number(std::max<std::int64_t>(std::chrono::ceil<std::chrono::microseconds>(*time - Clock::now()).count(), 0));
  }

  void object(const Ref& object) override {
    const auto* remote = dynamic_cast<const RemoteObject*>(object.get());
    if (remote != nullptr && &remote->link() == &codec_.link) return name(Owner::receiver, remote->id());
    if (!codec_.link.lets_in(*object)) {
      throw Error(Fault::denied, "a " + std::string(object->language()) + " " + object->type_name() +
                                     " from outside a sandbox cannot enter it");
    }
    const Id id = objects_.emplace_back(codec_.exported_objects.add(object, codec_.link.limits().objects));
    name(Owner::sender, id);
    text(object->language());
    text(object->type_name());
    number(static_cast<std::uint64_t>(object->kind()));
    number(packed(object->traits(), trait_flags));
    number(object->traits().weight);
    number(static_cast<std::uint64_t>(object->traits().role));
  }

  void activity(const std::shared_ptr<Activity>& activity) {
    if (!activity) return name(Owner::nobody, 0);
    const auto* remote = dynamic_cast<const RemoteActivity*>(activity.get());
    if (remote != nullptr && &remote->link() == &codec_.link) return name(Owner::receiver, remote->id());
    activity_ = codec_.exported_activities.add(activity, codec_.link.limits().objects);
    name(Owner::sender, activity_);
    number(codec_.link.is_of_workspace(*activity) ? 1 : 0);
    number(activity->pending() ? 1 : 0);
    number(activity->takes_input() ? 1 : 0);
    deadline(activity->deadline());
    value(as_value(activity->caller()));
    optional_error(activity->stopped() ? std::optional(activity->stop_reason()) : std::nullopt);
  }

  Codec& codec_;
  std::vector<Id> objects_;
  Id activity_ = 0;
};

class MessageDecoder final : public Decoder {
 public:
  MessageDecoder(std::string_view bytes, Codec& codec)
      : Decoder(bytes, codec.link.is_guarded() ? std::optional(copy_limits().result_bytes) : std::nullopt),
        codec_(codec) {}

  Message message() {
    Message message{.kind = up_to(Message::Kind::tell), .verb = up_to(Verb::finalize), .chain = number()};
    unpack(number(), message, message_flags);
    message.activity = activity();
    try {
      for (auto left = number(); left > 0; --left) message.values.push_back(value());
      if (up_to(true)) message.error = Error(error());
      if (!at_end()) malformed();
      message.weight = weight();
    } catch (const Error& refusal) {
      // An honest sandbox does not count as this side does, and may carry on.
      if (refusal.fault() != Fault::limit || !codec_.link.is_guarded()) throw;
      message.values = Values();
      message.error = refusal;
    }
    return message;
  }

 private:
  Ref object() override {
    const Owner owner = up_to(Owner::sender);
    const Id id = number();
    if (owner != Owner::sender) return codec_.exported_objects.at(id);
    const std::string_view language = lasting(text(), codec_);
    const std::string_view type_name = text();
    charge(sizeof(RemoteObject));
    Traits traits{.kind = up_to(Kind::promise)};
    unpack(number(), traits, trait_flags);
    traits.weight = up_to(std::size_t{1} << 48U);
    traits.role = up_to(Role::literal);
    if (const std::size_t most = codec_.link.limits().objects; codec_.imported_objects.size() > most) {
      throw Error(Fault::limit, "another process has sent too many objects: " + std::to_string(most));
    }
    return codec_.imported_objects.receive(id, [&] {
      std::string name = codec_.link.is_guarded() ? scrub_utf8(type_name.substr(0, 200)) : std::string(type_name);
      return std::make_shared<RemoteObject>(codec_.link.shared_from_this(), id, language, std::move(name), traits);
    });
  }

  std::optional<Clock::time_point> deadline() {
    if (!up_to(true)) return std::nullopt;
    return Clock::now() + std::chrono::microseconds(up_to(std::int64_t{1} << 51));
  }

  std::shared_ptr<Activity> activity() {
    const Owner owner = up_to(Owner::sender);
    const Id id = number();
    if (owner == Owner::nobody) return nullptr;
    if (owner == Owner::receiver) return codec_.exported_activities.at(id);
    const RemoteActivity::Facts facts{.is_of_workspace = up_to(true),
                                      .pending = up_to(true),
                                      .takes_input = up_to(true),
                                      .deadline = deadline(),
                                      .caller = caller_in(value())};
    auto activity = codec_.imported_activities.receive(
        id, [&] { return RemoteActivity::make(codec_.link.shared_from_this(), id, facts); });
    if (up_to(true)) activity->take_stop(codec_.link.reason_from(Error(error())));
    return activity;
  }

  Codec& codec_;
};

}  // namespace

std::string Codec::write(const Message& message) {
  MessageEncoder encoder(*this);
  try {
    encoder.message(message);
    link.check_length(encoder.bytes.size());
  } catch (...) {
    encoder.take_back();
    throw;
  }
  return std::move(encoder.bytes);
}

Message Codec::read(std::string_view bytes) { return MessageDecoder(bytes, *this).message(); }

}  // namespace koine::peer
