#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/address.h"

namespace koine {

/// Cuts a stream of bytes into messages. It holds no memory between messages.
class Framer {
 public:
  explicit Framer(Framing framing) : framing_(framing) {}

  /// Adds bytes, which must stay valid until `next` has given nothing.
  void feed(std::string_view bytes);
  /// No more will come, so a last line needs no newline.
  void end() { ended_ = true; }

  /// The next whole message, valid until the next call. Throws RpcError for a message longer than `longest`,
  /// as soon as that is known, or for a bad header. The stream cannot be read on after either.
  std::optional<std::string_view> next(std::size_t longest);

 private:
  std::optional<std::string_view> next_line(std::size_t longest);
  std::optional<std::string_view> next_lsp(std::size_t longest);
  void keep_unread();

  Framing framing_;
  /// Points into the caller's bytes or into `kept_`.
  std::string_view unread_;
  std::string kept_;
  bool unread_is_kept_ = false;
  /// How much of `unread_` is known to hold no newline.
  std::size_t searched_ = 0;
  bool ended_ = false;
};

/// `begun` counts the calls of `append_filler` since the last message.
void append_framed(std::string& out, std::string_view message, Framing framing, std::size_t begun = 0);
/// One byte with which the next message may begin, whatever that message will be.
void append_filler(std::string& out, Framing framing, std::size_t begun);

}  // namespace koine
