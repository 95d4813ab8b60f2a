#include "engines/js/activity.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "engines/js/natives.h"
#include "engines/js/sweep.h"

namespace koine::js {
namespace {

/// A holder weighs next to nothing in V8's heap, yet keeps a whole request alive until it is collected.
constexpr unsigned holders_between_scavenges = 512;

// These need the lock.
unsigned young_holders = 0;
v8::Eternal<v8::Function> collector;
v8::Eternal<v8::ObjectTemplate> context_template;
auto& carried_activities = *new boost::unordered_flat_map<const Activity*, CarriedActivity*>;
CarriedActivity* latest_carried = nullptr;
auto& stand_in = *new std::shared_ptr<Activity>;

std::atomic<const Activity*> latest = nullptr;

/// V8 visits the async context once more for each thread that is abroad, and its scavenger moves a young object at
/// every visit, which corrupts the heap. So the context waits out each scavenge in an ordinary root.
void shield_context_from_scavenges(v8::Isolate* isolate) {
  static auto& parked = *new v8::Global<v8::Data>;
  const auto park = [](v8::Isolate* isolate, v8::GCType /*type*/, v8::GCCallbackFlags /*flags*/) {
    const v8::HandleScope handles(isolate);
    parked.Reset(isolate, isolate->GetContinuationPreservedEmbedderDataV2());
    isolate->SetContinuationPreservedEmbedderDataV2(v8::Undefined(isolate));
  };
  const auto restore = [](v8::Isolate* isolate, v8::GCType /*type*/, v8::GCCallbackFlags /*flags*/) {
    const v8::HandleScope handles(isolate);
    isolate->SetContinuationPreservedEmbedderDataV2(parked.Get(isolate));
    parked.Reset();
    young_holders = 0;
  };
  isolate->AddGCPrologueCallback(park, v8::kGCTypeScavenge);
  isolate->AddGCEpilogueCallback(restore, v8::kGCTypeScavenge);
}

/// V8 offers a minor collection only as `gc`, which is installed here in a context that no script can reach.
Handle find_collector(InJs& js, const Arguments& /*arguments*/) {
  const char* name = "v8/gc";
  v8::ExtensionConfiguration extensions(1, &name);
  const auto context = v8::Context::New(js.isolate(), &extensions);
  if (context.IsEmpty()) return js.boolean(false);
  const v8::Context::Scope inside(context);
  const Handle found = check(context->Global()->Get(context, js.name("gc")));
  if (found->IsFunction()) collector.Set(js.isolate(), found.As<v8::Function>());
  return js.boolean(found->IsFunction());
}

[[gnu::noinline]] v8::Local<v8::Object> holder_for(InJs& js, const std::shared_ptr<Activity>& activity) {
  if (young_holders >= holders_between_scavenges) scavenge(js);
  if (const auto known = carried_activities.find(activity.get()); known != carried_activities.end())
    return (latest_carried = known->second)->holder(js);
  const auto holder = check(context_template.Get(js.isolate())->NewInstance(js.context()));
  auto carried = std::make_unique<CarriedActivity>(activity);
  carried_activities.emplace(activity.get(), latest_carried = carried.get());
  Attachment::attach(js, std::move(carried), holder);
  ++young_holders;
  return holder;
}

Handle current_holder(InJs& js, const Arguments& /*arguments*/) {
  const CarriedActivity* const carried = CarriedActivity::current(js);
  return carried == nullptr ? js.undefined() : Handle(carried->holder(js));
}

Handle is_stopped(InJs& js, const Arguments& arguments) {
  return js.boolean(Attachment::of<CarriedActivity>(js, arguments[0])->activity()->stopped());
}

Handle workspace_of(InJs& js, const Arguments& arguments) {
  const auto workspace = Attachment::of<CarriedActivity>(js, arguments[0])->activity()->workspace();
  return js.number(static_cast<double>(reinterpret_cast<std::uintptr_t>(workspace.get())));
}

}  // namespace

void scavenge(InJs& js) {
  young_holders = 0;
  const v8::TryCatch caught(js.isolate());
  v8::Local<v8::Name> key = js.name("type");
  Handle type = js.name("minor");
  Handle options = v8::Object::New(js.isolate(), v8::Null(js.isolate()), &key, &type, 1);
  std::ignore = collector.Get(js.isolate())->Call(js.context(), js.undefined(), 1, &options);
}

CarriedActivity::~CarriedActivity() {
  if (latest_carried == this) latest_carried = nullptr;
  carried_activities.erase(activity_.get());
  exclude_from_sweeps(*this);
}

CarriedActivity* CarriedActivity::current(InJs& js) {
  const auto data = js.isolate()->GetContinuationPreservedEmbedderDataV2();
  if (!data->IsValue()) return nullptr;
  const Handle context = data.As<v8::Value>();
  if (!context->IsObject()) return nullptr;
  if (auto* const carried = of<CarriedActivity>(js, context)) return carried;
  if (!context->IsMap()) return nullptr;

  // An interrupt may call this, so it runs no JavaScript, not even Map's `get`.
  struct Search {
    InJs& js;
    CarriedActivity* found;
  } search{.js = js, .found = nullptr};
  const auto take_first = [](std::uint32_t /*index*/, Handle key, void* state) {
    auto& [js, found] = *static_cast<Search*>(state);
    found = of<CarriedActivity>(js, key);
    return v8::Array::CallbackResult::kBreak;
  };
  return context.As<v8::Map>()->AsArray()->Iterate(js.context(), take_first, &search).IsJust() ? search.found : nullptr;
}

std::shared_ptr<Activity> CarriedActivity::current_activity(InJs& js) {
  if (const CarriedActivity* const carried = current(js)) return carried->activity_;
  if (!stand_in || (stand_in->stopped() && stand_in->past_grace())) stand_in = std::make_shared<Activity>();
  return stand_in;
}

void CarriedActivity::resume(InJs& js, const std::shared_ptr<Activity>& activity) {
  const CarriedActivity* const outer = current(js);
  if (outer == nullptr || outer->activity_ != activity) make_current(js, activity);
  latest.store(activity.get(), std::memory_order_relaxed);
}

bool CarriedActivity::make_current(InJs& js, const std::shared_ptr<Activity>& activity) {
  latest.store(activity.get(), std::memory_order_relaxed);
  const bool is_again = latest_carried != nullptr && latest_carried->activity_ == activity;
  js.isolate()->SetContinuationPreservedEmbedderDataV2(is_again ? latest_carried->holder(js)
                                                                : holder_for(js, activity));
  return !is_again;
}

bool CarriedActivity::is_latest(const Activity* activity) { return latest.load(std::memory_order_relaxed) == activity; }

void add_activity_natives(Natives& natives) {
  const InJs& js = natives.js();
  shield_context_from_scavenges(js.isolate());
  const auto holder_class = Attachment::holder_subclass(js);
  context_template.Set(js.isolate(), holder_class->InstanceTemplate());
  natives.set("Activity", check(holder_class->GetFunction(js.context())));
  natives.add<current_holder>("currentActivity");
  natives.add<find_collector>("findCollector");
  natives.add<is_stopped>("isStopped");
  natives.add<workspace_of>("workspaceOf");
}

}  // namespace koine::js
