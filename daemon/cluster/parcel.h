#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "daemon/access/admission.h"

namespace koine::cluster {

/// Nodes refuse each other where this differs. It rises with any change to the parcels.
inline constexpr std::int64_t link_version = 1;

/// What one node tells another. The fields of each follow its name.
enum class Topic : std::uint8_t {
  heartbeat,

  // From the node that has the client. Each starts with the client's id.
  /// The first id for requests to the client, and its admission.
  attach,
  /// A ticket, a lease or none, the number and size of a batch or zeros, an index in that, and the request.
  request,
  /// The client's answer to a request of the other node's.
  answer,
  /// A request's id.
  cancel,
  /// How many bytes of `output` have left the client's backlog since the last time.
  drained,
  end_input,
  hang_up,
  /// The reason.
  expel,
  /// It has hung up, and has all its answers.
  detach,

  // From the same node, for no client.
  /// Of a member that was answered elsewhere: the number and size of its batch, its index, id and reply.
  settled,
  /// Both are questions, which start with their number. A template.
  ask_load,
  /// A name, a lease that does not count, and whether a process needs room.
  claim,

  // From the node that has the workspace.
  /// A client's id, and a message for it: JSON, or `reply_mark`, a ticket and a reply.
  output,
  /// A client's id. It is to be closed, once it has its backlog or without that.
  close,
  drop,
  /// A client's id. Nothing works for it any more.
  gone,
  /// A ticket. Nothing has run, since its lease is not good here, or there is no room.
  bounce,
  /// A question's number, and what it asked for.
  response,
};

inline constexpr char reply_mark = '#';

/// Numbers and texts, in order.
class Fields {
 public:
  Fields& number(std::uint64_t value);
  Fields& text(std::string_view value);
  /// The last field needs no length.
  Fields& rest(std::string_view value);
  Fields& admission(const Admission& value);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Borrows the bytes. Each method throws where they run out.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t number();
  std::string_view text();
  [[nodiscard]] std::string_view rest() const { return bytes_; }
  /// It has no rate, since the client's own node counts the requests.
  Admission admission();

 private:
  std::string_view bytes_;
};

}  // namespace koine::cluster
