#pragma once

#include "../include/launch.h"

// Runs a kernel to its end in every thread of a one-dimensional grid.
void run_grid(const Entry& entry, void** arguments, unsigned blocks, unsigned threads);
