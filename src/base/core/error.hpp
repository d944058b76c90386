#pragma once

#include <hodo/error.hpp>
#include <string>

namespace hodo {

/// The user's flags make no sense; the command exits with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The reader of our output has gone; the command ends quietly.
class ClosedPipe : public Error {
 public:
  ClosedPipe() : Error{"cannot write", "the pipe was closed"} {}
};

class SystemError : public Error {
 public:
  SystemError(const std::string& failure, int code, std::string remedy);

  /// Whether memory or descriptors ran out, which is no fault of the input.
  [[nodiscard]] bool is_shortage() const;

 private:
  int code_;
};

/// An error for a failed system call, with the usual remedy for that `errno` unless one is given.
[[nodiscard]] SystemError system_error(const std::string& failure, int code, std::string remedy = {});

/// Says so on standard error, and exits with status 1. Only for the command.
[[noreturn]] void exit_for_lack_of_memory();

}  // namespace hodo
