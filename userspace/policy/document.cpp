#include "policy/document.h"

#include <istream>
#include <nlohmann/json.hpp>

#include "policy/limits.h"
#include "policy/syntax.h"

namespace papc::policy {
namespace {

using nlohmann::json;

// SAX events carry no position, so the parser reads through a buffer that can say how far it has come.
class Input : public std::streambuf {
 public:
  explicit Input(std::string_view text) {
    char* begin = const_cast<char*>(text.data());  // a get area is never written to
    setg(begin, begin, begin + text.size());
  }
  size_t consumed() const { return gptr() - eback(); }
};

class Builder final : public json::json_sax_t {
 public:
  Builder(std::string_view text, Faults& faults) : text_(text), input_(text), faults_(faults) {}

  Node build() {
    std::istream stream(&input_);
    json::sax_parse(stream, this, json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return std::move(root_);
  }

  bool null() override { return add({take_token(), nullptr}); }
  bool boolean(bool value) override { return add({take_token(), value}); }
  bool number_integer(number_integer_t value) override { return add_number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*written*/) override { return add_number(value); }
  bool string(string_t& value) override { return add({take_token(), value}); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open({take_token(), Node::List()}); }
  bool start_object(size_t /*size*/) override { return open({take_token(), Node::Object()}); }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool key(string_t& name) override {
    std::get<Node::Object>(open_.back().content).push_back({take_token(), name, {}});
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const json::exception& error) override {
    explain_syntax(text_, {token_start_, token_end_, position - 1, error.what()}, faults_);
    return false;
  }

 private:
  // Where the token that was just read starts.
  size_t take_token() {
    token_start_ = skip_gap(text_, token_end_).end;
    token_end_ = input_.consumed();
    return token_start_;
  }

  bool add_number(double value) {
    const size_t offset = take_token();
    // The lexer finds a number's end by reading past it.
    token_end_ = std::min(text_.find_first_not_of("+-.0123456789Ee", offset), text_.size());
    return add({offset, value});
  }

  bool add(Node node) {
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (auto* list = std::get_if<Node::List>(&open_.back().content)) {
      list->push_back(std::move(node));
    } else {
      std::get<Node::Object>(open_.back().content).back().value = std::move(node);
    }
    return true;
  }

  bool open(Node node) {
    if (open_.size() == max_nesting) {
      faults_.add(node.offset, Error("lists and objects nest more than " + std::to_string(max_nesting) + " deep",
                                     "Remove the extra brackets"));
      return false;
    }
    open_.push_back(std::move(node));
    return true;
  }

  bool close() {
    take_token();
    Node node = std::move(open_.back());
    open_.pop_back();
    return add(std::move(node));
  }

  std::string_view text_;
  Input input_;
  Faults& faults_;
  Node root_;
  std::vector<Node> open_;
  size_t token_start_ = 0;
  size_t token_end_ = 0;
};

}  // namespace

Node parse_document(std::string_view text, Faults& faults) {
  check_bytes(text, faults);
  faults.throw_if_any();
  const std::string strict = blank_trailing_commas(text);
  Node root = Builder(strict, faults).build();
  faults.throw_if_any();
  return root;
}

}  // namespace papc::policy
