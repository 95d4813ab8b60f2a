#include "daemon/transport/post.h"

#include "daemon/session/connection.h"
#include "daemon/transport/io.h"
#include "daemon/transport/network_context.h"

namespace koine {
namespace {

/// Its connection can have no subscription, callback or stream, so the one message that it sends is the reply.
class PostLink final : public Link {
 public:
  PostLink(const IoLoop& loop, PostDone done) : loop_(loop), done_(std::move(done)) {}

  void send(std::string_view message, Flush /*when*/) override {
    const std::lock_guard lock(mutex_);
    reply_ = message;
  }
  [[nodiscard]] std::size_t unsent() const override { return 0; }
  void close() override {
    const std::lock_guard lock(mutex_);
    finish(lock, std::move(reply_));
  }
  void expel() override { finish(std::lock_guard(mutex_), std::nullopt); }
  void resume_reading() override {}

 private:
  void finish(const std::lock_guard<std::mutex>&, std::optional<std::string> reply) {
    if (!done_) return;
    loop_.post([done = std::exchange(done_, {}), reply = std::move(reply)]() mutable { done(std::move(reply)); });
  }

  const IoLoop& loop_;
  std::mutex mutex_;
  PostDone done_;
  std::string reply_;
};

}  // namespace

std::shared_ptr<Connection> run_post(const NetworkContext& network, Admission admission, std::string_view message,
                                     PostDone done) {
  auto connection = network.open(std::make_shared<PostLink>(network.loop, std::move(done)), std::move(admission));
  connection->receive(message);
  connection->end_input();
  return connection;
}

}  // namespace koine
