#pragma once

#include "pt/code.hpp"
#include "replay/history/history.hpp"

namespace hodo::replay {
class Names;
}

// What a trace takes from the recording around it.

namespace hodo::trace {

using perfdata::Event;
using perfdata::Moment;
using replay::History;
using replay::Mapping;
using replay::Names;
using replay::SpaceId;
using replay::ThreadState;
using store::Module;

}  // namespace hodo::trace
