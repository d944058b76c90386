#pragma once

#include "store/sinks.hpp"
#include "store/tally.hpp"

// The values that replay makes, and those that it makes them from.

namespace hodo::replay {

using perfdata::Event;
using perfdata::EventId;
using perfdata::Moment;
using store::Branch;
using store::Comm;
using store::CommId;
using store::FrameKind;
using store::Function;
using store::FunctionId;
using store::Location;
using store::Module;
using store::ModuleId;
using store::ResolvedAddress;
using store::Sample;
using store::SampleSink;
using store::StackEnd;
using store::Tally;

/// One state of one process's mappings. It never changes; a new mapping makes a new one.
enum class SpaceId : std::uint32_t {};

}  // namespace hodo::replay
