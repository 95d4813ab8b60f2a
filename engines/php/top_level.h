#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engines/php/zend.h"
#include "kobject/activity.h"

namespace koine::php {

class Program;

/// What PHP keeps once for a request, and Koine once for a workspace.
struct Globals {
  HashTable* functions = nullptr;
  HashTable* classes = nullptr;
  HashTable* constants = nullptr;
  /// Holds compiled functions and classes.
  zend_arena* arena = nullptr;
  HashTable variables{};
  HashTable included_files{};
  zval error_handler{};
  zval exception_handler{};
  int error_handler_levels = 0;
  int error_reporting = E_ALL;
  zend_stack error_handlers{};
  zend_stack error_handlers_levels{};
  zend_stack exception_handlers{};
  HashTable* shutdown_functions = nullptr;

  /// Exchanges these with those that PHP is using.
  void swap_with_php();
};

/// The variables, functions and classes of one workspace. PHP sees one TopLevel at a time: an entry switches to that of
/// the object that it is about, and a call to the one that compiled the function.
/// Use it under the lock, except where a member says otherwise. Only a sweep deletes it.
class TopLevel {
 public:
  TopLevel(std::shared_ptr<Workspace> workspace, std::weak_ptr<Scope> scope);
  TopLevel(const TopLevel&) = delete;
  TopLevel& operator=(const TopLevel&) = delete;
  ~TopLevel();

  /// Null while PHP has only the names that it booted with.
  static TopLevel* current() { return in_use; }
  static void switch_to(TopLevel* top_level) {
    if (top_level != in_use) change_to(top_level);
  }
  /// Records the built-in names, which every top level starts from.
  static void finish_booting();
  /// After a fatal error: every top level is lost, along with PHP's heap.
  static void lose_all();
  /// The top levels that have been entered and are not lost, in the order of their first entry.
  static std::map<std::uint64_t, TopLevel*>& all();

  /// Any thread may ask.
  [[nodiscard]] bool is_lost() const { return lost_; }
  void check_not_lost() const;
  /// Whether it has been entered. Any thread may ask.
  [[nodiscard]] bool is_set_up() const { return set_up_; }

  /// These four need it to be current.
  void for_each_function(const std::function<void(zend_function&)>& visit) const;
  void for_each_class(const std::function<void(zend_class_entry&)>& visit) const;
  void for_each_constant(const std::function<void(zend_constant&)>& visit) const;
  /// Its named functions and classes, and the variables that hold a closure.
  [[nodiscard]] std::vector<std::string> definitions() const;

  /// Takes a function or class out of its table, to make way for a new one. What uses it keeps working.
  void retire(HashTable* table, zend_string* key);
  /// Undoes the retirements from the `count`th on.
  void reinstate(std::size_t count);
  [[nodiscard]] std::size_t retirements() const { return retired_.size(); }

  /// Frees all that it owns. It must be current, and nothing may refer to its code.
  void destroy();

  /// False only if it surely defines no such name. Needs no lock, so that a bare name in another language does not
  /// wait for another workspace's PHP.
  [[nodiscard]] bool may_define(std::string_view name) const;

  std::shared_ptr<Workspace> workspace;
  std::weak_ptr<Scope> scope;
  /// The number of TopLevelRefs. Any thread may change it.
  std::atomic<int> references = 0;
  /// Something has been compiled or linked since it was last left.
  bool has_new_code = false;
  /// It has exchanged values with another top level, which may therefore refer to its code.
  bool mingled = false;
  /// Some table of the whole process may refer to its code.
  bool pinned = false;
  /// An array with a pair for each autoloader: as `spl_autoload_functions` shows it, and as it is called.
  zval autoloaders{};
  /// What a read has left of a client's line, and the request that was last given its streams for input.
  std::string unread_input;
  std::weak_ptr<Activity> input_request;
  std::unordered_map<std::string, std::shared_ptr<Program>> programs;
  /// What a call of each undefined function runs.
  std::map<std::string, zend_internal_function, std::less<>> bare_functions;
  /// Keeps the identity of exported things that are no PHP objects: functions and classes.
  std::unordered_map<const void*, std::weak_ptr<KObject>> exported;

 private:
  struct Retired {
    HashTable* table;
    zend_string* key;
    zval entry;
  };

  static void change_to(TopLevel* top_level);
  void set_up();
  void leave();
  void for_each_own(HashTable* table, std::uint32_t built_in, const std::function<void(zval*)>& visit) const;

  static inline TopLevel* in_use = nullptr;

  /// Its own while it is not current, and otherwise those that PHP booted with.
  Globals parked_;
  std::vector<Retired> retired_;
  std::uint64_t serial_ = 0;
  std::atomic<bool> set_up_ = false;
  std::atomic<bool> lost_ = false;

  mutable std::mutex published_mutex_;
  bool is_current_ = false;
  std::set<std::string, std::less<>> published_;
  std::size_t published_closures_ = 0;
};

/// Keeps a top level from being swept. Any thread may make or drop one from another.
class TopLevelRef {
 public:
  explicit TopLevelRef(TopLevel* top_level) : top_level_(top_level) { ++top_level_->references; }
  TopLevelRef(const TopLevelRef& other) : TopLevelRef(other.top_level_) {}
  TopLevelRef& operator=(TopLevelRef other) {
    std::swap(top_level_, other.top_level_);
    return *this;
  }
  ~TopLevelRef();

  [[nodiscard]] TopLevel* get() const { return top_level_; }
  TopLevel* operator->() const { return top_level_; }

 private:
  TopLevel* top_level_;
};

}  // namespace koine::php
