/* Decodes Arm's CoreSight ETMv4 and ETE with OpenCSD. events/trace/decode.h describes the two functions. */
#pragma once

#include "events/trace/trace.h"

const char *coresight_missing(void);
void coresight_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink);
