#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/function_ref.h"
#include "kobject/kobject.h"

namespace koine {

class Scope;

/// A workspace as its scripts see it. Thread-safe. A scope may hold it for good: it lets go of the scopes
/// once it has ended and the registry keeps nothing that it made.
class Workspace {
 public:
  virtual ~Workspace() = default;

  /// The `koine` object, less the parts that each engine adds: `ref`, `kwargs`, `block`, `view`, `display`
  /// and `ForeignError`. Its members have snake_case names. Needs no lock, and never waits.
  virtual Ref api() = 0;
  /// A function or class at the top level of another language. Enters engines, so hold no lock.
  virtual std::optional<Value> find_name(std::string_view name, const Scope& asker) = 0;
  /// Keeps the bare names of this workspace working while it is held.
  virtual std::shared_ptr<void> lease() = 0;
  /// Says that this workspace has read `object`, which needs `lease`, and may keep it or store it again.
  virtual void borrow(const std::shared_ptr<void>& lease, const Ref& object = {}) = 0;
};

struct Source {
  std::string_view code;
  /// Empty where the client gave none.
  std::string_view filename{};
};

/// One language's top level in one workspace. The rules of KObject for threads, locks and errors hold here.
class Scope {
 public:
  virtual ~Scope() = default;

  /// The last expression's value. Code with a top-level `await` gives a promise of it.
  virtual Value evaluate(const Source& source, Pass pass) = 0;
  /// Throws the syntax error that `evaluate` would, if there is one, and runs nothing. The default refuses.
  virtual void check(const Source& source);
  /// The top-level names as a live object, such as `koine.python`. Setting a member declares it. `get` also
  /// finds the language's built-ins, but no other language's bare names; `keys` lists only what scripts declared.
  virtual Ref names() = 0;
  /// The function or class that this language's scripts bound to `name` at top level.
  virtual std::optional<Value> definition(std::string_view name) = 0;
  /// The names for which `definition` answers.
  virtual std::vector<std::string> definitions() = 0;
  /// Loads a library, and gives it live.
  virtual Value require(std::string_view name) = 0;
  /// The names that may follow the dotted `path`; with no path, those of the top level, built-ins and keywords
  /// included.
  virtual std::vector<std::string> completions(std::span<const std::string> path) = 0;

  /// The workspace has ended: cancels its timers and tasks. Its functions still work where something holds them.
  virtual void close() = 0;
  /// The last call before it is dropped: unbinds the top-level names that hold other languages' objects, directly
  /// or inside their data, so that a cycle across two heaps ends with its workspace.
  virtual void dissolve() = 0;
};

/// The daemon as an engine sees it. Thread-safe, and it outlives the engines.
class Host {
 public:
  virtual ~Host() = default;

  /// `shared`.
  virtual Ref registry() = 0;
  /// The `koine` object for libraries. Each use goes to the workspace of the current Activity.
  virtual Ref api() = 0;
  /// Whether the process has no other work to protect: a private daemon, a template or an isolated workspace.
  [[nodiscard]] virtual bool is_private() const = 0;
  /// Whether it is a template, or an isolated workspace that was forked from one. Engines then start no thread
  /// before `Engine::open`, which only the children call.
  [[nodiscard]] virtual bool is_forkable() const { return false; }
  /// Runs `body` on a thread of its own that may enter every engine in place. Not before `Engine::open`.
  virtual void start_thread(std::function<void()> body) = 0;
  /// Runs `body` on such a thread, under the current Activity, and waits for it; what it throws is thrown here.
  /// For a thread that cannot enter an engine in place. Hold no engine's lock.
  virtual void hand_over(const std::function<void()>& body) = 0;
};

struct EngineSetting {
  std::string name;
  std::string summary;
};

struct EngineInfo {
  /// The name in handles, errors and `koine.NAME`. All of these are in lower case.
  std::string name;
  /// Other names, and MIME types.
  std::vector<std::string> aliases;
  /// With the dot.
  std::vector<std::string> file_endings;
  std::string version;
  std::vector<EngineSetting> settings{};
  /// Whether only the threads that it makes may enter it in place. At most one engine may say so.
  bool supplies_threads = false;
};

/// The values given for each of `EngineInfo::settings`, in order.
using EngineSettings = std::map<std::string, std::vector<std::string>, std::less<>>;

/// One language's runtime. It is never destroyed, since no runtime here can be started twice.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual const EngineInfo& info() const = 0;

