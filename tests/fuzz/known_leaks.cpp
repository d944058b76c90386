// libtraceevent's parser loses a few bytes of a description that it rejects.
extern "C" [[gnu::visibility("default")]] const char*
__lsan_default_suppressions() {  // NOLINT: the name is LeakSanitizer's.
  return "leak:libtraceevent\n";
}
