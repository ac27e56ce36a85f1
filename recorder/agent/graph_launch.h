#pragma once

#include "recorder/agent/graph_mirror.h"
#include "recorder/agent/hook.h"

namespace warptape::agent {

// Makes the program's call, and reports each step of the graph as an operation of its own.
void LaunchGraph(Call& call, GraphMirror& graph, Stream& stream);

}  // namespace warptape::agent
