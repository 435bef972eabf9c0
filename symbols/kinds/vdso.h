/* The DSO of the code that the kernel maps into every process. Its `data` is a struct simpleperf_tables. */
#pragma once

#include "symbols/dso/dso_ops.h"

extern const struct dso_ops running_vdso_ops, recorded_vdso_ops;
