#pragma once

#include <array>
#include <vector>

#include "base/core/text_buffer.hpp"
#include "output/script/fields.hpp"
#include "store/sample.hpp"

// The fields that only some recordings have, each as perf script prints it.

namespace hodo::output::script {

void append_misc(TextBuffer& out, const perfdata::SampleFields& fields);
void append_data_source(TextBuffer& out, std::uint64_t source);
void append_registers(TextBuffer& out, const perfdata::Registers& registers, std::string_view arch);
void append_branches(TextBuffer& out, std::span<const store::Branch> branches, FieldSet fields);
void append_page_size(TextBuffer& out, std::uint64_t bytes);

/// `brstack` with no names, which is most of what a profile-guided optimiser waits for.
class BareBranches {
 public:
  void append(TextBuffer& out, const perfdata::Packed<perf_branch_entry>& branches);

 private:
  struct Ends {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::size_t size = 0;
    std::array<char, 40> text{};
  };
  std::vector<Ends> known_;
  TextBuffer scratch_;
};

}  // namespace hodo::output::script
