/* Decodes Intel Processor Trace with libipt. events/trace/decode.h describes the two functions. */
#pragma once

#include "events/trace/trace.h"

const char *intel_pt_missing(void);
void intel_pt_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink);
