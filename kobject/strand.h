// The released name of ActivityFrame and its header, kept for C++ modules.
#pragma once

#include "kobject/activity_frame.h"

namespace koine {

using Strand = ActivityFrame;

}  // namespace koine
