#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "kobject/value.h"

namespace koine {

class Connection;
class Error;
struct CheckedCall;
struct RpcResponse;
struct WorkspaceOwner;

/// The other nodes, as sessions see them. Thread-safe, and never destroyed. Only `take_seat` and `leave` wait.
class Cluster {
 public:
  /// The ids of another node's requests to a client start here.
  static constexpr std::int64_t first_foreign_question = std::int64_t{1} << 32;

  virtual ~Cluster() = default;

  /// Connections count from here, so that no two nodes give the same id.
  [[nodiscard]] virtual std::int64_t first_connection() const = 0;
  /// For `status`.
  [[nodiscard]] virtual Value describe() const = 0;
  [[nodiscard]] virtual bool is_draining() const = 0;

  // For a client's connection. Hold none of its locks.
  /// Sees to it that the request runs on the right node and is answered. False where it is for this node, and names
  /// no workspace that it could make. Throws where it is refused.
  virtual bool take(Connection& connection, CheckedCall& call) = 0;
  /// Whether one that it took was pending.
  virtual bool cancel(Connection& connection, const Value& id) = 0;
  virtual void pass_answer(Connection& connection, const RpcResponse& answer) = 0;
  virtual void end_input(Connection& connection) = 0;
  virtual void expel(Connection& connection, const Error& reason) = 0;

  /// A workspace has lost that qualified name. Any lock may be held.
  virtual void hear_of_free_name(std::string name) = 0;
  /// One of the `most` sandboxes that the owner may have on all nodes, until the result is dropped, under any lock.
  /// Null where all are taken. Throws where Valkey is away.
  virtual std::shared_ptr<void> take_seat(const WorkspaceOwner& owner, std::size_t most) = 0;
  /// Just before the process ends.
  virtual void leave() = 0;
};

}  // namespace koine
