/* Reads the tracepoint formats that perf copies from tracefs. Older pipes name their tracepoints only there. */
#pragma once

#include "events/perf_data/attrs.h"

/* Names the tracepoint attrs that have no name yet. `bytes` is the payload of RECORD_TRACING_DATA. */
void tracing_data_name_attrs(struct recorded_attrs *attrs, struct cursor bytes);
