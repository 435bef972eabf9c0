/*
 * Reduces a profile that was restored from an archive to a number of cells, for a file that is to stay small. As in
 * folding, no sample is dropped. The detail goes in an order that keeps the tables right:
 *
 * 1. Cells lose their CPU, and a CELL_OF_CPU for each keeps the table of CPUs.
 * 2. Then, with a limit for "rare" that rises until the cells are few enough: rare threads and processes merge with
 *    others of their name, rare cells lose their address, rare stacks their inner frames, and rare functions their
 *    name. Those go to the FOLDED_FUNCTION of their DSO, unless that is rare too.
 *
 * A task or a function is merged in all cells or in none, so a row that keeps its name keeps its whole count.
 */
#pragma once

#include "src/profile/store/store.h"

void summarize(struct store *store, size_t max_cells);
