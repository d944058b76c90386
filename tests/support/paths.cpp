#include <string>
#include <string_view>

// Apart from the rest, as the only file whose compilation depends on where the checkout is.

namespace hodo::test {

std::string source_path(std::string_view relative) { return HODO_SOURCE_DIR "/" + std::string{relative}; }
std::string corpus_path(std::string_view relative) { return source_path("../shared/corpus/") + std::string{relative}; }
std::string built_program(std::string_view name) { return HODO_BINARY_DIR "/bin/" + std::string{name}; }

}  // namespace hodo::test
