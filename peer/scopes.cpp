#include "peer/scopes.h"

#include "peer/link.h"

namespace koine::peer {
namespace {

class RemoteScope final : public Scope {
 public:
  RemoteScope(std::shared_ptr<Link> link, std::string language)
      : link_(std::move(link)), language_(std::move(language)) {}

  Value evaluate(const Source& source, Pass pass) override {
    return link_->ask(Verb::evaluate, {language_, source.code, source.filename, as_value(pass)});
  }
  void check(const Source& source) override { link_->ask(Verb::check, {language_, source.code, source.filename}); }
  Ref names() override { return link_->ask(Verb::names, {language_}).as_object(); }
  std::optional<Value> definition(std::string_view name) override {
    return optional_in(link_->ask(Verb::definition, {language_, name}));
  }
  std::vector<std::string> definitions() override { return texts_in(link_->ask(Verb::definitions, {language_})); }
  Value require(std::string_view name) override { return link_->ask(Verb::require, {language_, name}); }
  std::vector<std::string> completions(std::span<const std::string> path) override {
    return texts_in(link_->ask(Verb::completions, {language_, as_list(path)}));
  }

  // The guest ends its scopes itself.
  void close() override {}
  void dissolve() override {}

 private:
  std::shared_ptr<Link> link_;
  std::string language_;
};

}  // namespace

std::shared_ptr<Scope> make_remote_scope(std::shared_ptr<Link> link, std::string language) {
  return std::make_shared<RemoteScope>(std::move(link), std::move(language));
}

Value answer_about_scope(HostedWorkspace& workspace, Verb verb, const Values& values) {
  const auto scope = workspace.scope(values.at(0).as_string());
  switch (verb) {
    case Verb::evaluate:
      return scope->evaluate({.code = values.at(1).as_string(), .filename = values.at(2).as_string()},
                             choice_in(values.at(3), Pass::discard));
    case Verb::check:
      scope->check({.code = values.at(1).as_string(), .filename = values.at(2).as_string()});
      return {};
    case Verb::names:
      return scope->names();
    case Verb::definition:
      return as_value(scope->definition(values.at(1).as_string()));
    case Verb::definitions:
      return as_list(scope->definitions());
    case Verb::require:
      return scope->require(values.at(1).as_string());
    case Verb::completions:
      return as_list(scope->completions(texts_in(values.at(1))));
    default:
      Decoder::malformed();
  }
}

}  // namespace koine::peer
