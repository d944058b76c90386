#include "perfdata/tracepoint_guard.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

extern "C" {
#include <traceevent/event-parse.h>
}

#include "base/io/files.hpp"

namespace hodo::perfdata {
namespace {

[[noreturn]] void run_as_trial(const std::function<void()>& action, int report_to) {
  constexpr rlimit one_second{1, 1};
  ::setrlimit(RLIMIT_CPU, &one_second);
  ::prctl(PR_SET_DUMPABLE, 0);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) static_cast<void>(std::signal(fault, SIG_DFL));
  ::close(STDERR_FILENO);
  action();
  ::_exit(write_fully(report_to, to_bytes("!")));
}

/// The value of an operand that is made of numbers alone.
std::optional<std::uint64_t> constant_value(const tep_print_arg* operand) {
  if (operand == nullptr) return std::nullopt;
  if (operand->type == TEP_PRINT_ATOM) return std::strtoull(operand->atom.atom, nullptr, 0);
  if (operand->type == TEP_PRINT_TYPE) return constant_value(operand->typecast.item);
  if (operand->type != TEP_PRINT_OP) return std::nullopt;
  const auto left = constant_value(operand->op.left);
  const auto right = constant_value(operand->op.right);
  const std::string_view symbol = operand->op.op;
  if (!left || !right) return std::nullopt;
  if (symbol == "+") return *left + *right;
  if (symbol == "-") return *left - *right;
  if (symbol == "*") return *left * *right;
  if (symbol == "/" && *right != 0) return *left / *right;
  if (symbol == "<<" && *right < 64) return *left << *right;
  return std::nullopt;
}

}  // namespace

bool survives(const std::function<void()>& action) {
  // The answer comes by pipe, since a process that ignores SIGCHLD gets no exit status.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return true;
  const UniqueFd reading{ends[0]};
  UniqueFd writing{ends[1]};
  const pid_t child = ::fork();
  if (child < 0) return true;
  if (child == 0) run_as_trial(action, writing.get());
  writing.reset();
  std::array<std::byte, 1> answer{};
  const bool answered = read_fully(reading.get(), answer, "a pipe") == answer.size();
  ::waitpid(child, nullptr, 0);
  return answered;
}

bool lies_within(const tep_format_field& field, Bytes payload) {
  return field.offset >= 0 && field.size >= 0 && std::size_t(field.offset) + std::size_t(field.size) <= payload.size();
}

PayloadRules::PayloadRules(const tep_event& event) {
  for (const auto* fields : {event.format.common_fields, event.format.fields}) {
    for (const auto* field = fields; field != nullptr; field = field->next) {
      const auto end = std::uint64_t{static_cast<unsigned>(field->offset)} + static_cast<unsigned>(field->size);
      least_size_ = std::max(least_size_, end);
    }
  }
  for (const auto* argument = event.print_fmt.args; argument != nullptr; argument = argument->next) inspect(argument);
}

void PayloadRules::inspect(const tep_print_arg* argument) {
  constexpr Range length{0, UINT16_MAX};
  if (argument == nullptr) return;
  switch (argument->type) {
    case TEP_PRINT_FLAGS: return inspect(argument->flags.field);
    case TEP_PRINT_SYMBOL: return inspect(argument->symbol.field);
    case TEP_PRINT_TYPE: return inspect(argument->typecast.item);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR: return require(argument->hex.size, length);
    case TEP_PRINT_INT_ARRAY:
      require(argument->int_array.count, length);
      return require(argument->int_array.el_size, {1, 8});
    case TEP_PRINT_OP:
      if (const std::string_view symbol = argument->op.op; symbol == "/" || symbol == "%") {
        require(argument->op.right, {1, UINT64_MAX});
      } else if (symbol == "[") {
        require(argument->op.right, length);
      }
      inspect(argument->op.left);
      return inspect(argument->op.right);
    default: return;
  }
}

void PayloadRules::require(const tep_print_arg* operand, Range range) {
  if (const auto value = constant_value(operand)) {
    can_be_checked_ &= range.contains(*value);
  } else if (operand != nullptr && operand->type == TEP_PRINT_TYPE && range.least == 0) {
    require(operand->typecast.item, range);
  } else if (operand != nullptr && operand->type == TEP_PRINT_FIELD && operand->field.field != nullptr) {
    bounds_.push_back({operand->field.field, range});
  } else if (operand != nullptr && operand->type == TEP_PRINT_OP && range.least == 0 &&
             std::string_view{operand->op.op} == "/") {
    inspect(operand);
    require(operand->op.left, range);
  } else {
    const bool is_length = operand != nullptr && operand->type == TEP_PRINT_DYNAMIC_ARRAY_LEN;
    can_be_checked_ &= is_length && range.contains(0);
  }
}

bool PayloadRules::suits_format(Bytes payload) const {
  return can_be_checked_ && std::ranges::all_of(bounds_, [&](const Bound& bound) {
           unsigned long long value = 0;
           return tep_read_number_field(bound.field, payload.data(), &value) == 0 && bound.range.contains(value);
         });
}

}  // namespace hodo::perfdata
