#pragma once

#include "kobject/observe/distant.h"
#include "kobject/revision.h"
#include "peer/message.h"
#include "peer/references.h"

namespace koine::peer {

class Link;

/// Stands for a KObject of the other process. It shares no memory, and takes no precedence over other writers.
class RemoteObject final : public KObject, public Distant, public DistantList {
 public:
  RemoteObject(std::shared_ptr<Link> link, Id id, std::string_view language, std::string type_name, Traits traits)
      : KObject(language, std::move(type_name), traits), link_(std::move(link)), id_(id) {}
  ~RemoteObject() override;

  [[nodiscard]] const Link& link() const { return *link_; }
  [[nodiscard]] Id id() const { return id_; }

  std::optional<Value> get(const Value& key, Access access, Pass pass) override;
  void set(const Value& key, const Value& value, Access access) override;
  bool has(const Value& key, Access access) override;
  bool remove(const Value& key, Access access) override;
  std::vector<Value> keys() override;
  std::vector<std::string> members() override;
  std::size_t size() override;
  Value contents() override;
  std::vector<Value> splice(std::int64_t start, std::int64_t count, std::span<const Value> items) override;
  Value portion(std::int64_t start, std::int64_t count) override;
  bool splice_if(const ListEdit& edit) override;
  bool edit_if(std::span<const KeyEdit> edits) override;
  Value pass(Pass mode) override;
  Value call(const Call& call) override;
  Value construct(const Call& call) override;
  std::optional<Value> operate(const Operation& operation) override;
  std::string display() override;
  Ref iterate() override;
  Ref iterate_async() override;
  std::optional<Value> next(Pass pass) override;
  void close() override;
  void when_settled(Pass pass, std::function<void(Outcome)> done) override;
  bool needs_this_thread() override;
  Buffer buffer() override;

  std::size_t insert(std::int64_t start, std::span<const Value> items) override;
  Following follow(const Path& path, bool prior, Observation::Observer observer) override;
  void announce(const std::string& key, bool has_changed) override;
  void depend(const std::string& key, const std::vector<Path>& paths) override;

 private:
  Value ask(Verb verb, const auto&... values);
  Value invoke(Verb verb, const Call& call);

  const std::shared_ptr<Link> link_;
  const Id id_;
};

}  // namespace koine::peer
