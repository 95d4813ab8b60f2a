#include "protocol/usual_request.h"

#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <charconv>

#include "kobject/copier.h"

namespace koine {
namespace {

/// Boost.JSON's handler. It makes each value in its final place, and gives up at whatever is not usual.
class RequestFiller {
 public:
  using Problem = boost::system::error_code;
  using Text = boost::json::string_view;

  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_string_size = -1;
  static constexpr std::size_t max_key_size = -1;
  static constexpr std::size_t deepest = 32;

  RequestFiller(std::string_view text, RpcRequest& request) : text_(text), request_(request) {}

  [[nodiscard]] bool is_whole() const { return depth_ == 0 && (seen_ & needed) == needed; }

  bool on_object_begin(Problem& problem) {
    if (depth_ >= in_params) return open(problem, Value::map());
    return depth_++ == 0 || member_ == params || give_up(problem);
  }
  bool on_array_begin(Problem& problem) { return depth_ >= in_params ? open(problem, Value::list()) : give_up(problem); }
  bool on_object_end(std::size_t, Problem&) { return close(); }
  bool on_array_end(std::size_t, Problem&) { return close(); }

  bool on_key(Text last, std::size_t, Problem& problem) {
    if (depth_ > in_params) {
      std::vector<Entry>& entries = with_room(open_[depth_]->as_map().entries);
      next_ = &entries.emplace_back(whole(last), Value()).second;
      part_.clear();
      return true;
    }
    // A name with an escape lies in the parser's own buffer.
    if (!std::less_equal{}(text_.data(), last.data()) || !std::less{}(last.data(), text_.data() + text_.size()) ||
        !part_.empty())
      return give_up(problem);
    if (depth_ == in_params) {
      next_ = &with_room(request_.named).emplace_back(last).json;
      return true;
    }
    member_ = member_named(last);
    if (member_ == none || (seen_ & member_) != 0) return give_up(problem);
    seen_ |= member_;
    return true;
  }

  bool on_string(Text last, std::size_t, Problem& problem) {
    const std::string_view text = whole(last);
    bool fits = true;
    if (depth_ == in_envelope && member_ == method) {
      request_.method = text;
    } else if (depth_ == in_envelope && member_ == version) {
      fits = is(text, "2.0");
    } else {
      fits = put(problem, text);
    }
    part_.clear();
    return fits || give_up(problem);
  }

  // With its precision off the parser computes no number, so each is read from its text.
  bool on_int64(std::int64_t, Text text, Problem& problem) { return put_number(text, problem); }
  bool on_uint64(std::uint64_t, Text text, Problem& problem) { return put_number(text, problem); }
  bool on_double(double, Text text, Problem& problem) { return put_number(text, problem); }
  bool on_bool(bool boolean, Problem& problem) { return depth_ >= in_params ? put(problem, boolean) : give_up(problem); }
  bool on_null(Problem& problem) { return put(problem); }

  bool on_key_part(Text text, std::size_t, Problem&) { return keep(text); }
  bool on_string_part(Text text, std::size_t, Problem&) { return keep(text); }
  static bool on_number_part(Text, Problem& problem) { return give_up(problem); }
  static bool on_document_begin(Problem&) { return true; }
  static bool on_document_end(Problem&) { return true; }
  static bool on_comment_part(Text, Problem&) { return true; }
  static bool on_comment(Text, Problem&) { return true; }

 private:
  enum Member : std::uint8_t { none = 0, version = 1, id = 2, method = 4, params = 8 };
  static constexpr unsigned needed = version | method;
  // Depths.
  static constexpr std::size_t in_envelope = 1;
  static constexpr std::size_t in_params = 2;

  template <std::size_t Size>
  static bool is(std::string_view text, const char (&literal)[Size]) {
    return text.size() == Size - 1 && std::memcmp(text.data(), literal, Size - 1) == 0;
  }
  static Member member_named(std::string_view name) {
    if (is(name, "id")) return id;
    if (is(name, "method")) return method;
    if (is(name, "params")) return params;
    return is(name, "jsonrpc") ? version : none;
  }

  static bool give_up(Problem& problem) {
    problem = boost::json::error::syntax;
    return false;
  }

  template <class Item>
  static std::vector<Item>& with_room(std::vector<Item>& items) {
    constexpr std::size_t usual_size = 6;
    if (items.capacity() == 0) items.reserve(usual_size);
    return items;
  }

  bool keep(Text text) {
    part_.append(text);
    return true;
  }
  std::string_view whole(Text last) { return part_.empty() ? std::string_view(last) : part_.append(last); }

  template <class... Given>
  bool put(Problem& problem, Given&&... given) {
    if (depth_ < in_params) {
      if (member_ != id) return give_up(problem);
      request_.id.emplace(std::forward<Given>(given)...);
    } else if (depth_ > in_params && open_[depth_]->is(Value::Type::list)) {
      next_ = &with_room(open_[depth_]->as_list().items).emplace_back(std::forward<Given>(given)...);
    } else {
      // It is null, so there is nothing to destroy.
      std::construct_at(next_, std::forward<Given>(given)...);
    }
    return true;
  }

  bool put_number(std::string_view text, Problem& problem) {
    const char* const end = text.data() + text.size();
    std::int64_t integer = 0;
    const auto [stop, failure] = std::from_chars(text.data(), end, integer);
    if (stop == end) return failure == std::errc{} ? put(problem, integer) : give_up(problem);
    double real = 0;
    return std::from_chars(text.data(), end, real).ec == std::errc{} ? put(problem, real) : give_up(problem);
  }

  bool open(Problem& problem, Value container) {
    put(problem, std::move(container));
    open_[++depth_] = next_;
    return true;
  }
  bool close() {
    --depth_;
    return true;
  }

  std::string_view text_;
  RpcRequest& request_;
  std::size_t depth_ = 0;
  unsigned seen_ = 0;
  Member member_ = none;
  /// The value of the latest key, or else the latest item.
  Value* next_ = nullptr;
  /// By their depth. What holds one does not grow while it is open.
  std::array<Value*, deepest + 1> open_;
  std::string part_;
};

}  // namespace

bool read_usual_request(std::string_view text, RpcRequest& request) {
  // Past this, lists that grow item by item would waste much room.
  constexpr std::size_t longest = std::size_t{16} << 10U;
  if (text.size() > longest) return false;
  boost::json::parse_options options;
  options.max_depth = std::min(RequestFiller::deepest, copy_limits().nesting);
  options.numbers = boost::json::number_precision::none;
  boost::json::basic_parser<RequestFiller> parser(options, text, request);
  RequestFiller::Problem problem;
  return parser.write_some(false, text.data(), text.size(), problem) == text.size() && !problem &&
         parser.handler().is_whole();
}

}  // namespace koine
