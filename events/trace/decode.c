#include "events/trace/decode.h"

#include "events/trace/coresight.h"
#include "events/trace/intel_pt.h"

const char *trace_missing_decoder(enum trace_format format)
{
	return format == TRACE_INTEL_PT ? intel_pt_missing() : coresight_missing();
}

void trace_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink)
{
	if (piece->size)
		(config->format == TRACE_INTEL_PT ? intel_pt_decode : coresight_decode)(config, piece, sink);
}
