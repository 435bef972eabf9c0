/* Gives the metrics that depend on the CPU their formulas: the constants, and the categories of top-down analysis. */
#pragma once

#include "src/profile/metrics/metrics.h"

/*
 * On a hybrid CPU, a category covers all cores, if each type measures it. Each type also gets a metric of its own, such
 * as retiring.cpu_atom.
 */
void cpu_formulas_define(metric_vector *metrics, const struct pmus *pmus);

/* Fails, naming the CPU, unless ptop knows how to do top-down analysis on all its cores. */
MUST_CHECK bool cpu_formulas_check_topdown(const struct pmus *pmus, struct error *error);
