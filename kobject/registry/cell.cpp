#include "kobject/registry/cell.h"

#include "kobject/registry/node.h"

namespace koine {
namespace {

Cell cell_of_part(const std::shared_ptr<Tree>& tree, packing::View part) {
  const bool fits = part.bytes().size() <= Cell::most_bytes && part.weight().values <= Cell::most_values;
  return fits ? Cell(part) : Cell(unfold(tree, part));
}

}  // namespace

Cell::Cell(packing::View packed) {
  const std::string_view bytes = packed.bytes();
  bytes.copy(make_room(bytes.size()), bytes.size());
}

Cell::Cell(Slot slot) {
  if (auto packed = slot.locality == Locality::common ? of_scalar(slot.value) : std::nullopt) {
    *this = std::move(*packed);
  } else {
    point_at(new Slot(std::move(slot)), Place::slot);
  }
}

std::optional<Cell> Cell::of_scalar(const Value& value) {
  std::optional<Cell> cell;
  const std::size_t size = packing::scalar_size(value);
  if (size != 0 && size <= most_bytes) packing::write_scalar(cell.emplace().make_room(size), value);
  return cell;
}

std::optional<Cell> Cell::of_data(const Value& data, const Weight& weight) {
  std::optional<Cell> cell;
  const std::size_t size = weight.values <= most_values ? packing::data_size(data) : 0;
  if (size != 0 && size <= most_bytes) {
    packing::write_data(cell.emplace().make_room(size), data);
  } else if (weight.containers == 0) {
    cell.emplace(Slot{.value = data.in_form(Form::ordinary)});
  }
  return cell;
}

bool Cell::equals(const Value& other) const {
  if (slot() != nullptr) return slot()->value == other;
  if (other.is(Value::Type::string)) return packed().is_string(other.as_string());
  return !is_folded() && packed().unpack() == other;
}

void Cell::point_at(void* address, Place place) {
  std::memcpy(bits_.data.data(), static_cast<const void*>(&address), sizeof address);
  bits_.place = place;
}

char* Cell::make_room(std::size_t size) {
  if (size <= bits_.data.size()) return bits_.data.data();
  point_at(new char[size], Place::heap);
  return pointer<char>();
}

void Cell::free() {
  if (bits_.place == Place::slot) {
    delete pointer<Slot>();
  } else {
    delete[] pointer<char>();
  }
}

Slot unfold(const std::shared_ptr<Tree>& tree, packing::View packed) {
  if (!packed.is_container()) return {.value = packed.unpack()};
  const auto node = Node::make(tree, packed.kind(), packed.length());
  for (packing::View part = packed.first_part(), end = packed.next(); part != end; part = part.next()) {
    const Value key = node->kind() == Kind::map ? std::exchange(part, part.next()).unpack() : Value();
    node->fill_cell(key, cell_of_part(tree, part));
  }
  return node->as_slot();
}

Slot unfold(const std::shared_ptr<Tree>& tree, Cell cell) {
  return cell.slot() != nullptr ? std::move(*cell.slot()) : unfold(tree, cell.packed());
}

}  // namespace koine
