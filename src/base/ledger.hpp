#pragma once

#include <cstdint>
#include <hodo/error.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hodo {

class JsonValue;

/// A sentence with blanks: {subject}, {detail}, {count}, {total} and {share}. A noun after a colon is counted, so
/// "{count:sample}" gives "2,000 samples". It is always a literal, so a user's text is never taken for a blank.
class Wording {
 public:
  consteval Wording(const char* text) : text_{text} {  // NOLINT(google-explicit-constructor)
    for (auto at = text_.find('{'); at != std::string_view::npos; at = text_.find('{', at + 1)) {
      const auto name = text_.substr(at + 1, text_.find_first_of(":}", at) - at - 1);
      if (name != "subject" && name != "detail" && name != "count" && name != "total" && name != "share") {
        unknown_blank();
      }
    }
  }

  [[nodiscard]] std::string_view text() const { return text_; }
  friend bool operator==(const Wording&, const Wording&) = default;

 private:
  static void unknown_blank();  // Not constexpr, so the call fails the build.

  std::string_view text_;
};

/// One reason why a result may be less than the whole truth.
struct Finding {
  struct Facts {
    std::string subject;  ///< The event, binary, region or file that it is about; empty for the whole result.
    std::optional<std::uint64_t> count;
    std::optional<std::uint64_t> total;  ///< What `count` is a share of.
    std::string detail;

    friend bool operator==(const Facts&, const Facts&) = default;
  };
  /// The wording of a finding whose words were made elsewhere and are its `detail`.
  static constexpr Wording quoted{"{detail}"};

  std::string code;  ///< Lower-case words joined by hyphens, listed in docs/ledger.md.
  Wording wording = quoted;
  std::string remedy;
  Facts facts;
  std::string origin;  ///< Where a result has several inputs, the ones that it is from: "rank 3".

  /// An element of a saved result's "warnings".
  [[nodiscard]] static Finding from_json(const JsonValue& warning);
  [[nodiscard]] std::string message() const;
  friend bool operator==(const Finding&, const Finding&) = default;
};

/// The findings that travel with a result into every output. Each stage adds to it; each finding appears once.
class Ledger {
 public:
  void add(Finding finding);
  void merge(const Ledger& other);

  /// The first with this code, or null.
  [[nodiscard]] const Finding* find(std::string_view code) const;
  [[nodiscard]] bool has(std::string_view code) const { return find(code) != nullptr; }
  [[nodiscard]] bool empty() const { return findings_.empty(); }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  /// The findings in words.
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  std::vector<Finding> findings_;
};

}  // namespace hodo
