#include "engines/js/attachment.h"

#include "engines/js/natives.h"

namespace koine::js {
namespace {

constexpr int attachment_field = 0;
constexpr int companion_field = 1;
constexpr int field_count = 2;

v8::Eternal<v8::FunctionTemplate> holder_class;

/// Hidden classes that are known to be holders', since V8 walks the templates' ancestry to tell. Only a full collection
/// moves or frees one.
std::array<v8::internal::Address, 16> classes_of_holders{};

bool is_holder(InJs& js, Handle value) {
  using v8::internal::Internals;
  if (is_small_integer(value)) return false;
  const int type = Internals::GetInstanceType(address_of(value));
  if (type == Internals::kJSObjectType || type <= Internals::kOddballType) return false;
  const v8::internal::Address hidden_class = Internals::LoadMap(address_of(value));
  v8::internal::Address& known = classes_of_holders[hidden_class / sizeof(void*) % classes_of_holders.size()];
  if (known == hidden_class) return true;
  if (!holder_class.Get(js.isolate())->HasInstance(value)) return false;
  known = hidden_class;
  return true;
}

void set_attachment(v8::Local<v8::Object> holder, Attachment* attachment) {
  holder->SetAlignedPointerInInternalField(attachment_field, attachment, v8::kEmbedderDataTypeTagDefault);
}

v8::Local<v8::FunctionTemplate> holder_template(const InJs& js) {
  const auto result = v8::FunctionTemplate::New(js.isolate(), [](const Arguments& arguments) {
    if (arguments.IsConstructCall()) set_attachment(arguments.This(), nullptr);
  });
  result->InstanceTemplate()->SetInternalFieldCount(field_count);
  return result;
}

}  // namespace

v8::Local<v8::FunctionTemplate> Attachment::holder_subclass(const InJs& js) {
  const auto result = holder_template(js);
  result->Inherit(holder_class.Get(js.isolate()));
  return result;
}

Handle Attachment::attach(InJs& js, std::unique_ptr<Attachment> attachment, Handle holder) {
  if (holder.IsEmpty()) holder = check(holder_class.Get(js.isolate())->InstanceTemplate()->NewInstance(js.context()));
  Attachment* const owned = attachment.release();
  set_attachment(holder.As<v8::Object>(), owned);
  owned->holder_.Reset(js.isolate(), holder.As<v8::Object>());
  owned->holder_.SetWeak(
      owned, [](const v8::WeakCallbackInfo<Attachment>& info) { delete info.GetParameter(); },
      v8::WeakCallbackType::kParameter);
  return holder;
}

Attachment* Attachment::find(InJs& js, Handle value) {
  if (!is_holder(js, value)) return nullptr;
  return static_cast<Attachment*>(value.As<v8::Object>()->GetAlignedPointerFromInternalField(
      js.isolate(), attachment_field, v8::kEmbedderDataTypeTagDefault));
}

Handle Attachment::companion(InJs& js) const { return holder(js)->GetInternalField(companion_field).As<v8::Value>(); }

void Attachment::set_companion(InJs& js, Handle value) const { holder(js)->SetInternalField(companion_field, value); }

void add_attachment_natives(Natives& natives) {
  const InJs& js = natives.js();
  const auto holder = holder_template(js);
  holder_class.Set(js.isolate(), holder);
  js.isolate()->AddGCEpilogueCallback([](v8::Isolate*, v8::GCType, v8::GCCallbackFlags) { classes_of_holders = {}; },
                                      v8::kGCTypeMarkSweepCompact);
  natives.set("Holder", check(holder->GetFunction(js.context())));
}

}  // namespace koine::js
