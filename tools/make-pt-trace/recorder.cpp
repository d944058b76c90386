// A Valgrind tool that streams the address of every executed instruction to a file descriptor.
//
// The stream is a sequence of 64-bit words. A word is an instruction address or one of the
// markers below. run.hpp is the reader. Valgrind tools run without a C or C++ library.

// clang-format off: Valgrind's headers must come in this order.
#include <pub_tool_basics.h>
#include <pub_tool_vki.h>
extern "C" {
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_options.h>
#include <pub_tool_tooliface.h>
// clang-format on

// Moves a descriptor to where the traced program cannot close it. It has no public header.
Int VG_(safe_fd)(Int fd);
}

namespace {

constexpr ULong mapping_marker = -1ULL;  // then address, size, file offset, path length, path characters
constexpr ULong end_marker = -2ULL;
constexpr ULong thread_marker = -3ULL;
constexpr ULong signal_marker = -4ULL;

constexpr Int capacity = 8192;
ULong words[capacity];
Int used = 0;
Int out_fd = -1;

void flush() {
  const char* bytes = reinterpret_cast<const char*>(words);
  for (Int left = used * sizeof(ULong); left > 0 && out_fd >= 0;) {
    const Int written = VG_(write)(out_fd, bytes, left);
    if (written <= 0) VG_(exit)(1);
    bytes += written;
    left -= written;
  }
  used = 0;
}

void put(ULong word) {
  words[used++] = word;
  if (used == capacity) flush();
}

// Code is translated before it runs, so a mapping is always announced ahead of its addresses.
void announce_mapping(Addr address) {
  const NSegment* segment = VG_(am_find_nsegment)(address);
  const HChar* path = segment ? VG_(am_get_filename)(segment) : nullptr;
  if (!path) return;
  put(mapping_marker);
  put(segment->start);
  put(segment->end - segment->start + 1);
  put(segment->offset);
  put(VG_(strlen)(path));
  while (*path) put(static_cast<UChar>(*path++));
}

IRSB* instrument(VgCallbackClosure*, IRSB* in, const VexGuestLayout*, const VexGuestExtents* extents,
                 const VexArchInfo*, IRType, IRType) {
  announce_mapping(extents->base[0]);
  IRSB* out = deepCopyIRSBExceptStmts(in);
  for (Int i = 0; i < in->stmts_used; ++i) {
    IRStmt* statement = in->stmts[i];
    addStmtToIRSB(out, statement);
    if (statement->tag != Ist_IMark) continue;
    IRExpr** arguments = mkIRExprVec_1(mkIRExpr_HWord(statement->Ist.IMark.addr));
    void* callee = VG_(fnptr_to_fnentry)(reinterpret_cast<void*>(put));
    addStmtToIRSB(out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "put", callee, arguments)));
  }
  return out;
}

Bool parse_option(const HChar* option) {
  constexpr HChar prefix[] = "--out-fd=";
  if (VG_(strncmp)(option, prefix, sizeof prefix - 1) != 0) return False;
  out_fd = VG_(strtoll10)(option + sizeof prefix - 1, nullptr);
  return True;
}

void start() {
  out_fd = VG_(safe_fd)(out_fd);
  // With chasing on, Valgrind evaluates some instructions that the program would have skipped.
  VG_(clo_vex_control).guest_chase = False;
}

void finish(Int) {
  put(end_marker);
  flush();
}

void leave_child_untraced(ThreadId) {
  VG_(close)(out_fd);
  out_fd = -1;
}

void describe() {
  VG_(details_name)("recorder");
  VG_(details_description)("an instruction address recorder");
  VG_(details_copyright_author)("");
  VG_(details_bug_reports_to)("the hodo project");
  VG_(basic_tool_funcs)(start, instrument, finish);
  VG_(needs_command_line_options)
  (parse_option, [] {}, [] {});
  VG_(atfork)(nullptr, nullptr, leave_child_untraced);
  VG_(track_pre_deliver_signal)([](ThreadId, Int, Bool) { put(signal_marker); });
  VG_(track_pre_thread_ll_create)
  ([](ThreadId parent, ThreadId) {
    if (parent != 0) put(thread_marker);  // the main thread has no parent
  });
}

}  // namespace

extern "C" {
VG_DETERMINE_INTERFACE_VERSION(describe)
}
