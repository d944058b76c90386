#pragma once

#include <hodo/api.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace hodo {

/// An operation that cannot go on: what failed, why, and what to do about it.
class HODO_API Error : public std::runtime_error {
 public:
  Error(const std::string& failure, const std::string& cause, std::string remedy = {})
      : std::runtime_error{cause.empty() ? failure : failure + ": " + cause}, remedy_{std::move(remedy)} {}

  /// Empty where there is nothing to advise. `what()` gives the failure and its cause.
  [[nodiscard]] const std::string& remedy() const noexcept { return remedy_; }

 private:
  std::string remedy_;
};

/// Something that limits how far a result can be trusted.
struct Warning {
  std::string code;  ///< Stable, for scripts: "lost-samples".
  std::string message;
  std::string remedy;

  // Written out, so that markers compile as C++17.
  friend bool operator==(const Warning& a, const Warning& b) {
    return a.code == b.code && a.message == b.message && a.remedy == b.remedy;
  }
};

}  // namespace hodo
