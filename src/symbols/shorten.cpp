#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "symbols/names.hpp"

namespace hodo::symbols {
namespace {

enum class TemplateArguments { keep, abbreviate, drop };

/// Rewrites a demangled name without its return type and parameters. Names of other languages pass through.
class NameCutter {
 public:
  NameCutter(std::string_view name, TemplateArguments arguments) : name_{name}, arguments_{arguments} {}

  std::string cut() && {
    while (at_ < name_.size()) {
      if (const auto size = operator_size(at_); size != 0) {
        copy_operator(size);
      } else if (name_[at_] == '<' && !starts_qualified_path()) {
        if (!cut_template_arguments()) return std::string{name_};
      } else if (name_[at_] == '(') {
        if (!cut_parentheses()) return std::string{name_};
      } else {
        if (name_[at_] == ' ' && !in_operator_) name_start_ = out_.size() + 1;
        copy(1);
      }
    }
    return std::move(out_);
  }

 private:
  static constexpr std::size_t longest_kept_arguments = 16;
  static constexpr auto npos = std::string_view::npos;

  static bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

  /// The length of "operator<<" or the like, if one starts here. Of "operator new" only the first word counts.
  [[nodiscard]] std::size_t operator_size(std::size_t at) const {
    constexpr std::string_view keyword = "operator";
    if (name_[at] != 'o' || !name_.substr(at).starts_with(keyword)) return 0;
    const auto rest = name_.substr(at + keyword.size());
    if ((at > 0 && is_word_character(name_[at - 1])) || rest.empty() || is_word_character(rest[0])) return 0;
    for (const std::string_view sign : {"()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"}) {
      if (rest.starts_with(sign)) return keyword.size() + sign.size();
    }
    return keyword.size();
  }

  /// Just past the bracket that closes the one at `at_`.
  [[nodiscard]] std::size_t end_of_group() const {
    int parentheses = 0;
    int angles = 0;
    for (auto at = at_; at < name_.size(); ++at) {
      if (const auto size = operator_size(at); size != 0) {
        at += size - 1;
        continue;
      }
      const char c = name_[at];
      parentheses += (c == '(') - (c == ')');
      // Within parentheses an angle may be a comparison, and Rust writes "->" before a result.
      if (parentheses == 0) angles += (c == '<') - (c == '>' && name_[at - 1] != '-');
      if (parentheses == 0 && angles == 0) return at + 1;
    }
    return npos;
  }

  /// Rust's "<Type as Trait>::method" and "module::<impl Trait for Type>::method" are names, not arguments.
  [[nodiscard]] bool starts_qualified_path() const { return at_ == 0 || name_.substr(at_).starts_with("<impl "); }

  void copy(std::size_t size) {
    out_ += name_.substr(at_, size);
    at_ += size;
  }

  void copy_operator(std::size_t size) {
    copy(size);
    in_operator_ = true;
    if (name_.substr(at_).starts_with(" <")) ++at_;
  }

  bool cut_template_arguments() {
    const auto end = end_of_group();
    if (end == npos) return false;
    const bool is_short = end - at_ <= longest_kept_arguments;
    if (arguments_ == TemplateArguments::drop) {
      if (out_.ends_with("::")) out_.resize(out_.size() - 2);
    } else {
      out_ += arguments_ == TemplateArguments::keep || is_short ? name_.substr(at_, end - at_) : "<…>";
    }
    at_ = arguments_end_ = end;
    return true;
  }

  bool cut_parentheses() {
    auto end = end_of_group();
    if (end == npos) return false;
    const auto group_end = end;
    for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
      if (name_.substr(end).starts_with(qualifier)) end += qualifier.size();
    }
    const auto rest = name_.substr(end);
    const bool follows_name = at_ > 0 && std::string_view{" .:"}.find(name_[at_ - 1]) == npos;
    const bool ends_name = rest.empty() || rest.starts_with("::") || rest.starts_with(" [") || rest[0] == '@';
    if (!follows_name || !(ends_name || rest[0] == '#')) {
      copy(group_end - at_);
      return true;
    }
    // Only a template's name includes its return type.
    if (at_ == arguments_end_) out_.erase(0, name_start_);
    name_start_ = 0;
    in_operator_ = false;
    at_ = end;
    return true;
  }

  std::string_view name_;
  TemplateArguments arguments_;
  std::size_t at_ = 0;
  std::size_t arguments_end_ = npos;
  std::size_t name_start_ = 0;  ///< In `out_`, past what may be a return type.
  bool in_operator_ = false;
  std::string out_;
};

}  // namespace

std::string name_by_offset(std::string_view module, std::uint64_t offset) {
  return fmt::format("{}+{:#x}", module, offset);
}

std::string shorten(std::string_view name) {
  if (name.find_first_of("<(") == std::string_view::npos) return std::string{name};
  return NameCutter{name, TemplateArguments::abbreviate}.cut();
}

std::string bare_name(std::string_view name) { return NameCutter{name, TemplateArguments::drop}.cut(); }

bool is_named(std::string_view raw_name, std::string_view typed) {
  if (raw_name == typed) return true;
  // A library's full symbol table gives a name its version, as in "fopen@@GLIBC_2.2.5".
  if (!raw_name.ends_with("@plt")) raw_name = raw_name.substr(0, raw_name.find('@'));
  if (raw_name == typed) return true;
  const auto name = demangle(raw_name);
  if (name == typed) return true;
  constexpr std::array forms{TemplateArguments::keep, TemplateArguments::abbreviate, TemplateArguments::drop};
  return std::any_of(forms.begin(), forms.end(), [&](auto form) { return NameCutter{name, form}.cut() == typed; });
}

bool is_named_or_clone(std::string_view raw_name, std::string_view typed) {
  std::size_t end = raw_name.find(" [clone ");
  for (const char* suffix :
       {".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".localalias", ".specialized."})
    end = std::min(end, raw_name.find(suffix));
  return is_named(raw_name, typed) || (end != std::string_view::npos && is_named(raw_name.substr(0, end), typed));
}

}  // namespace hodo::symbols
