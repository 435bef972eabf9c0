/* A tracer is the event of a PMU that writes a hardware trace, such as intel_pt// or cs_etm//. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"
#include "events/trace/trace.h"

/* Returns TRACE_NONE for any other event. */
enum trace_format tracer_format(const struct event *event);

/* Sets the options that decoding depends on, and checks that the trace can be taken and decoded. */
MUST_CHECK bool tracer_prepare(struct event *tracer, const struct features *features, struct error *error);

/* Fills in an empty config for a trace of these CPUs. The caller frees its `units`. */
void tracer_describe(const struct event *tracer, const struct pmus *pmus, const id_vector *cpus,
                     struct trace_config *config);

/* Returns how many address filters the PMU has. */
uint64_t tracer_filter_count(const struct event *tracer);
