#include "cli/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/error.h"
#include "formats/input_limits.h"

namespace warptape::cli {
namespace {

using Value = nlohmann::ordered_json;

// Escaping all but ASCII keeps control characters away from a terminal.
std::string Dump(const Value& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Value::error_handler_t::replace);
}

}  // namespace

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : Json() { *value_ = value; }
Json::Json(std::int64_t value) : Json() { *value_ = value; }
Json::Json(std::uint64_t value) : Json() { *value_ = value; }
Json::Json(std::string_view text) : Json() { *value_ = text; }
Json::Json(double value) : Json() {
  *value_ = std::isfinite(value) ? Value(value) : Value(fmt::format("{}", value));
}

Json Json::Object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object;
  *object.value_ = Value::object();
  for (const auto& [key, value] : members) object.Set(key, value);
  return object;
}

Json Json::Array(std::initializer_list<Json> items) {
  Json array;
  *array.value_ = Value::array();
  for (const Json& item : items) array.Push(item);
  return array;
}

void Json::Set(std::string_view key, const Json& value) {
  (*value_)[std::string(key)] = *value.value_;
}

void Json::Push(const Json& value) { value_->push_back(*value.value_); }

Json Json::Parse(std::string_view text) {
  using Event = Value::parse_event_t;
  Json json;
  std::uint64_t values = 0;
  try {
    // Copying and printing a value recurse into it, and each key is compared with all before it.
    *json.value_ = Value::parse(text, [&](int depth, Event event, Value&) {
      limit::kMessageDepth.Check(depth);
      if (event == Event::value || event == Event::object_start || event == Event::array_start) {
        limit::kMessageValues.Check(++values);
      }
      return true;
    });
  } catch (const Value::exception& error) {
    throw Error(ErrorKind::kUsage, "not JSON: {}", error.what());
  }
  return json;
}

Json Json::operator[](std::string_view key) const {
  Json member;
  const auto found = value_->find(std::string(key));
  if (found != value_->end()) member.value_ = {value_, &*found};
  return member;
}

std::optional<std::string> Json::text() const {
  return value_->is_string() ? std::optional(value_->get<std::string>()) : std::nullopt;
}

std::optional<std::int64_t> Json::integer() const {
  return value_->is_number_integer() ? std::optional(value_->get<std::int64_t>()) : std::nullopt;
}

std::optional<bool> Json::boolean() const {
  return value_->is_boolean() ? std::optional(value_->get<bool>()) : std::nullopt;
}

std::vector<Json> Json::items() const {
  if (!value_->is_array()) return {};
  std::vector<Json> items;
  for (Value& item : *value_) items.emplace_back().value_ = {value_, &item};
  return items;
}

std::string Json::Compact() const { return Dump(*value_, -1); }

void Json::Print() const { fmt::print("{}\n", Dump(*value_, 2)); }

void Json::PrintWith(std::string_view key, const std::function<void(const Sink&)>& produce) const {
  // The opening waits for the first item, so that an early failure prints nothing.
  Value head = *value_;
  head[std::string(key)] = Value::array();
  const std::string text = Dump(head, 2);
  const std::size_t split = text.rfind(']');
  bool first = true;
  produce([&](const Json& item) {
    fmt::print("{}\n    {}", first ? text.substr(0, split) : ",", Dump(*item.value_, -1));
    first = false;
  });
  fmt::print("{}\n", first ? text : "\n  " + text.substr(split));
}

}  // namespace warptape::cli
