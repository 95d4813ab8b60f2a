#include "engines/js/hidden_class.h"

// As in heap_layout.h.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" int v8dbg_bit_field3_is_dictionary_map_shift;
extern "C" int v8dbg_bit_field3_number_of_own_descriptors_mask;
extern "C" int v8dbg_bit_field3_number_of_own_descriptors_shift;
extern "C" int v8dbg_class_DescriptorArray__header_size__uintptr_t;
extern "C" int v8dbg_class_Map__bit_field3__int;
extern "C" int v8dbg_class_Map__inobject_properties_start_or_constructor_function_index__char;
extern "C" int v8dbg_class_Map__instance_descriptors_offset;
extern "C" int v8dbg_class_Map__instance_size_in_words__char;
extern "C" int v8dbg_class_Map__prototype__Object;
extern "C" int v8dbg_prop_attributes_DONT_ENUM;
extern "C" int v8dbg_prop_attributes_shift;
extern "C" int v8dbg_prop_desc_details;
extern "C" int v8dbg_prop_desc_key;
extern "C" int v8dbg_prop_desc_size;
extern "C" int v8dbg_prop_kind_mask;
extern "C" int v8dbg_prop_location_mask;
extern "C" int v8dbg_type_JSArray__JS_ARRAY_TYPE;
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
#pragma GCC visibility pop

namespace koine::js {
namespace {

constexpr std::size_t most_known_keys = std::size_t{1} << 16U;

Address prototype_in(Address hidden_class) {
  return Internals::ReadTaggedPointerField(hidden_class, v8dbg_class_Map__prototype__Object);
}

/// Empty for a dictionary, whose members are none of its class's.
std::optional<std::size_t> count_members(Address hidden_class) {
  const auto bits = Internals::ReadRawField<std::uint32_t>(hidden_class, v8dbg_class_Map__bit_field3__int);
  if ((bits >> v8dbg_bit_field3_is_dictionary_map_shift & 1U) != 0) return std::nullopt;
  return (bits & v8dbg_bit_field3_number_of_own_descriptors_mask) >> v8dbg_bit_field3_number_of_own_descriptors_shift;
}

Address part_of_descriptor(Address hidden_class, std::size_t index, int part) {
  const Address all = Internals::ReadTaggedPointerField(hidden_class, v8dbg_class_Map__instance_descriptors_offset);
  return Internals::ReadTaggedPointerField(all + (index * v8dbg_prop_desc_size + part) * sizeof(Address),
                                           v8dbg_class_DescriptorArray__header_size__uintptr_t);
}

/// Each of these bits is clear for enumerable data that lies in a field.
bool is_plain_field(Address details) {
  const int hidden = v8dbg_prop_attributes_DONT_ENUM << v8dbg_prop_attributes_shift;
  return (Internals::SmiValue(details) & (v8dbg_prop_kind_mask | v8dbg_prop_location_mask | hidden)) == 0;
}

}  // namespace

HiddenClasses::HiddenClasses(const InJs& js)
    : no_elements_(elements_of(address_of(v8::Object::New(js.isolate())))),
      object_prototype_(js.isolate(), v8::Object::New(js.isolate())->GetPrototypeV2()),
      array_prototype_(js.isolate(), v8::Array::New(js.isolate())->GetPrototypeV2()) {
  const auto note = [](v8::Isolate* /*isolate*/, v8::GCType type, v8::GCCallbackFlags /*flags*/, void* self) {
    auto& classes = *static_cast<HiddenClasses*>(self);
    ++classes.collections_;
    // Only a full collection moves or frees a class.
    if (type == v8::kGCTypeMarkSweepCompact) classes.forget_layouts();
  };
  js.isolate()->AddGCEpilogueCallback(note, this);
}

bool HiddenClasses::is_plain_array(const InJs& js, Address object) const {
  const Address hidden_class = Internals::LoadMap(object);
  // Its one member is `length`.
  return Internals::GetInstanceType(object) == v8dbg_type_JSArray__JS_ARRAY_TYPE && count_members(hidden_class) == 1 &&
         prototype_in(hidden_class) == address_of(array_prototype_.Get(js.isolate()));
}

RecordLayout* HiddenClasses::find_layout(const InJs& js, Address hidden_class) {
  auto known = layouts_.find(hidden_class);
  if (known == layouts_.end()) {
    if (known_keys_ > most_known_keys) forget_layouts();
    known = layouts_.emplace(hidden_class, read_layout(js, hidden_class)).first;
    known_keys_ += 1 + count_members(hidden_class).value_or(0);
  }
  std::optional<RecordLayout>& layout = known->second;
  latest_class_ = hidden_class;
  return latest_layout_ = layout ? &*layout : nullptr;
}

std::optional<RecordLayout> HiddenClasses::read_layout(const InJs& js, Address hidden_class) const {
  const auto count = count_members(hidden_class);
  const Address prototype = prototype_in(hidden_class);
  if (!count || (prototype != address_of(object_prototype_.Get(js.isolate())) &&
                 !is_root(js, prototype, Internals::kNullValueRootIndex))) {
    return std::nullopt;
  }
  const std::size_t start = Internals::ReadRawField<std::uint8_t>(
      hidden_class, v8dbg_class_Map__inobject_properties_start_or_constructor_function_index__char);
  const std::size_t end =
      Internals::ReadRawField<std::uint8_t>(hidden_class, v8dbg_class_Map__instance_size_in_words__char);
  // Where every member is a field, the fields are in the members' order.
  RecordLayout layout{.keys{}, .inner_count = end - start, .inner_start = static_cast<int>(start * sizeof(Address))};
  const v8::HandleScope handles(js.isolate());
  for (std::size_t index = 0; index < *count; ++index) {
    const Handle key = new_handle(js, part_of_descriptor(hidden_class, index, v8dbg_prop_desc_key));
    if (!key->IsString() || !is_plain_field(part_of_descriptor(hidden_class, index, v8dbg_prop_desc_details)))
      return std::nullopt;
    layout.keys.emplace_back(js.text(key));
  }
  return layout;
}

void HiddenClasses::forget_layouts() {
  layouts_.clear();
  known_keys_ = 0;
  latest_class_ = 0;
}

}  // namespace koine::js
