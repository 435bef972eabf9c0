/* Tracing holds what a run has open for a hardware trace, and checks that the target can be traced. */
#pragma once

#include "events/trace/aux_rings.h"
#include "src/evlist/evlist.h"
#include "src/live/addr_filter.h"
#include "src/live/target.h"

/* A zeroed struct traces nothing. */
struct tracing {
	struct trace_config config;
	struct addr_filter filter;
	struct aux_rings rings;
};

/* Opens no event yet. Without a tracer in the evlist, it only refuses --addr-filter. Deinit even on failure. */
MUST_CHECK bool tracing_init(struct tracing *tracing, const struct evlist *evlist, const struct target *target,
                             const struct options *options, struct error *error);
void tracing_deinit(struct tracing *tracing);

/* Sets the error for an errno of aux_rings_attach, and returns false. */
bool tracing_explain(const struct tracing *tracing, int code, struct error *error);
