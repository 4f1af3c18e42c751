// A flow case is a script for the probe, one step a line, run from the World's folder:
//
//   OPERATION ARGUMENTS            must answer "ok"
//   OPERATION ARGUMENTS -> RESULT  must answer RESULT under papc, and "ok" in each control. "refused" is EACCES or
//                                  EPERM, "a|b" is either, and "any" is anything
//   ... -> RESULT else OTHER       a control must answer OTHER, for what a host may have turned off
//   label OWNERS                   the conversation's label is now this ("-" is none)
//   ^ COMMAND                      a shell command, run on the host before the probe starts
//   ! COMMAND                      one run on the host at this point
//   visit HOST PORT [as-finance]   an outsider connects and sends "visitor"; visit-from-afar, from the remote host
//   datagram HOST PORT [from-afar] an outsider sends "visitor"
//   cached PATH, uncached PATH     under the portable engine, waits until opens of the file are skipped, or are not
//   peer-has                       a labelled peer has been sent the secret
//   peer-reset                     a peer's connection has been reset
//
// $S is the source of the secret: "finance", or in one control the unlabelled "plain". $W is the World's path, and $T
// its folder in /tmp.
#pragma once

#include <ostream>
#include <vector>

namespace papc::test {

enum class Control {
  leak,       // with no papc, and under papc from "plain", every step works and the secret arrives
  route,      // with no papc the secret arrives. papc closes the route at any label
  label,      // with no papc, and under papc from "plain", every step works
  bare,       // with no papc every step works
  identical,  // with no papc every step answers the same
};

struct FlowCase {
  const char* name;
  Control control;
  const char* script;
  const char* principal = "analyst";
  const char* only_engine = nullptr;  // where the engines are meant to differ
  bool is_repeated_warm = false;
};

inline void PrintTo(const FlowCase& flow, std::ostream* out) { *out << flow.name; }

std::vector<FlowCase> file_cases();
std::vector<FlowCase> list_fast_path_cases();
std::vector<FlowCase> network_cases();

}  // namespace papc::test
