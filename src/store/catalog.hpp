#pragma once

#include <string>
#include <vector>

#include "base/core/interner.hpp"
#include "store/code.hpp"

namespace hodo::store {

enum class TextId : std::uint32_t {};
enum class BinaryId : std::uint32_t {};
enum class FrameId : std::uint32_t {};
inline constexpr TextId no_text{0};

struct Binary {
  TextId name{};  ///< As perf's reports spell it: "libc.so.6", "[kernel.kallsyms]".
  std::string path;
  std::string build_id;  ///< In hexadecimal; empty if unknown.
  bool is_kernel = false;
};

/// One level of a stack: a function, and as far as the query asked, a line or an instruction in it.
struct Frame {
  TextId name{};  ///< Demangled, in full.
  BinaryId binary{};
  FrameKind kind = FrameKind::function;
  TextId path{};       ///< Of the source file.
  TextId file_name{};  ///< "parse.cpp"
  TextId file_line{};  ///< "parse.cpp:42"
  std::uint32_t line = 0;
  std::uint64_t offset = 0;  ///< In the binary; kept where offsets were asked for, and where unresolved.
  bool selected = true;      ///< False if a filter by binary or function rejects it.
};

/// A thread under one of its names.
struct Thread {
  Pid pid = no_pid;
  Tid tid = no_tid;
  TextId comm{};
};

/// The strings, binaries and frames of a result, by dense ids; its stacks are StackTrees of these frames. It needs
/// neither the recording nor its binaries, and is the same however many threads built it.
struct Catalog {
  Interner<TextId> texts = with_no_text();
  std::vector<Binary> binaries;
  std::vector<Frame> frames;  ///< In order of name, and so are the ids of their names.

  [[nodiscard]] const std::string& operator[](TextId id) const { return texts[id]; }
  [[nodiscard]] const Binary& operator[](BinaryId id) const { return binaries[raw(id)]; }
  [[nodiscard]] const Frame& operator[](FrameId id) const { return frames[raw(id)]; }

  /// The id of the next frame's name. Frames come in order, so only the last one can have the same.
  [[nodiscard]] TextId next_name(std::string_view name) {
    return !frames.empty() && texts[frames.back().name] == name ? frames.back().name : texts.add(name);
  }

 private:
  static Interner<TextId> with_no_text() {
    Interner<TextId> texts;
    texts.intern("");
    return texts;
  }
};

}  // namespace hodo::store
