// Records as events of the Open Cybersecurity Schema Framework, version 1.3.0.
#pragma once

#include "report/entry.h"

namespace papc::report {

// One JSON object, with no line break.
std::string ocsf_event(const Entry& entry, const std::string& host);

}  // namespace papc::report
