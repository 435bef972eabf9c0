/* Decodes a piece of trace of any format. Any thread may do that, and the bytes may be untrusted. */
#pragma once

#include "events/trace/trace.h"

/* Returns why this ptop cannot decode the format, as a phrase that starts with "ptop" or a library's name, or NULL. */
const char *trace_missing_decoder(enum trace_format format);

void trace_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink);
