// V8's API cannot seed Math.random, so this writes the generator's state into each context.

#include "engines/js/random.h"

#include <uv.h>

#include <cstring>

#include "engines/js/natives.h"

namespace koine::js {
namespace {

using Word = v8::internal::Address;
using Seed = std::array<std::uint64_t, 2>;

/// A context has more slots than this, and the generator's are among them.
constexpr std::size_t slots_searched = 250;
/// A ByteArray's map and length.
constexpr std::size_t header_words = 2;

// These need the lock.
/// The slot that counts the numbers made in advance. The next holds the state, as a ByteArray.
std::size_t count_slot = 0;
auto& contexts = *new std::vector<v8::Global<v8::Context>>;

/// Valid until the next allocation.
Word* words_of(Word object) {
  return reinterpret_cast<Word*>(object - v8::internal::kHeapObjectTag);  // NOLINT(performance-no-int-to-ptr)
}

Word* slots_of(v8::Local<v8::Context> context) { return words_of(v8::internal::ValueHelper::ValueAsAddress(*context)); }

Word small_integer(int value) { return v8::internal::Internals::IntegralToSmi(value); }

void seed(v8::Local<v8::Context> context, const Seed& state) {
  Word* const slots = slots_of(context);
  slots[count_slot] = small_integer(0);
  std::memcpy(words_of(slots[count_slot + 1]) + header_words, state.data(), sizeof state);
}

void reseed(v8::Local<v8::Context> context) {
  Seed state{};
  if (uv_random(nullptr, nullptr, state.data(), sizeof state, 0, nullptr) != 0) {
    throw Error(Fault::exhausted, "the system gave no random bytes");
  }
  seed(context, state);
}

/// Finds the slot that counts down as numbers are drawn, and tries the state beside it out.
Handle knows_random_layout(InJs& js, const Arguments& /*arguments*/) {
  const auto draw = [&] { return js.invoke(js.member(js.context()->Global(), "Math"), "random"); };
  draw();
  std::array<Word, slots_searched> before{};
  std::copy_n(slots_of(js.context()), before.size(), before.begin());
  draw();
  const Word* const slots = slots_of(js.context());
  while (count_slot + 1 < before.size() && slots[count_slot] + small_integer(1) != before.at(count_slot)) ++count_slot;
  if (count_slot + 1 == before.size() || (slots[count_slot + 1] & v8::internal::kHeapObjectTag) == 0) {
    return js.boolean(false);
  }

  const auto first_from = [&](const Seed& state) {
    seed(js.context(), state);
    return draw().As<v8::Number>()->Value();
  };
  constexpr Seed one{0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9};
  constexpr Seed other{one[1], one[0]};
  const double first = first_from(one);
  return js.boolean(first != first_from(other) && first == first_from(one));
}

/// seedContext(object), for the context that made it: now, and in each child.
Handle seed_context(InJs& js, const Arguments& arguments) {
  const auto context = check(arguments[0].As<v8::Object>()->GetCreationContext(js.isolate()));
  if (contexts.size() == contexts.capacity()) std::erase_if(contexts, [](const auto& held) { return held.IsEmpty(); });
  contexts.emplace_back(js.isolate(), context).SetWeak();
  reseed(context);
  return js.undefined();
}

}  // namespace

void reseed_contexts(InJs& js) {
  for (const auto& context : contexts) {
    if (!context.IsEmpty()) reseed(context.Get(js.isolate()));
  }
}

void add_random_natives(Natives& natives) {
  natives.add<knows_random_layout>("knowsRandomState");
  natives.add<seed_context>("seedContext");
}

}  // namespace koine::js
