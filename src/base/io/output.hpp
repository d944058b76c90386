#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/core/text_buffer.hpp"
#include "base/io/unique_fd.hpp"

namespace hodo {

/// Where a result goes. Append to it as to any TextBuffer, call `spill` now and then if the result is large, and
/// `commit` at the end. Failures throw an Error that names the file, or ClosedPipe.
class Output : public TextBuffer {
 public:
  /// Keeps all text, for `view()`.
  Output() = default;
  /// Standard output for "" or "-". A file takes its name only at `commit`. An earlier one passes on its mode,
  /// and becomes NAME.old. One that another run has written meanwhile becomes NAME.PID.old.
  [[nodiscard]] static Output open(const std::string& path);
  [[nodiscard]] static Output standard_error();
  /// One that the caller inherited.
  [[nodiscard]] static Output of_descriptor(int fd);
  /// Writes at the file's end, and in place.
  [[nodiscard]] static Output appending_to(const std::string& path);

  Output(Output&& other) noexcept;
  Output& operator=(Output&&) = delete;
  ~Output();

  /// Writes the buffer if it has grown large.
  void spill() {
    if (size() >= spill_size) flush();
  }
  void flush();
  /// Writes a large block after what is buffered, without copying it.
  void write(std::string_view block);
  void commit();
  /// Lets only its owner read the file.
  void keep_private();

  /// The terminal's columns, or 0 if this is no terminal.
  [[nodiscard]] std::size_t terminal_width() const;
  /// Whether this is a terminal and the user has not turned colour off.
  [[nodiscard]] bool wants_colour() const;

 private:
  static constexpr std::size_t spill_size = 256 << 10;

  void open_draft(mode_t mode);
  void take_final_name();
  void send(std::string_view text) const;
  [[noreturn]] void fail(int code) const;

  int fd_ = -1;
  UniqueFd owned_;
  std::string name_;
  std::string final_path_;  ///< Empty unless a draft is to replace a regular file.
  std::string draft_path_;  ///< Empty while the draft has no name.
  ino_t earlier_inode_ = 0;
};

/// Moves an existing regular file to PATH.old. Throws if it cannot, or if the file is claimed.
void keep_as_old(const std::string& path);
/// Marks an open file as being written, until `release_claim` or its last close. Throws if another has claimed it.
void claim(int fd, const std::string& path);
void release_claim(int fd);

}  // namespace hodo
