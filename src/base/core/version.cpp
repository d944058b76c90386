#include "base/core/version.hpp"

namespace hodo {

std::string_view version() { return HODO_VERSION; }

}  // namespace hodo