  /// On the main thread, before any other exists: the place to check settings and to edit the environment.
  virtual void prepare(const EngineSettings& settings) = 0;
  /// Boots the runtime, beside the other engines' boots, on a thread that ends afterwards.
  virtual void start(Host& host) = 0;
  /// Every engine has started, so this one may set its event loop going.
  virtual void open() {}

  virtual std::shared_ptr<Scope> make_scope(std::shared_ptr<Workspace> workspace) = 0;

  /// Only where `supplies_threads`. Never waits. `body` starts with no lock held and at least 8 MiB of stack.
  virtual void start_thread(const std::function<void()>& body);
  /// This worker is about to end or to serve another workspace: drops the thread-local state of its scripts.
  /// Must not wait for the lock if the thread never entered the engine.
  virtual void forget_thread() {}

  /// Raises the stop in each script whose ActivityFrame has an urgency, and in the jobs and tasks of stopped
  /// Activities. Called after every stop, and then every few milliseconds while a stopped ActivityFrame lives or it
  /// returns true. The calling thread serves only this engine, so it may wait for the lock; it cannot enter other
  /// engines.
  virtual bool interrupt() = 0;

  /// Runs a full collection, and the releases that are queued.
  virtual void collect() = 0;
  /// The proxies of foreign objects that live in this engine's heap. Needs no lock.
  [[nodiscard]] virtual std::size_t live_proxies() const = 0;
  /// The files that it has loaded code from, and the folders whose listing it remembers.
  virtual std::vector<std::string> loaded_files() { return {}; }
  /// Drops these, out of `loaded_files`, from its cache of libraries, so that the next import reads them again.
  virtual void forget_files(std::span<const std::string> /*files*/) {}
  /// Takes the lock and gives it back, so that a watchdog can tell that the engine is not stuck.
  virtual void touch() = 0;

  /// Waits as the stock interpreter does at the end of a program, for timers and threads. A stop ends the wait.
  virtual void finish() {}
  /// Runs the scripts' exit hooks, once. Gives the exit status that they, or a failure during `finish`, asked for.
  virtual std::optional<int> run_exit_hooks() = 0;
  /// Follows every engine's hooks: runs finalizers and completes files, as the stock interpreter does last.
  /// Gives the exit status that they asked for.
  virtual std::optional<int> finalize() { return std::nullopt; }
  /// In place of `finalize`, where others still use its functions: flushes the files that scripts have open.
  virtual void flush() {}

  // For a template, in this order, between `start` and `open`. One thread makes all these calls, and may enter every
  // engine in place. It is the main thread of each child, and runs the workspace's requests there.

  /// Loads a library for every child. The default refuses.
  virtual void preload(std::string_view name);
  /// Readies the runtime for forks. Throws where a library has left something running that a fork would lose.
  virtual void freeze() {}
  /// Does what the runtime needs around `inner`, which forks, and gives its result: a process id, 0 in the child,
  /// or -1. An engine that `supplies_threads` comes innermost, and has its runtime call `fork` in place of `inner`.
  virtual int fork(FunctionRef<int()> inner) { return inner(); }
  /// In a child, after `open`, once it has its folder, environment and streams: drops what the runtime knew of the
  /// template's. Where nothing is preloaded, a child that waits for those may call it once beforehand, as practice.
  virtual void adopt_process() {}

  // For an isolated workspace that stands in for the stock interpreter, on its main thread. The arguments are those
  // after the program's name.

  /// Why the result could differ from the stock interpreter's, if it could. Runs none of the program.
  virtual std::optional<std::string> decline_program(std::span<const std::string> arguments);
  /// Runs it, and prints what it raises. Gives the status where it failed or exited, and then `finish` is left out.
  virtual std::optional<int> run_program(Scope& scope, std::span<const std::string> arguments);
};

}  // namespace koine
